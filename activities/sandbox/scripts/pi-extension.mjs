// Loaded into pi. In a terminal it writes the status lines. pi itself never asks before a tool, so this does that too.
import {
  askHost,
  DENIED,
  describeInput,
  endingLines,
  pi as piTurns,
  readAnswer,
  report,
  usageLines,
} from "./bridge.mjs";

const READ_ONLY = ["read", "grep", "find", "ls"];

export default function holdfast(pi) {
  // No option takes MCP servers.
  for (const entry of Object.entries(JSON.parse(process.env.HOLDFAST_SERVERS ?? "{}"))) pi.registerMcpServer(...entry);
  pi.registerFlag("ask", { type: "boolean", description: "Ask before a tool that can change something" });

  let isInTurn = false;
  let said;
  let openRequests = 0;
  /** The model's latest answer in this turn. */
  let answer;
  let resetsAt;
  /** What was sent into this turn while it ran. */
  let queued = [];
  /** How many of the conversation's entries have had their usage counted, and the last of those. */
  let counted;
  let timer;

  const inTerminal = (name, handler) =>
    pi.on(name, (event, context) => (context.hasUI ? handler(event, context) : undefined));

  function say(event) {
    said = event;
    report({ event });
  }

  /** By its entries, since summaries and some tools use the model too. */
  function countUsage({ sessionManager }) {
    if (sessionManager.getLeafId() === counted.leaf) return;
    const entries = sessionManager.getEntries();
    const used = entries.slice(counted.length).flatMap((entry) => entry.usage ?? entry.message?.usage ?? []);
    report(...used.flatMap((usage) => usageLines(piTurns.usageOf(usage))));
    counted = { length: entries.length, leaf: sessionManager.getLeafId() };
  }

  /** Asks in the terminal and the host at once. Escape ends the turn, as it does in the other apps. */
  async function isAllowed({ toolName, input }, context) {
    const id = askHost(toolName, describeInput(input));
    const settled = new AbortController();
    let given;
    const polling = setInterval(() => {
      given ??= readAnswer(id);
      if (given || context.signal?.aborted) settled.abort();
    }, 100);
    openRequests++;
    said = "needs-input";
    try {
      const title = `Allow ${toolName}?\n${input.command ?? input.path ?? JSON.stringify(input)}`;
      const choice = await context.ui.select(title, ["Yes", "No"], { signal: settled.signal });
      if (!choice && !given) context.abort();
      return choice ? choice === "Yes" : given === "allow";
    } finally {
      clearInterval(polling);
      report({ event: "permission-end", id });
      if (--openRequests === 0 && isInTurn) say("turn-start");
    }
  }

  pi.on("tool_call", async (call, context) => {
    if (!pi.getFlag("ask") || READ_ONLY.includes(call.toolName)) return;
    if (!context.hasUI || !(await isAllowed(call, context))) return { block: true, reason: DENIED };
  });

  pi.on("after_provider_response", ({ status, headers }) => {
    resetsAt = status >= 400 ? piTurns.resetOf(headers) : undefined;
  });
  pi.on("message_end", ({ message }) => {
    if (message.role !== "assistant") return;
    // On the message itself, which is how a headless run's output gets it too.
    if (message.stopReason === "error" && resetsAt) message.resetsAt = resetsAt;
    [answer, resetsAt] = [message, undefined];
  });

  inTerminal("input", async ({ text, streamingBehavior }, { model, modelRegistry }) => {
    if (streamingBehavior) return void queued.push(text);
    // Without a login it drops the prompt, and begins no turn.
    if (model && modelRegistry.hasConfiguredAuth(model)) return;
    if (model && (await modelRegistry.getProviderAuth(model.provider).catch(() => undefined))) return;
    const message = `pi has no API key or login for ${model?.provider ?? "any model"}.`;
    report({ event: "turn-start" }, ...endingLines({ failure: { kind: "auth", message, promptDropped: true } }));
  });
  inTerminal("agent_start", () => {
    isInTurn = true;
    say("turn-start");
  });
  inTerminal("agent_settled", ({ aborted }, context) => {
    // An interruption puts the messages that it had queued into the input box, where the next would be added to them.
    const { ui } = context;
    if (aborted && queued.length > 0) {
      ui.setEditorText(queued.reduce((draft, text) => draft.replace(text, ""), ui.getEditorText()).trim());
    }
    countUsage(context);
    if (isInTurn) report(...endingLines(piTurns.outcomeOf(answer, aborted)));
    [isInTurn, said, answer, queued] = [false, "ready", undefined, []];
  });
  inTerminal("session_shutdown", (_, context) => {
    clearInterval(timer);
    countUsage(context);
  });
  inTerminal("session_start", (_, context) => {
    const { ui, sessionManager } = context;
    report({ event: "conversation", id: sessionManager.getSessionId() });
    counted = { length: sessionManager.getEntries().length, leaf: sessionManager.getLeafId() };
    said = undefined;
    // No event tells of pi's own menus. An empty widget is the way to the screen, which knows who has the keyboard.
    ui.setWidget("holdfast", (screen) => {
      clearInterval(timer);
      timer = setInterval(() => {
        countUsage({ sessionManager });
        const isInDialog = openRequests > 0 || !screen.getFocusedComponent()?.getText;
        const now = isInDialog ? "needs-input" : isInTurn ? "turn-start" : "ready";
        if (now !== said) say(now);
      }, 100).unref();
      return { render: () => [], invalidate() {} };
    });
  });
}
