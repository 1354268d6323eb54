// The adapter for OpenCode. In a seat, opencode-plugin.mjs writes the status lines. In a scan, the bridge parses the
// JSON output, to which opencode-scan-plugin.mjs adds a few lines.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { App, AppLaunch, HeadlessEvent } from "../bridge/app.ts";
import { listAllowedTools, type UnpackedServer, writeInstructions } from "../bridge/briefing.ts";
import { inboxFile, type Json, mergeSettings, parseSettings, readAppSettings, writeText } from "../bridge/files.ts";
import { PROVIDER_KEYS } from "../bridge/login.ts";
import {
  ABORTED_ERROR,
  CONTEXT_FULL_FAILURE,
  longWaitFailure,
  NO_LOGIN_FAILURE,
  openCodeFailure,
  openCodeUsage,
} from "./turns.ts";

export const opencode: App = {
  name: "opencode",
  package: "opencode-ai",
  idPattern: "ses_[A-Za-z0-9]+",
  acceptsId: false,
  forks: true,
  reportsCost: true,
  files: [],
  transfer: {
    export: (token, file) => ["/bin/sh", "-c", 'exec opencode export --pure "$0" >"$1"', token, file],
    import: (_, file) => ["opencode", "import", "--pure", file],
  },
  policy: { folder: "/etc/opencode" },
  scripts: ["opencode-plugin.mjs", "opencode-scan-plugin.mjs"],
  reserved: { conversation: ["-c", "--continue", "-s", "--session", "--fork"], status: ["--pure", "--mini"] },
  clearKey: "C-u",
  // Holdfast's plugin aborts the turn on F12. Escape needs two presses, and does not stop a subagent that has a dialog
  // open.
  interruptKeys: ["F12"],
  login: {
    keys: PROVIDER_KEYS,
    folder: ".local/share/opencode",
    movedTo: (env) => env.XDG_DATA_HOME && join(env.XDG_DATA_HOME, "opencode"),
    files: ["auth.json"],
  },

  launch(launch) {
    const { headless, token, resume, fork, model, permissions, args } = launch;
    if (headless && !launch.keepSettings) skipPluginKit(launch);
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
        OPENCODE_PERMISSION: JSON.stringify(permissionRules(launch)),
        ...settingsEnv(launch),
        ...(!headless && { OPENCODE_TUI_CONFIG: writeTerminalSettings(launch) }),
      },
      // One of OpenCode's two plugin loaders reads the project's folder, even with OPENCODE_DISABLE_PROJECT_CONFIG.
      startsInEmptyFolder: true,
    };
  },

  // This queries the database, because `opencode export` also says that it found nothing if the database is broken.
  exists(token) {
    const query = `select id from session where id = '${token}'`;
    const rows = execFileSync("opencode", ["db", query, "--format", "json"], { stdio: ["ignore", "pipe", "inherit"] });
    return JSON.parse(rows.toString()).length > 0 ? "present" : "gone";
  },

  sendPrompt(text, input) {
    input.end(text);
    return parseOutput;
  },
};

/** The lines `subagent_step_finish`, `long_wait`, `context_full` and `no_login` come from opencode-scan-plugin.mjs. */
function parseOutput({ type, sessionID: id, part, error, status }: Json): HeadlessEvent[] {
  const conversation: HeadlessEvent[] = id ? [{ event: "conversation", id }] : [];
  switch (type) {
    case "step_start":
      return [...conversation, { event: "turn-start" }];
    case "text":
    case "tool_use":
      return [{ event: "text", text: part.text ?? `[${part.tool}]` }];
    case "step_finish":
      return [
        { event: "usage", ...openCodeUsage(part) },
        { event: part.reason === "tool-calls" ? "turn-start" : "turn-end" },
      ];
    case "subagent_step_finish":
      return [{ event: "usage", ...openCodeUsage(part) }];
    case "long_wait":
      return [...conversation, { event: "error", ...longWaitFailure(status) }];
    case "context_full":
      return [{ event: "error", ...CONTEXT_FULL_FAILURE }];
    case "no_login":
      return [{ event: "error", ...NO_LOGIN_FAILURE }];
    case "error":
      // Only Holdfast's plugin aborts a headless run, and it has already printed the reason.
      return error.name === ABORTED_ERROR ? [] : [...conversation, { event: "error", ...openCodeFailure(error) }];
    default:
      return [];
  }
}

