// Loaded into pi. In a terminal it writes the status lines. pi itself never asks before a tool, so this does that too.
import { appendFileSync } from "node:fs";

const READ_ONLY = ["read", "grep", "find", "ls"];

function report(event, more) {
  appendFileSync(process.env.HOLDFAST_STATUS_FILE, `${JSON.stringify({ event, ...more })}\n`);
}

export default function holdfast(pi) {
  // No option takes MCP servers.
  for (const entry of Object.entries(JSON.parse(process.env.HOLDFAST_SERVERS ?? "{}"))) pi.registerMcpServer(...entry);
  pi.registerFlag("ask", { type: "boolean", description: "Ask before a tool that can change something" });
  pi.on("tool_call", async ({ toolName, input }, { hasUI, ui }) => {
    if (!pi.getFlag("ask") || READ_ONLY.includes(toolName)) return;
    if (hasUI && (await ui.confirm(`Allow ${toolName}?`, input.command ?? input.path ?? JSON.stringify(input)))) return;
    return { block: true, reason: "The user did not allow this." };
  });

  let activity = "ready";
  let timer;
  const turn = (event, after) => (_, context) => {
    activity = after;
    if (context.hasUI) report(event);
  };
  pi.on("agent_start", turn("turn-start", "turn-start"));
  pi.on("agent_settled", turn("turn-end", "ready"));
  pi.on("session_shutdown", () => clearInterval(timer));
  pi.on("session_start", (_, { hasUI, ui, sessionManager }) => {
    if (!hasUI) return;
    report("conversation", { id: sessionManager.getSessionId() });
    // No event tells of pi's own menus. An empty widget is the way to the screen, which knows who has the keyboard.
    ui.setWidget("holdfast", (screen) => {
      let wasInDialog;
      clearInterval(timer);
      timer = setInterval(() => {
        const isInDialog = !screen.getFocusedComponent()?.getText;
        if (isInDialog !== wasInDialog) report(isInDialog ? "needs-input" : activity);
        wasInDialog = isInDialog;
      }, 100).unref();
      return { render: () => [], invalidate() {} };
    });
  });
}
