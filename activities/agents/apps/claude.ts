import { join } from "node:path";
import { quote } from "../../host/shell-word.ts";
import { instructionsFile, mcpServers } from "../bridge/briefing.ts";
import { editJson, hasContent, namesBelow, writeText } from "../bridge/home-files.ts";
import { hook } from "../bridge/hook.ts";
import { type App, type Launch, type Place, type Report, UUID } from "./app.ts";

export const claude: App = {
  name: "claude",
  package: "@anthropic-ai/claude-code",
  idPattern: UUID,
  takesId: true,
  forks: true,
  reportsCost: true,
  files: [".claude/projects"],
  reserved: {
    conversation: ["-c", "--continue", "-r", "--resume", "--session-id", "--fork-session", "--no-session-persistence"],
    status: ["--settings", "--bare"],
  },
  // It gives the draft back once the message is sent. Esc, too, leaves one: the prompt that it interrupted.
  stashKey: "C-s",
  login: {
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    folder: ".claude",
    movedTo: (env) => env.CLAUDE_CONFIG_DIR,
    files: [".credentials.json"],
    variable: "CLAUDE_SECURESTORAGE_CONFIG_DIR",
  },

  launch(launch) {
    const { headless, model, permissions, args } = launch;
    if (!launch.keepSettings) answerDialogs(launch);
    return {
      argv: [
        "claude",
        ...conversation(launch),
        ...(headless ? HEADLESS : ["--settings", JSON.stringify(seatSettings())]),
        ...briefed(launch),
        ...(model ? ["--model", model] : []),
        // Left to itself, it lets a newer model approve its own tools.
        permissions === "bypass" ? "--dangerously-skip-permissions" : "--permission-mode=default",
        ...args,
      ],
      // Without IS_SANDBOX it refuses to skip permissions as root.
      env: { DISABLE_AUTOUPDATER: "1", ...(permissions === "bypass" && { IS_SANDBOX: "1" }) },
      look: look(launch),
    };
  },

  exists(token, place) {
    const projects = join(folderOf(place), "projects");
    const found = namesBelow(projects).some((project) => hasContent(join(projects, project, `${token}.jsonl`)));
    return found ? "present" : "gone";
  },

  translate(line) {
    if (line.type === "system" && line.subtype === "init") {
      return [{ event: "conversation", id: line.session_id }, { event: "turn-start" }];
    }
    if (line.type === "assistant") return line.message.content.flatMap(shown);
    if (line.type !== "result") return [];
    // After a model's error, the subtype is still "success".
    const message = line.result || line.errors?.join("\n") || line.subtype;
    return [usageOf(line), line.is_error ? { event: "error", message } : { event: "turn-end" }];
  },
};

/** The last two keep out the repository's own settings, with their hooks, and its MCP servers. */
const HEADLESS = ["-p", "--output-format=stream-json", "--verbose", "--setting-sources=user", "--strict-mcp-config"];

const folderOf = ({ home, env }: Place): string => env.CLAUDE_CONFIG_DIR || join(home, ".claude");

function conversation({ token, resume, fork }: Launch): string[] {
  if (token === null) return [];
  if (fork) return ["--resume", token, "--fork-session"];
  return [resume ? "--resume" : "--session-id", token];
}

function briefed({ briefing }: Launch): string[] {
  const { folder, instructions, skills, servers } = briefing;
  const json = (name: string, value: object): string => writeText(join(folder, name), JSON.stringify(value));
  const options: string[] = [];
  if (instructions) {
    // With a snapshot, a resumed conversation would keep the instructions that it began with.
    options.push(`--append-system-prompt-file=${instructionsFile(briefing)}`, "--system-prompt-snapshot=off");
  }
  if (skills.length > 0) {
    json(".claude-plugin/plugin.json", { name: "holdfast" });
    // Not --add-dir, which brings a question.
    options.push(`--plugin-dir=${folder}`, `--allowedTools=Read(/${join(folder, "skills")}/**)`);
  }
  if (servers.length > 0) options.push(`--mcp-config=${json("servers.json", { mcpServers: mcpServers(briefing) })}`);
  return options;
}

function seatSettings(): object {
  return {
    skipDangerousModePermissionPrompt: true,
    disableAllHooks: false,
    hooks: {
      SessionStart: [hook("conversation", "ready")],
      UserPromptSubmit: [hook("turn-start")],
      PermissionRequest: [hook("needs-input")],
      Stop: [hook("turn-end")],
      StopFailure: [hook("turn-end")],
    },
  };
}

/** It keeps its state in a file named for its pid. In a shared home, another sandbox's process may have that too. */
const look = (place: Place): string => `
  [ -n "$said" ] && read -r state <${quote(join(folderOf(place), "sessions"))}/$$.json
  case $state in
    *"$conversation"*'"status":"idle"'*) state=idle ;;
    *"$conversation"*'"status":"busy"'*) state=working ;;
    *"$conversation"*'"status":"waiting"'*) state=needs-input ;;
    *) state= ;;
  esac`;

function answerDialogs({ home, workspace, env }: Launch): void {
  editJson(join(home, ".claude.json"), {
    hasCompletedOnboarding: true,
    projects: { [workspace]: { hasTrustDialogAccepted: true } },
    // It knows a key by its last 20 characters.
    ...(env.ANTHROPIC_API_KEY && { customApiKeyResponses: { approved: [env.ANTHROPIC_API_KEY.trim().slice(-20)] } }),
  });
}

function shown(block: { type: string; text: string; name: string }): Report[] {
  if (block.type === "text") return [{ event: "text", text: block.text }];
  return block.type === "tool_use" ? [{ event: "text", text: `[${block.name}]` }] : [];
}

function usageOf(result: { total_cost_usd: number; modelUsage?: Record<string, Record<string, number>> }): Report {
  const sum = (...kinds: string[]): number =>
    Object.values(result.modelUsage ?? {})
      .flatMap((used) => kinds.map((kind) => used[kind] ?? 0))
      .reduce((a, b) => a + b, 0);
  return {
    event: "usage",
    inputTokens: sum("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"),
    outputTokens: sum("outputTokens"),
    costUsd: result.total_cost_usd,
  };
}