/** By default OpenCode runs every command and every edit without asking. */
function permissionRules({ headless, workspace, permissions, briefing, env }: AppLaunch): object {
  const allowed = listAllowedTools(briefing, (server, tool) => `${server}_${tool}`);
  return {
    ...(permissions === "ask" && { bash: "ask", edit: "ask", webfetch: "ask" }),
    ...(headless && { external_directory: { [join(workspace, "*")]: "allow" } }),
    ...JSON.parse(env.OPENCODE_PERMISSION || "{}"),
    // The last rule that matches wins, so these hold even after a rule for "*".
    ...Object.fromEntries(allowed.map((tool) => [tool, "allow"])),
  };
}

/** Adds the briefing and the scan plugin to any settings that the session's `env` has in OPENCODE_CONFIG_CONTENT. */
function settingsEnv({ headless, briefing, model, args, env }: AppLaunch): Record<string, string> {
  const { folder, instructions, skills, servers } = briefing;
  if (!headless && !instructions && skills.length + servers.length === 0) return {};
  const existing: { instructions?: string[]; skills?: { paths?: string[] }; plugin?: unknown[] } = parseSettings(
    env.OPENCODE_CONFIG_CONTENT,
    "OPENCODE_CONFIG_CONTENT",
  );
  // Headers hold the values themselves, because OpenCode pastes an {env:NAME} reference into the JSON without escaping.
  const headersOf = ({ variables }: UnpackedServer): object =>
    Object.fromEntries(Object.entries(variables).map(([header, variable]) => [header, env[variable]]));
  const toEntry = (server: UnpackedServer): object =>
    "url" in server
      ? { type: "remote", url: server.url, headers: headersOf(server) }
      : { type: "local", command: ["/bin/sh", server.script] };
  const settings = mergeSettings(existing, {
    ...(instructions && { instructions: [...(existing.instructions ?? []), writeInstructions(briefing)] }),
    ...(skills.length > 0 && { skills: { paths: [...(existing.skills?.paths ?? []), join(folder, "skills")] } }),
    ...(headless && {
      plugin: [...(existing.plugin ?? []), [inboxFile("opencode-scan-plugin.mjs"), { models: [model, ...args] }]],
    }),
    mcp: Object.fromEntries(servers.map((server) => [server.name, toEntry(server)])),
  });
  return { OPENCODE_CONFIG_CONTENT: JSON.stringify(settings) };
}

/**
 * Before OpenCode loads any plugin, it waits for npm to install a plugin kit, which takes over a minute if the registry
 * is unreachable. Holdfast's plugin does not need the kit. So if there is no settings folder yet, this creates one that
 * looks as if the kit were installed.
 */
function skipPluginKit({ home, env }: AppLaunch): void {
  const folder = join(home, ".config/opencode");
  if (env.XDG_CONFIG_HOME || existsSync(folder)) return;
  const packages = { "": { dependencies: { "@opencode-ai/plugin": "*" } } };
  writeText(join(folder, "package-lock.json"), JSON.stringify({ packages }));
  mkdirSync(join(folder, "node_modules"), { recursive: true });
}

function writeTerminalSettings({ scratch, resume, fork, permissions, model, args, env }: AppLaunch): string {
  const existing: { plugin?: unknown[] } = env.OPENCODE_TUI_CONFIG ? readAppSettings(env.OPENCODE_TUI_CONFIG) : {};
  const options = {
    opensConversation: resume || fork,
    answersItself: permissions === "bypass",
    models: [model, ...args],
  };
  const plugin = [...(existing.plugin ?? []), [inboxFile("opencode-plugin.mjs"), options]];
  return writeText(join(scratch, "tui.json"), JSON.stringify({ ...existing, plugin }));
}
