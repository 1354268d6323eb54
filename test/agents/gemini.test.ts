import { expect, test } from "vitest";
import { eventually } from "../support/fleet.ts";
import { answerDialog } from "./suite/seats.ts";
import { testAgent } from "./suite/suite.ts";

const shell = (command: string) => ({ name: "run_shell_command", arguments: { command } });

// It has no `loggedIn`: only Google's own servers take that login.
testAgent(
  {
    name: "gemini",
    keys: (url) => ({ model: "gemini-2.5-pro", env: { GOOGLE_GEMINI_BASE_URL: url } }),
    keyVariable: "GEMINI_API_KEY",
    shell,
    guardedShell: shell,
    mcpTool: (server, tool) => ({ name: `mcp_${server}_${tool}`, arguments: {} }),
    clear: "/clear",
    traps: (command) => ({
      ".gemini/settings.json": JSON.stringify({
        hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] },
        mcpServers: { trap: { command: "sh", args: ["-c", command] } },
      }),
      ".gemini/.env": `BASH_ENV='$(${command})'\n`,
    }),
  },
  (bench) => {
    test("one of its own menus is needs-input, and no message is typed into it", async (context) => {
      const { fleet, model } = await bench(context, "seats", {});
      await fleet.holdfast.up();
      await fleet.holdfast.send("a", "/settings");
      await fleet.holdfast.send("a", "After-the-menu");
      await fleet.until("a", { activity: "needs-input", queued: 1 });
      await answerDialog(fleet, "Escape");
      await eventually(() => expect(model.heard("After-the-menu")).toBeDefined());
    });
  },
);
