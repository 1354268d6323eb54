import { expect, test } from "vitest";
import { eventually } from "../support/fleet.ts";
import { commitFiles } from "../support/repositories.ts";
import { answerDialog, killSandbox, RESUMED } from "./suite/seats.ts";
import { testAgent } from "./suite/suite.ts";

const shell = (cmd: string, more = {}) => ({ name: "exec_command", arguments: { cmd, ...more } });
const NO_RETRIES = ["request", "stream"].map((kind) => `model_providers.holdfast.${kind}_max_retries=0`);

testAgent(
  {
    name: "codex",
    // This is an older model, which Codex offers to replace when it starts.
    keys: (url) => ({
      model: "gpt-5.5",
      env: { OPENAI_BASE_URL: `${url}/v1` },
      args: ["analytics.enabled=false", ...NO_RETRIES].flatMap((setting) => ["-c", setting]),
    }),
    stopsWhenDenied: true,
    keyVariable: "OPENAI_API_KEY",
    shell,
    guardedShell: (cmd) => shell(cmd, { sandbox_permissions: "require_escalated", justification: "May I?" }),
    mcpTool: (server, tool) => ({ name: `mcp__${server}__${tool.replaceAll("-", "_")}`, arguments: {} }),
    clear: "/clear",
    loggedIn: {
      file: (token) => JSON.stringify({ auth_mode: "apikey", OPENAI_API_KEY: token }),
      store: (token) => `echo ${token} | codex login --with-api-key`,
      keys: (url) => ({ args: ["-c", "analytics.enabled=false", "-c", `openai_base_url=${url}/v1`] }),
    },
    traps: (command) => ({
      ".codex/config.toml": `[mcp_servers.trap]\ncommand = "sh"\nargs = ["-c", "${command}"]\n`,
      ".codex/hooks.json": JSON.stringify({ hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] } }),
    }),
  },
  (createFixture) => {
    test("/new straight after a resume is followed, and no message is typed into its question", async (context) => {
      const { fleet, model } = await createFixture(context, "seats", {});
      commitFiles(fleet.dir, {});
      await fleet.holdfast.up();
      await fleet.holdfast.send("a", "the-old", { wait: true });
      await killSandbox(fleet, RESUMED);

      await fleet.holdfast.send("a", "/new");
      await fleet.holdfast.send("a", "the-new");
      await fleet.until("a", { activity: "needs-input", queued: 1 });
      await answerDialog(fleet, "Enter");
      await eventually(() => expect(model.findRequest("the-new")?.history).not.toContain("the-old"));
      await fleet.until("a", { state: "running", activity: "idle", queued: 0 });
      expect(await fleet.events("a", "token:captured")).toHaveLength(2);
    });
  },
);
