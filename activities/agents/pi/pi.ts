// The adapter for pi. pi-extension.mjs writes a seat's status lines, asks for permissions and registers the MCP
// servers.
import { join } from "node:path";
import { type App, type AppContext, type AppLaunch, type HeadlessEvent, UUID_PATTERN } from "../bridge/app.ts";
import { listAllowedTools, mcpServersSetting, writeInstructions } from "../bridge/briefing.ts";
import { inboxFile, type Json, listNames, readText } from "../bridge/files.ts";
import { PROVIDER_KEYS } from "../bridge/login.ts";
import { type PiMessage, type PiUsage, piFailure, piUsage } from "./turns.ts";

export const pi: App = {
  name: "pi",
  package: "@earendil-works/pi-coding-agent",
  idPattern: UUID_PATTERN,
  acceptsId: true,
  forks: true,
  reportsCost: true,
  files: [".pi/agent/sessions"],
  scripts: ["pi-extension.mjs"],
  reserved: {
    conversation: [
      "-c",
      "--continue",
      "-r",
      "--resume",
      "--session",
      "--session-id",
      "--session-dir",
      "--no-session",
      "--fork",
    ],
  },
  login: {
    keys: [...PROVIDER_KEYS, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_OAUTH_TOKEN"],
    folder: ".pi/agent",
    movedTo: (env) => env.PI_CODING_AGENT_DIR,
    files: ["auth.json"],
  },

  launch(launch) {
    const { headless, workspace, model, permissions, args, briefing } = launch;
    return {
      argv: [
        "pi",
        ...["--extension", inboxFile("pi-extension.mjs"), ...(permissions === "ask" ? ["--ask"] : [])],
        // This is pi's default folder. Unless it is passed explicitly, even an untrusted project's settings can move
        // it.
        ...["--session-dir", join(sessionsFolder(launch), `--${workspace.slice(1).replace(/[/\\:]/g, "-")}--`)],
        ...conversationArgs(launch),
        ...(briefing.instructions ? ["--append-system-prompt", writeInstructions(briefing)] : []),
        ...briefing.skills.flatMap(({ name }) => ["--skill", join(briefing.folder, "skills", name)]),
        ...(model ? ["--model", model] : []),
        ...(headless ? ["--print", "--mode", "json", "--no-approve"] : ["--approve"]),
        ...args,
      ],
      env: {
        PI_SKIP_VERSION_CHECK: "1",
        HOLDFAST_SERVERS: JSON.stringify(mcpServersSetting(briefing, () => ({ exposure: "direct" }))),
        HOLDFAST_ALLOWED_TOOLS: JSON.stringify(
          listAllowedTools(briefing, (server, tool) => `mcp__${server}__${tool.replaceAll("-", "_")}`),
        ),
      },
    };
  },

  exists: (token, context) => (findTranscript(token, context) ? "present" : "gone"),

  sendPrompt(text, input) {
    input.end(text);
    return parseOutput;
  },
};

function parseOutput({ type, id, message, result, aborted }: Json): HeadlessEvent[] {
  switch (type) {
    case "session":
      return [{ event: "conversation", id }];
    case "agent_start":
      return [{ event: "turn-start" }];
    case "message_end":
      return [...usageEventsOf(message), ...(message.role === "assistant" ? answerEvents(message) : [])];
    case "compaction_end":
      return usageEventsOf(result);
    case "agent_settled":
      return aborted ? [] : [{ event: "turn-end" }];
    default:
      return [];
  }
}

const usageEventsOf = (part?: { usage?: PiUsage }): HeadlessEvent[] =>
  part?.usage ? [{ event: "usage", ...piUsage(part.usage) }] : [];

/** pi exits 0 even after an error of the model, so the answer's `stopReason` is the only sign of a failure. */
function answerEvents(answer: PiMessage): HeadlessEvent[] {
  const visible = answer.content.filter(({ type }) => type !== "thinking");
  const events = visible.map(({ text, name }): HeadlessEvent => ({ event: "text", text: text ?? `[${name}]` }));
  return answer.stopReason === "error" ? [...events, { event: "error", ...piFailure(answer) }] : events;
}

const sessionsFolder = ({ home, env }: AppContext): string =>
  env.PI_CODING_AGENT_SESSION_DIR || join(env.PI_CODING_AGENT_DIR || join(home, ".pi/agent"), "sessions");

/** Returns the file that holds a conversation. Throws if the file's first line is not that conversation's header. */
function findTranscript(token: string, context: AppContext): string | undefined {
  const sessions = sessionsFolder(context);
  for (const name of listNames(sessions, { recursive: true }).filter((path) => path.endsWith(`_${token}.jsonl`))) {
    const text = readText(join(sessions, name));
    if (!text) continue;
    if (!text.split("\n", 1)[0]?.includes(`"id":"${token}"`)) throw new Error("pi's conversation file is damaged.");
    return join(sessions, name);
  }
  return undefined;
}

/**
 * Resumes by path, because pi asks a question if it gets the id of a conversation from another directory. The file must
 * exist: for a path that does not, pi would silently start a blank conversation.
 */
function conversationArgs(launch: AppLaunch): string[] {
  const { token, resume, fork } = launch;
  if (token === null) return [];
  if (!resume && !fork) return ["--session-id", token];
  const file = findTranscript(token, launch);
  if (!file) throw new Error("pi no longer has this conversation.");
  return [fork ? "--fork" : "--session", file];
}
