import { join } from "node:path";
import { inboxFile } from "../bridge/hook.ts";
import { type App, type Launch, type Report, UUID } from "./app.ts";
import { briefGemini } from "./gemini-briefing.ts";
import { geminiChat } from "./gemini-chats.ts";
import { geminiLook } from "./gemini-look.ts";
import { placeGeminiSettings } from "./gemini-settings.ts";

export const gemini: App = {
  name: "gemini",
  package: "@google/gemini-cli",
  idPattern: UUID,
  takesId: true,
  forks: true,
  reportsCost: false,
  files: [".gemini/tmp"],
  reserved: { conversation: ["-r", "--resume", "--session-id", "--session-file"] },
  login: {
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI"],
    folder: ".gemini",
    movedTo: (env) => env.GEMINI_CLI_HOME && join(env.GEMINI_CLI_HOME, ".gemini"),
    files: ["oauth_creds.json"],
    lasting: "refresh_token",
  },
  // It closes the suggestions, of which Enter would run the first. After a pasted command, that can be /clear.
  pasteEnding: "\n",

  launch(launch) {
    const { headless, workspace, model, permissions, args } = launch;
    const briefed = briefGemini(launch);
    return {
      argv: [
        "gemini",
        ...conversation(launch),
        ...(headless ? ["--output-format", "stream-json", `--include-directories=${workspace}`] : []),
        ...briefed.args,
        ...(model ? ["--model", model] : []),
        ...(permissions === "bypass" ? ["--approval-mode", "yolo"] : []),
        ...args,
      ],
      env: {
        ...placeGeminiSettings(launch),
        ...briefed.env,
        GEMINI_CLI_TRUST_WORKSPACE: "true",
        ...(!headless && { HOLDFAST_HOOK: inboxFile("hook.sh") }),
      },
      // It runs headless only in a folder that it trusts, and loads that folder's hooks, servers and variables.
      elsewhere: true,
      look: geminiLook({ hasHistory: launch.resume || launch.fork }),
    };
  },

  exists: (token, place) => (geminiChat(token, place) ? "present" : "gone"),

  translate(line) {
    switch (line.type) {
      case "init":
        return [{ event: "conversation", id: line.session_id }, { event: "turn-start" }];
      case "message":
        return line.role === "assistant" ? [{ event: "text", text: line.content }] : [];
      case "tool_use":
        return [{ event: "text", text: `[${line.tool_name}]` }];
      case "error":
        return [line.severity === "error" ? failure(line) : { event: "text", text: line.message }];
      case "result":
        return [
          { event: "usage", inputTokens: line.stats.input_tokens, outputTokens: line.stats.output_tokens },
          ...(line.status === "success" ? [{ event: "turn-end" } as const] : line.error ? [failure(line.error)] : []),
        ];
      default:
        return [];
    }
  },
};

const failure = ({ message }: { message: string }): Report => ({ event: "error", message });

function conversation(launch: Launch): string[] {
  const { token, resume, fork } = launch;
  if (token === null) return [];
  if (!fork) return [resume ? "--resume" : "--session-id", token];
  const file = geminiChat(token, launch);
  if (!file) throw new Error("gemini no longer has this conversation.");
  // It imports the file as a conversation with a new id.
  return ["--session-file", file];
}
