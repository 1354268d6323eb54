import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { instructionsFile, type Server } from "../bridge/briefing.ts";
import { merged, parseSettings, readSettings, writeText } from "../bridge/home-files.ts";
import { inboxFile } from "../bridge/hook.ts";
import type { App, Launch, Report } from "./app.ts";
import { PROVIDER_KEYS } from "./provider-keys.ts";

export const opencode: App = {
  name: "opencode",
  package: "opencode-ai",
  idPattern: "ses_[A-Za-z0-9]+",
  takesId: false,
  forks: true,
  reportsCost: true,
  files: [],
  transfer: {
    export: (token, file) => ["/bin/sh", "-c", 'exec opencode export --pure "$0" >"$1"', token, file],
    import: (_, file) => ["opencode", "import", "--pure", file],
  },
  reserved: { conversation: ["-c", "--continue", "-s", "--session", "--fork"], status: ["--pure", "--mini"] },
  login: {
    keys: PROVIDER_KEYS,
    folder: ".local/share/opencode",
    movedTo: (env) => env.XDG_DATA_HOME && join(env.XDG_DATA_HOME, "opencode"),
    files: ["auth.json"],
  },

  launch(launch) {
    const { headless, token, resume, fork, model, permissions, args } = launch;
    return {
      argv: [
        "opencode",
        ...(headless ? ["run", "--format", "json"] : []),
        ...(token && (resume || fork) ? ["--session", token, ...(fork ? ["--fork"] : [])] : []),
        ...(model ? ["--model", model] : []),
        ...(permissions === "bypass" ? ["--auto"] : []),
        ...args,
      ],
      env: {
        OPENCODE_DISABLE_AUTOUPDATE: "1",
        OPENCODE_PERMISSION: JSON.stringify(rules(launch)),
        ...briefed(launch),
        ...(!headless && { OPENCODE_TUI_CONFIG: terminalSettings(launch) }),
      },
      // One of its two plugin loaders reads the project's folder, even with OPENCODE_DISABLE_PROJECT_CONFIG.
      elsewhere: true,
    };
  },

  // `export` says that it found nothing when its database is broken, too.
  exists(token) {
    const query = `select id from session where id = '${token}'`;
    const rows = execFileSync("opencode", ["db", query, "--format", "json"], { stdio: ["ignore", "pipe", "inherit"] });
    return JSON.parse(rows.toString()).length > 0 ? "present" : "gone";
  },

  translate({ type, sessionID: id, part, error }) {
    switch (type) {
      case "step_start":
        return [{ event: "conversation", id }, { event: "turn-start" }];
      case "text":
      case "tool_use":
        return [{ event: "text", text: part.text ?? `[${part.tool}]` }];
      case "step_finish":
        return part.reason === "tool-calls" ? [usageOf(part)] : [usageOf(part), { event: "turn-end" }];
      case "error":
        return [{ event: "error", message: error.data?.message ?? error.name }];
      default:
        return [];
    }
  },
};

/** Left to itself, it asks about no command and no edit. */
function rules({ headless, workspace, permissions, env }: Launch): object {
  return {
    ...(permissions === "ask" && { bash: "ask", edit: "ask", webfetch: "ask" }),
    ...(headless && { external_directory: { [join(workspace, "*")]: "allow" } }),
    ...JSON.parse(env.OPENCODE_PERMISSION || "{}"),
  };
}

/** Adds to the settings that the session's `env` gives it. */
function briefed({ briefing, env }: Launch): Record<string, string> {
  const { folder, instructions, skills, servers } = briefing;
  if (!instructions && skills.length + servers.length === 0) return {};
  const own: { instructions?: string[]; skills?: { paths?: string[] } } = parseSettings(
    env.OPENCODE_CONFIG_CONTENT,
    "OPENCODE_CONFIG_CONTENT",
  );
  // Values, not its {env:NAME}, which it pastes into the JSON unescaped.
  const headersOf = ({ variables }: Server): object =>
    Object.fromEntries(Object.entries(variables).map(([header, variable]) => [header, env[variable]]));
  const entryOf = (server: Server): object =>
    "url" in server
      ? { type: "remote", url: server.url, headers: headersOf(server) }
      : { type: "local", command: ["/bin/sh", server.script] };
  const settings = merged(own, {
    ...(instructions && { instructions: [...(own.instructions ?? []), instructionsFile(briefing)] }),
    ...(skills.length > 0 && { skills: { paths: [...(own.skills?.paths ?? []), join(folder, "skills")] } }),
    mcp: Object.fromEntries(servers.map((server) => [server.name, entryOf(server)])),
  });
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings) };
}

function terminalSettings({ scratch, resume, fork, env }: Launch): string {
  const own: { plugin?: unknown[] } = env.OPENCODE_TUI_CONFIG ? readSettings(env.OPENCODE_TUI_CONFIG) : {};
  const plugin = [...(own.plugin ?? []), [inboxFile("opencode-plugin.mjs"), { opensConversation: resume || fork }]];
  return writeText(join(scratch, "tui.json"), JSON.stringify({ ...own, plugin }));
}

interface Step {
  cost: number;
  tokens: { input: number; output: number; reasoning: number; cache: { read: number; write: number } };
}

const usageOf = ({ cost, tokens }: Step): Report => ({
  event: "usage",
  inputTokens: tokens.input + tokens.cache.read + tokens.cache.write,
  outputTokens: tokens.output + tokens.reasoning,
  // It says 0 for a model whose price it does not know.
  costUsd: cost || undefined,
});
