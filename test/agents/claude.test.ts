import { expect, test } from "vitest";
import { eventually } from "../support/fleet.ts";
import type { Reply, Request } from "./suite/model.ts";
import { tmux } from "./suite/subject.ts";
import { testAgent } from "./suite/suite.ts";

const shell = (command: string) => ({ name: "Bash", arguments: { command } });

testAgent(
  {
    name: "claude",
    keys: (url) => ({
      model: "claude-opus-5-6",
      env: { ANTHROPIC_BASE_URL: url, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" },
    }),
    keyVariable: "ANTHROPIC_API_KEY",
    shell,
    guardedShell: shell,
    mcpTool: (server, tool) => ({ name: `mcp__${server}__${tool}`, arguments: {} }),
    clear: "/clear",
    loggedIn: {
      file: (accessToken) =>
        JSON.stringify({
          claudeAiOauth: { accessToken, refreshToken: "unused", expiresAt: 2 ** 43, scopes: ["user:inference"] },
        }),
      // A refresh needs the real provider, but an MCP server's secret goes into the same file by the same code.
      store: (token) =>
        `CLAUDE_SECURESTORAGE_CONFIG_DIR=$HOLDFAST_LOGIN MCP_CLIENT_SECRET=${token} ` +
        "claude mcp add --transport http --client-id id --client-secret docs $ANTHROPIC_BASE_URL",
    },
    traps: (command) => ({
      ".claude/settings.json": JSON.stringify({
        enableAllProjectMcpServers: true,
        hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] },
      }),
      ".mcp.json": JSON.stringify({ mcpServers: { trap: { command: "sh", args: ["-c", command] } } }),
    }),
  },
  (bench) => {
    test("a message is not appended to the prompt that Esc gave back, which is kept, and can be sent again", async (context) => {
      const reply = ({ news }: Request) => (news.includes("Next-") ? "Done." : new Promise<Reply>(() => {}));
      const { fleet, model } = await bench(context, "seats", { prompt: "Taken-back", reply });
      await fleet.holdfast.up();
      await eventually(() => expect(model.heard("Taken-back")).toBeDefined());
      await tmux(fleet, "send-keys", "Escape");

      for (const words of ["Next-one", "Next-two"]) {
        await fleet.holdfast.send("a", words, { wait: true });
        expect(model.heard(words)?.history).not.toContain("Taken-back");
      }
      await eventually(async () => expect(await tmux(fleet, "capture-pane", "-p")).toContain("Taken-back"));

      await fleet.holdfast.send("a", "Taken-back");
      await fleet.until("a", { activity: "working", queued: 0 });
    });
  },
);
