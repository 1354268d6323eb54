// The only process in which a plugin's code runs. It loads a fleet's plugins, does one task, and is killed.
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import {
  type ExecResult,
  type LoadedPlugins,
  loadOnlyApproved,
  loadPlugin,
  type MessageFromPlugin,
  type MessageToPlugin,
  type PluginCall,
  type PluginTask,
  type SetupSession,
} from "../activities/plugins/index.ts";
import { messageOf, type PluginRegistrations } from "../workflows/contract/index.ts";

// The watchdog kills this process group once the parent is gone. It is a thread, so that it works even if a plugin is
// stuck in a loop.
const WATCHDOG = `setInterval(() => process.ppid === ${process.argv[2]} || process.kill(0, "SIGKILL"), 100)`;
new Worker(WATCHDOG, { eval: true });

const OWN_FOLDER = fileURLToPath(new URL(".", import.meta.url));

const sendToParent = (message: MessageFromPlugin): void => void process.send?.(message, () => {});
const pendingCalls = new Map<number, (answer: { value?: unknown; error?: string }) => void>();
let lastCallId = 0;

process.on("uncaughtException", reportFailure);
process.on("message", (message: MessageToPlugin) => {
  if (message.is === "answer") pendingCalls.get(message.id)?.(message);
  else runTask(message.files, message.task).then((value) => sendToParent({ is: "done", value }), reportFailure);
});

/** Reports an error, with the first place in its stack that is outside Holdfast's own files. */
function reportFailure(error: unknown): void {
  const frames = error instanceof Error ? (error.stack?.match(/(?<=^ +at .*file:\/\/)[^)\n]+/gm) ?? []) : [];
  const place = frames.map(decodeURI).find((frame) => !frame.startsWith(OWN_FOLDER));
  sendToParent({ is: "failed", error: place ? `${messageOf(error)} (at ${place})` : messageOf(error) });
}

async function runTask(files: readonly string[], task: PluginTask): Promise<unknown> {
  const loaded: LoadedPlugins = { callbacks: new Map(), backends: new Map(), tools: new Map() };
  loadOnlyApproved();
  for (const file of files) {
    sendToParent({ is: "loading", file });
    await loadPlugin(file, loaded);
  }
  sendToParent({ is: "loading", file: null });

  const { callbacks, backends, tools } = loaded;
  switch (task.do) {
    case "list":
      return {
        callbacks: [...callbacks.values()].map(({ entry }) => entry),
        backends: [...backends.values()].map(({ entry }) => entry),
        tools: [...tools.values()].map(({ entry }) => entry),
      } satisfies PluginRegistrations;
    case "wrap":
      return (backends.get(task.name) ?? throwUnregistered(task.name)).backend.wrap(task.sandbox, task.argv);
    case "setup":
      await (callbacks.get(task.name) ?? throwUnregistered(task.name)).callback(
        { ...task.session, exec, copyOut },
        task.config,
      );
      return null;
    case "tool":
      return (tools.get(task.name) ?? throwUnregistered(task.name)).call(
        task.input,
        { ...task.session, exec, copyOut },
        task.config,
      );
  }
}

function throwUnregistered(name: string): never {
  throw new Error(`No plugin registers "${name}" any longer. To apply the edit: holdfast up --restart`);
}

const exec: SetupSession["exec"] = async (argv, { input, reject = true } = {}) => {
  if (!Array.isArray(argv) || argv.length === 0) throw new Error("exec takes a list: a program and its arguments");
  const result = await callParent<ExecResult>({ do: "exec", argv: argv.map(String), input });
  if (result.exitCode === 0 || !reject) return result;
  // Standard error is passed on whole: cutting it here could split a secret, and half a secret would not be scrubbed.
  process.stderr.write(result.stderr.replace(/(?<=[^\n])$/, "\n"));
  throw Object.assign(new Error(`${argv[0]} exited with code ${result.exitCode}`), result);
};

const copyOut: SetupSession["copyOut"] = async (from, to) => {
  if (typeof from !== "string" || typeof to !== "string") throw new Error("copyOut takes two paths");
  return callParent({ do: "copyOut", from, to });
};

/** Has the parent process carry out a call, and waits for its answer. */
async function callParent<T>(call: PluginCall): Promise<T> {
  const id = ++lastCallId;
  const { value, error } = await new Promise<{ value?: unknown; error?: string }>((resolve) => {
    pendingCalls.set(id, resolve);
    sendToParent({ is: "call", id, call });
  }).finally(() => pendingCalls.delete(id));
  if (error !== undefined) throw new Error(error);
  return value as T;
}
