import { randomUUID } from "node:crypto";
import type { Argv, Preset } from "../../workflows/contract/config.ts";
import type { Agent, ListedConversation } from "./agent.ts";

export function presetAgent(preset: Preset, args: readonly string[]): Agent {
  const { session, status } = preset;
  const { start, exists, list, fork, files } = session ?? {};
  return {
    traits: {
      name: preset.name,
      conversation: session ? "resumable" : "launch-only",
      lists: list !== undefined,
      snapshots: Boolean(files?.length),
      forks: fork !== undefined,
      reportsReady: status.includes("ready"),
      reportsConversation: status.includes("conversation"),
      reportsTurns: status.includes("turns"),
    },
    program: (start ?? preset.command)[0] ?? "",
    idPattern: session?.idPattern,
    newToken: start && randomUUID,
    files,
    command({ resume, token, fork: isFork }) {
      const argv = (isFork && fork) || (resume && session?.resume) || start || preset.command;
      return [...withToken(argv, token ?? ""), ...args];
    },
    exists:
      exists &&
      (async (run, token) => {
        const { code } = await run(withToken(exists, token));
        if (code === 0) return "present";
        return code === 1 ? "gone" : "unknown";
      }),
    list:
      list &&
      (async (run) => {
        const { code, stdout } = await run(list);
        return code === 0 && stdout !== null ? parseListing(stdout) : undefined;
      }),
  };
}

const withToken = (argv: Argv, token: string): Argv => argv.map((word) => (word === "{session_id}" ? token : word));

function parseListing(output: string): ListedConversation[] | undefined {
  try {
    const rows: unknown = output.trim() === "" ? [] : JSON.parse(output);
    if (!Array.isArray(rows)) return undefined;
    return rows
      .filter((row) => typeof row?.id === "string" && typeof row.created === "number")
      .map(({ id, created, directory }) => ({ id, created, ...(typeof directory === "string" && { directory }) }));
  } catch {
    return undefined;
  }
}
