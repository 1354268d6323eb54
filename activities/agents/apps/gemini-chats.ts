import { join } from "node:path";
import { namesBelow, readText } from "../bridge/home-files.ts";
import type { Place } from "./app.ts";

interface Entry {
  id?: string;
  sessionId?: string;
  type?: string;
  content?: string | { text?: string }[];
  $set?: { messages?: Entry[] };
  $patch?: { removeIds?: string[] };
  $rewindTo?: string;
}

export const geminiFolder = ({ home, env }: Place): string => join(env.GEMINI_CLI_HOME || home, ".gemini");

/** The file from which Gemini CLI can resume a conversation. It also keeps files for those in which nothing was said. */
export function geminiChat(token: string, place: Place): string | undefined {
  const projects = join(geminiFolder(place), "tmp");
  return namesBelow(projects)
    .map((project) => join(projects, project, "chats"))
    .flatMap((chats) => namesBelow(chats).map((name) => join(chats, name)))
    .filter((path) => path.endsWith(`-${token.slice(0, 8)}.jsonl`))
    .find((path) => {
      const entries = entriesIn(readText(path) ?? "");
      return entries[0]?.sessionId === token && messagesAfter(entries).some(isSpoken);
    });
}

/** A kill may have torn any line but the first, which is written before there is a conversation. */
function entriesIn(text: string): Entry[] {
  return text.split("\n").flatMap((line, index) => {
    try {
      return line ? [JSON.parse(line)] : [];
    } catch {
      if (index === 0) throw new Error("gemini's conversation file is damaged.");
      return [];
    }
  });
}

/** The file is a log of changes. A prompt on which the model failed, for one, is taken back. */
function messagesAfter(entries: Entry[]): Entry[] {
  let messages: Entry[] = [];
  for (const entry of entries) {
    const { $set, $patch, $rewindTo } = entry;
    if ($set?.messages) messages = $set.messages;
    else if ($patch) messages = messages.filter(({ id = "" }) => !$patch.removeIds?.includes(id));
    else if ($rewindTo)
      messages.length = Math.max(
        0,
        messages.findIndex(({ id }) => id === $rewindTo),
      );
    else if (entry.id) messages.push(entry);
  }
  return messages;
}

function isSpoken({ type, content = "" }: Entry): boolean {
  const text = typeof content === "string" ? content : content.map((part) => part.text ?? "").join("");
  return type === "gemini" || (type === "user" && !/^($|[/?]|<(session|hook)_context>)/.test(text.trim()));
}
