// The adapter for Codex. All of its settings are passed as `-c KEY=VALUE` options, so none is written to the home.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellQuote } from "../../platform/index.ts";
import { type App, type AppLaunch, UUID_PATTERN } from "../bridge/app.ts";
import { instructionsWithSkills, type UnpackedBriefing, type UnpackedServer } from "../bridge/briefing.ts";
import { readJsonLines, readText, writeText } from "../bridge/files.ts";
import { hookSetting } from "../bridge/hooks.ts";
import {
  ALLOW_KEY,
  codexFailure,
  codexFolder,
  codexHooks,
  codexStateScript,
  codexTranscripts,
  findRollout,
} from "./turns.ts";

const API_KEY_VARIABLES = ["CODEX_API_KEY", "OPENAI_API_KEY"];

/** The instructions begin with this title and their digest, which shows in a rollout which version the model has. */
const EDITION_PREFIX = "Holdfast's instructions, edition ";

/** Unless a server is required, Codex may begin a turn without its tools. */
const OWN_SERVER_SETTINGS = { default_tools_approval_mode: "approve", required: true, startup_timeout_sec: 60 };

export const codex: App = {
  name: "codex",
  package: "@openai/codex",
  idPattern: UUID_PATTERN,
  acceptsId: false,
  forks: true,
  reportsCost: false,
  files: [".codex/sessions"],
  policy: { folder: "/etc/codex" },
  reserved: { conversation: ["resume", "fork", "--last", "--ephemeral"] },
  login: { keys: API_KEY_VARIABLES, folder: ".codex", movedTo: (env) => env.CODEX_HOME, files: ["auth.json"] },
  clearKey: "C-k",
  // In an MCP tool's dialog, the first Escape only refuses the call. End separates the two presses, because a double
  // Escape rewinds the conversation.
  interruptKeys: ["Escape", "End", "Escape"],
  // The instructions are passed in one argument, which Linux limits to 128 KiB.
  maxInstructionBytes: 100_000,

  launch(launch) {
    const { headless, token, resume, fork, model, permissions, args } = launch;
    const settings = {
      // By default Codex tries forever to reach a provider that is down.
      "features.unbounded_connection_retries": false,
      ...providerSettings(launch),
      ...briefingSettings(launch),
      ...(headless ? scanSettings(launch) : seatSettings(launch)),
    };
    return {
      argv: [
        "codex",
        ...(headless
          ? ["exec", "--json", "--skip-git-repo-check"]
          : ["--no-daemon", "--dangerously-bypass-hook-trust"]),
        ...Object.entries(settings).flatMap(([key, value]) => ["-c", `${key}=${toToml(value)}`]),
        ...(model ? ["--model", model] : []),
        ...(permissions === "bypass" ? ["--dangerously-bypass-approvals-and-sandbox"] : []),
        ...args,
        ...(token !== null && (resume || fork) ? [fork ? "fork" : "resume", token] : []),
        ...(headless ? ["-"] : []),
      ],
      stateScript: codexStateScript(launch),
    };
  },

  exists: (token, context) => (findRollout(token, context) ? "present" : "gone"),

  sendPrompt(text, input, context) {
    input.end(text);
    let conversation = "";
    return ({ type, thread_id: id, item, error }) => {
      switch (type) {
        case "thread.started":
          conversation = id;
          return [{ event: "conversation", id }];
        case "turn.started":
          return [{ event: "turn-start" }];
        case "item.completed":
          // An item of the type "error" is only a warning.
          return [{ event: "text", text: item.text ?? item.message ?? `[${item.command ?? item.type}]` }];
        case "turn.completed":
          return [{ event: "turn-end" }];
        case "turn.failed":
          return [{ event: "error", ...codexFailure(error, readJsonLines(findRollout(conversation, context) ?? "")) }];
        default:
          return [];
      }
    };
  },

  hooks: codexHooks,
  transcripts: codexTranscripts,
};

