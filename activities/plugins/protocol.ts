// How Holdfast and a plugin's process talk to each other. Tasks, calls and their results are messages on Node's IPC
// channel. The source of modules goes over separate sockets: the process compiles no file from the disk, but asks its
// parent for the approved bytes of each, and `require` must be able to wait for them without an event loop.

import { readSync, writeSync } from "node:fs";
import { createInterface } from "node:readline";
import type { Duplex } from "node:stream";
import { type Argv, messageOf } from "../../workflows/contract/index.ts";
import type { SandboxRequest, SessionConfiguration, SetupSession } from "./registry.ts";

/** The one job that a plugin's process is started for. */
export type PluginTask =
  | { do: "list" }
  | { do: "wrap"; name: string; sandbox: SandboxRequest; argv: Argv }
  | ({ do: "setup" } & SessionTask)
  | ({ do: "tool"; input: unknown } & SessionTask);

interface SessionTask {
  name: string;
  session: Omit<SetupSession, "exec" | "copyOut">;
  config: SessionConfiguration;
}

/** How many characters of a tool's result reach the model. */
export const MAX_TOOL_RESULT_LENGTH = 100_000;

/** What a setup callback or a tool asks of its session. */
export type PluginCall = { do: "exec"; argv: Argv; input?: string } | { do: "copyOut"; from: string; to: string };

export type MessageToPlugin =
  | { is: "task"; files: readonly string[]; task: PluginTask }
  | { is: "answer"; id: number; value?: unknown; error?: string };

export type MessageFromPlugin =
  /** Names the file being loaded, so that a hang or an exit can be blamed on it. It is null once all are loaded. */
  | { is: "loading"; file: string | null }
  | { is: "call"; id: number; call: PluginCall }
  | { is: "done"; value: unknown }
  | { is: "failed"; error: string };

/** The descriptors of the source sockets. `require` and `import` load in different threads, so each has its own. */
export const SOURCE_FDS = { require: 4, import: 5 } as const;

/** Returns the approved bytes of a module. */
export type ReadSource = (path: string) => Promise<Buffer>;

type SourceResponse = { base64: string } | { error: string };

/** Runs in the plugin's process, and blocks until the parent has sent the module's source. */
export function requestSource(fd: number, path: string): Buffer {
  writeSync(fd, `${JSON.stringify(path)}\n`);
  let line = "";
  for (const chunk = Buffer.alloc(65_536); !line.endsWith("\n"); ) {
    const length = readSync(fd, chunk);
    if (length === 0) throw new Error("Holdfast has ended");
    line += chunk.toString("latin1", 0, length);
  }
  const answer: SourceResponse = JSON.parse(Buffer.from(line, "latin1").toString());
  if ("error" in answer) throw new Error(answer.error);
  return Buffer.from(answer.base64, "base64");
}

/** Runs in the parent, and answers each request that arrives on the socket. */
export function serveSources(socket: Duplex, read: ReadSource): void {
  const answer = async (line: string): Promise<SourceResponse> => ({
    base64: (await read(JSON.parse(line))).toString("base64"),
  });
  createInterface(socket)
    .on("error", () => {})
    .on("line", async (line) => {
      const response = await answer(line).catch((error: unknown): SourceResponse => ({ error: messageOf(error) }));
      socket.write(`${JSON.stringify(response)}\n`);
    });
  socket.on("error", () => {});
}
