// The adapter for Claude Code. turns.ts follows a seat through its hooks, and headless.ts drives a scan.
import { join } from "node:path";
import { shellQuote } from "../../platform/index.ts";
import { type App, type AppLaunch, UUID_PATTERN } from "../bridge/app.ts";
import { listAllowedTools, mcpServersSetting, writeInstructions } from "../bridge/briefing.ts";
import { inboxFile, updateSettings, writeText } from "../bridge/files.ts";
import { hookSetting } from "../bridge/hooks.ts";
import { costLogFile } from "../bridge/usage.ts";
import { promptClaude } from "./headless.ts";
import { claudeHooks, claudeStateScript, claudeTranscripts, findTranscripts } from "./turns.ts";

/** The last two options keep out the scanned repository's own settings, with their hooks, and its MCP servers. */
const HEADLESS_ARGS = [
  "-p",
  "--input-format=stream-json",
  "--output-format=stream-json",
  "--verbose",
  "--setting-sources=user",
  "--strict-mcp-config",
];

/** By default Claude Code deletes a conversation after 30 idle days, and continues by itself once a limit resets. */
const BASE_SETTINGS = { cleanupPeriodDays: 36_500, autoContinueAtUsageLimit: false };

export const claude: App = {
  name: "claude",
  package: "@anthropic-ai/claude-code",
  idPattern: UUID_PATTERN,
  acceptsId: true,
  forks: true,
  reportsCost: true,
  files: [".claude/projects"],
  policy: { folder: "/etc/claude-code" },
  scripts: ["claude-cost.sh"],
  reserved: {
    conversation: ["-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--no-session-persistence"],
    status: ["--settings", "--bare"],
  },
  // Claude Code restores a stashed draft once the next message is sent. Escape also leaves a draft: the interrupted
  // prompt.
  stashKey: "C-s",
  // C-x C-k, pressed twice, stops the subagents that Escape would leave running. C-c clears the prompt that Escape puts
  // back into the input box. End separates Escape from C-c, which a stalled app would otherwise read as one key.
  interruptKeys: ["C-x", "C-k", "C-x", "C-k", "Escape", "End", "C-c"],
  login: {
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    folder: ".claude",
    movedTo: (env) => env.CLAUDE_CONFIG_DIR,
    files: [".credentials.json"],
    variable: "CLAUDE_SECURESTORAGE_CONFIG_DIR",
  },

  launch(launch) {
    const { headless, model, permissions, args } = launch;
    if (!launch.keepSettings) skipOnboarding(launch);
    return {
      argv: [
        "claude",
        ...conversationArgs(launch),
        ...(headless ? HEADLESS_ARGS : []),
        ...["--settings", JSON.stringify(headless ? BASE_SETTINGS : seatSettings(launch))],
        ...briefingArgs(launch),
        ...(model ? ["--model", model] : []),
        // Without an explicit mode, Claude Code lets a newer model approve its own tool calls.
        permissions === "bypass" ? "--dangerously-skip-permissions" : "--permission-mode=default",
        ...args,
      ],
      env: {
        DISABLE_AUTOUPDATER: "1",
        // Without IS_SANDBOX, Claude Code refuses to skip permissions as root.
        ...(permissions === "bypass" && { IS_SANDBOX: "1" }),
        ...(headless && { CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1" }),
      },
      stateScript: claudeStateScript(launch),
    };
  },

  exists: (token, context) => (findTranscripts(token, context).length > 0 ? "present" : "gone"),
  sendPrompt: promptClaude,
  hooks: claudeHooks,
  transcripts: claudeTranscripts,
};

function conversationArgs({ token, resume, fork }: AppLaunch): string[] {
  if (token === null) return [];
  if (fork) return ["--resume", token, "--fork-session"];
  return [resume ? "--resume" : "--session-id", token];
}

function briefingArgs({ briefing }: AppLaunch): string[] {
  const { folder, instructions, skills, servers } = briefing;
  const writeJson = (name: string, value: object): string => writeText(join(folder, name), JSON.stringify(value));
  const options: string[] = [];
  if (instructions) {
    // With a snapshot of the system prompt, a resumed conversation would keep the instructions that it began with.
    options.push(`--append-system-prompt-file=${writeInstructions(briefing)}`, "--system-prompt-snapshot=off");
  }
  if (skills.length > 0) {
    writeJson(".claude-plugin/plugin.json", { name: "holdfast" });
    // A rule lets the model read the skills. --add-dir would do that too, but it makes Claude Code ask a question.
    options.push(`--plugin-dir=${folder}`, `--allowedTools=Read(/${join(folder, "skills")}/**)`);
  }
  if (servers.length > 0) {
    // With alwaysLoad, the first prompt waits for the server, and the model need not search for its tools.
    const mcpServers = mcpServersSetting(briefing, ({ allowedTools }) => allowedTools && { alwaysLoad: true });
    options.push(`--mcp-config=${writeJson("servers.json", { mcpServers })}`);
  }
  options.push(...listAllowedTools(briefing, (server, tool) => `--allowedTools=mcp__${server}__${tool}`));
  return options;
}

function seatSettings(launch: AppLaunch): object {
  return {
    ...BASE_SETTINGS,
    skipDangerousModePermissionPrompt: true,
    disableAllHooks: false,
    // Claude Code passes the cost of a conversation only to its status line command, and to no hook.
    statusLine: {
      type: "command",
      command: `/bin/sh ${[inboxFile("claude-cost.sh"), costLogFile(launch)].map(shellQuote).join(" ")}`,
    },
    hooks: {
      SessionStart: [hookSetting("claude", "ready")],
      UserPromptSubmit: [hookSetting("claude", "prompt")],
      PermissionRequest: [hookSetting("claude", "permission")],
      Stop: [hookSetting("claude", "stop")],
      StopFailure: [hookSetting("claude", "stop")],
    },
  };
}

/** Records the answers to the questions that Claude Code would ask at its first start. */
function skipOnboarding({ home, workspace, env }: AppLaunch): void {
  updateSettings(join(home, ".claude.json"), {
    hasCompletedOnboarding: true,
    projects: { [workspace]: { hasTrustDialogAccepted: true } },
    // Claude Code identifies an approved key by its last 20 characters.
    ...(env.ANTHROPIC_API_KEY && { customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY.trim().slice(-20)] } }),
  });
}