function seatSettings(launch: AppLaunch): object {
  const { workspace, token } = launch;
  return {
    projects: { [workspace]: { trust_level: "trusted" } },
    check_for_update_on_startup: false,
    "notice.model_migrations": upgradeOffers(),
    // Near a limit, Codex would open a dialog that offers a cheaper model.
    "notice.hide_rate_limit_model_nudge": true,
    "tui.keymap.approval.approve": ["y", ALLOW_KEY.toLowerCase()],
    "tui.terminal_title": ["activity", "run-state", "thread-id"],
    "hooks.SessionStart": [
      hookSetting("codex", "conversation"),
      ...instructionUpdateHooks(launch, token ? findRollout(token, launch) : undefined),
    ],
    "hooks.UserPromptSubmit": [hookSetting("codex", "prompt")],
    "hooks.PermissionRequest": [hookSetting("codex", "permission")],
    "hooks.Stop": [hookSetting("codex", "stop")],
    "hooks.Interrupt": [hookSetting("codex", "stop")],
  };
}

/** At its start Codex offers to replace an older model, unless a setting says that it has made that offer. */
function upgradeOffers(): Record<string, string> {
  try {
    const catalog = execFileSync("codex", ["debug", "models", "--bundled"], { stdio: "pipe", maxBuffer: 2 ** 26 });
    const models: { slug: string; upgrade?: { model: string } }[] = JSON.parse(catalog.toString()).models;
    return Object.fromEntries(models.flatMap(({ slug, upgrade }) => (upgrade ? [[slug, upgrade.model]] : [])));
  } catch {
    return {};
  }
}

/** Codex does not load an untrusted project's own settings, with their hooks and MCP servers. */
const scanSettings = ({ workspace }: AppLaunch): object => ({
  projects: { [workspace]: { trust_level: "untrusted" } },
});

/** In a terminal, Codex takes an API key from the environment only if a custom provider names the variable. */
function providerSettings(launch: AppLaunch): object {
  const { env } = launch;
  const key = API_KEY_VARIABLES.find((name) => env[name]);
  if (!key || /^\s*model_provider\s*=/m.test(readText(join(codexFolder(launch), "config.toml")) ?? "")) return {};
  const url = env.OPENAI_BASE_URL || "https://api.openai.com/v1";
  return {
    model_provider: "holdfast",
    "model_providers.holdfast": { name: "OpenAI", base_url: url, env_key: key, wire_api: "responses" },
  };
}

function briefingSettings({ briefing, env }: AppLaunch): object {
  const instructions = versionedInstructions(briefing);
  // Codex passes a local server only the variables that are listed. Without the proxy's, the server has no network.
  const inherited = Object.keys(env).filter((name) => /_proxy$|^HOLDFAST_(?!MCP_)/i.test(name));
  const toEntry = (server: UnpackedServer): object =>
    "url" in server
      ? { url: server.url, env_http_headers: server.variables }
      : {
          command: "/bin/sh",
          args: [server.script],
          env_vars: [...inherited, ...Object.values(server.variables)],
          ...(server.allowedTools && OWN_SERVER_SETTINGS),
        };
  return {
    ...(instructions && { developer_instructions: instructions.text }),
    ...Object.fromEntries(briefing.servers.map((server) => [`mcp_servers.${server.name}`, toEntry(server)])),
  };
}

/** A conversation keeps the instructions that it began with. If they have changed, this hook prints the new ones. */
function instructionUpdateHooks({ briefing }: AppLaunch, rollout: string | undefined): object[] {
  const instructions = versionedInstructions(briefing);
  if (!instructions || !rollout) return [];
  const history = readFileSync(rollout);
  const last = history.lastIndexOf(EDITION_PREFIX);
  if (last >= 0 && history.indexOf(instructions.title, last) === last) return [];
  const file = writeText(
    join(briefing.folder, "update.md"),
    `These replace any earlier edition.\n${instructions.text}`,
  );
  // With the default limit, Codex would cut out the middle of a long text.
  const hook = { type: "command", command: `cat ${shellQuote(file)}`, additionalContextLimit: 0 };
  return [{ matcher: "resume|fork", hooks: [hook] }];
}

function versionedInstructions(briefing: UnpackedBriefing): { title: string; text: string } | undefined {
  const body = instructionsWithSkills(briefing);
  const title = EDITION_PREFIX + createHash("sha256").update(body).digest("hex").slice(0, 8);
  // TOML does not allow a raw DEL character, and JSON.stringify does not escape it.
  return body ? { title, text: `${title}:\n\n${body.replaceAll("\x7f", "")}` } : undefined;
}

function toToml(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(toToml).join(",")}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  return `{${Object.entries(value).map(([key, each]) => `${JSON.stringify(key)}=${toToml(each)}`)}}`;
}
