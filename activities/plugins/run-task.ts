import { spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import { messageOf, type Plugins } from "../../workflows/contract/index.ts";
import { killGroup, packageFile } from "../platform/index.ts";
import {
  type MessageFromPlugin,
  type MessageToPlugin,
  type PluginCall,
  type PluginTask,
  type ReadSource,
  SOURCE_FDS,
  serveSources,
} from "./protocol.ts";

/** The timeout for the tasks that should be quick: listing what is registered, and wrapping a command. */
const DEFAULT_TIMEOUT_MS = 30_000;

const READ_ONLY_FLAGS = [
  process.allowedNodeEnvironmentFlags.has("--permission") ? "--permission" : "--experimental-permission",
  "--allow-fs-read=*",
  "--allow-worker",
];

/** Whether the error means that Node's permission model stopped a read-only task. */
export const isNodePermissionError = (error: string): boolean =>
  /Access to this API has been restricted|loading addons is disabled/.test(error);

interface TaskOptions {
  env: NodeJS.ProcessEnv;
  /** Returns the bytes of each module that the plugins load. */
  readSource: ReadSource;
  timeoutMs?: number;
  signal?: AbortSignal;
  /** Node keeps the plugins from writing files and starting programs. This stops accidents, but not an attacker. */
  readOnly?: boolean;
  /** The file descriptor that receives what the plugins print. */
  output?: number;
  /** Carries out a call that a setup callback or a tool makes on its session. */
  serve?(call: PluginCall): Promise<unknown>;
}

type TaskResult<T> =
  | { ok: true; value: T }
  /** `loading` is the file that was being loaded, if the failure came before the task itself began. */
  | { ok: false; error: string; timedOut: boolean; loading: string | null };

/**
 * Runs one task of a fleet's plugins in a child process, so that a plugin which throws, hangs or exits cannot harm the
 * caller. The process and its children are killed when the task ends.
 */
export function runPluginTask<T>(
  { files, cwd }: Pick<Plugins, "files" | "cwd">,
  task: PluginTask,
  { env, readSource, timeoutMs = DEFAULT_TIMEOUT_MS, signal, readOnly, output, serve }: TaskOptions,
): Promise<TaskResult<T>> {
  const flags = readOnly ? READ_ONLY_FLAGS : [];
  const child = spawn(process.execPath, [...flags, packageFile("dist/plugin-process.js"), String(process.pid)], {
    cwd,
    env,
    detached: true,
    stdio: ["ignore", output ?? "ignore", output ?? "ignore", "ipc", "pipe", "pipe"],
  });
  for (const fd of Object.values(SOURCE_FDS)) serveSources(child.stdio.at(fd) as Duplex, readSource);
  const send = (message: MessageToPlugin): void => void child.send?.(message, () => {});
  let loading = files[0] ?? null;
  let result: TaskResult<T> | undefined;

  /** Only the first result counts. */
  function end(first: TaskResult<T>): void {
    if (result) return;
    result = first;
    killGroup(child.pid);
  }
  const fail = (error: string, timedOut = false): void => end({ ok: false, error, timedOut, loading });
  const timer = setTimeout(() => fail(`it did not finish in ${timeoutMs / 1000} s`, true), timeoutMs);
  signal?.addEventListener("abort", () => fail("it was cut off"));

  child.on("error", (error) => fail(`its process did not start in ${cwd}: ${error.message}`));
  child.on("message", (message: MessageFromPlugin) => {
    if (message?.is === "loading") loading = message.file;
    else if (message?.is === "done") end({ ok: true, value: message.value as T });
    else if (message?.is === "failed") fail(message.error);
    else if (message?.is === "call") {
      serve?.(message.call).then(
        (value) => send({ is: "answer", id: message.id, value }),
        (error) => send({ is: "answer", id: message.id, error: messageOf(error) }),
      );
    }
  });
  send({ is: "task", files, task });

  return new Promise((resolve) => {
    child.on("close", (code, killedBy) => {
      clearTimeout(timer);
      fail(killedBy ? `its process was killed by ${killedBy}` : `it ended its process, with exit code ${code}`);
      if (result) resolve(result);
    });
  });
}
