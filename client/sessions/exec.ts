import type { Readable, Writable } from "node:stream";
import { finished } from "node:stream/promises";
import { refreshSourceMirror } from "../../activities/clones/index.ts";
import { shellQuote } from "../../activities/platform/index.ts";
import { execInSandbox } from "../../activities/sandbox/index.ts";
import { createScrubbingStream, loadSensitiveValues } from "../../activities/secrets/index.ts";
import { loadSession, reportJob } from "../../activities/sessions/index.ts";
import type { Host } from "../../activities/store/index.ts";
import { HoldfastError, type SessionView } from "../../workflows/contract/index.ts";
import { requireLocalSession } from "../cluster/remote-session.ts";
import type { Context } from "../context/context.ts";
import { getSession, requireSandbox, requireSeatRecord } from "./lookup.ts";

const SECRETS_REFRESH_MS = 500;

export interface ExecOptions {
  /** The command's standard input. Defaults to an empty one. */
  stdin?: Readable;
  /** `stdout` and `stderr` default to this process's own. */
  stdout?: Writable;
  stderr?: Writable;
  /** Give the command a terminal of this size. */
  terminal?: { rows: number; columns: number };
  /** Do not redact secrets and resume tokens, for output that must arrive byte for byte. */
  raw?: boolean;
  /** Aborting this signal kills the command. */
  signal?: AbortSignal;
}

/** Runs a command in the session's sandbox, with its environment but none of its secrets. Returns the exit code. */
export async function exec(
  context: Context,
  name: string,
  argv: readonly string[],
  options: ExecOptions = {},
): Promise<number> {
  if (argv.length === 0) throw new HoldfastError("usage", `Name a command: holdfast exec ${name} -- ls`);
  const link = await context.link();
  const session = await getSession(link, await context.fleet(), name);
  requireSeatRecord(session);
  requireSandbox(context.home, session);
  requireLocalSession(session, `exec ${name} -- …`);
  const { stdout = process.stdout, stderr = process.stderr, terminal, raw, ...rest } = options;
  const command = terminal ? wrapInTerminal(argv, terminal, context.env.TERM ?? "xterm") : argv;
  const loaded = await loadSession(link.host, session.sandbox);
  await refreshSourceMirror(loaded);
  if (raw) return execInSandbox(loaded.sandbox, command, { ...rest, stdout, stderr });

  const { result, redacted } = await withScrubbedOutput(link.host, session, { stdout, stderr }, (output) =>
    execInSandbox(loaded.sandbox, command, { ...rest, ...output }),
  );
  // Without this warning, an archive that was piped to a file would be corrupted silently.
  if (redacted && !terminal) {
    context.onWarning?.("A secret or resume token in the output was redacted. For the exact bytes, use: exec --raw");
  }
  return result;
}

function wrapInTerminal(
  argv: readonly string[],
  { rows, columns }: { rows: number; columns: number },
  term: string,
): string[] {
  const line = `stty rows ${rows} cols ${columns}; exec ${argv.map(shellQuote).join(" ")}`;
  return ["env", `TERM=${term}`, "SHELL=/bin/sh", "script", "--quiet", "--return", "--command", line, "/dev/null"];
}

interface Output {
  stdout: Writable;
  stderr: Writable;
}

/** Calls `work` with streams that redact the session's secrets and tokens, and forward the rest to `output`. */
async function withScrubbedOutput<T>(
  host: Host,
  { sessionId, job }: Pick<SessionView, "sessionId" | "job">,
  output: Output,
  work: (output: Output) => Promise<T>,
): Promise<{ result: T; redacted: boolean }> {
  // The app may have reported a token while no worker was running to record it.
  if (job) await reportJob(host, sessionId, job);
  let known = await loadSensitiveValues(host, sessionId);
  let readAt = Date.now();
  async function currentValues(): Promise<string[]> {
    if (Date.now() - readAt < SECRETS_REFRESH_MS) return known;
    // Keep the values read earlier: a session that is being removed deletes its list of them.
    const current = await loadSensitiveValues(host, sessionId);
    known = [...new Set([...known, ...current])];
    readAt = Date.now();
    return known;
  }

  let redacted = false;
  function scrubInto(target: Writable): Writable {
    const stream = createScrubbingStream(currentValues, () => {
      redacted = true;
    });
    // If the reader closes early, as `head` does, discard the remaining output so that the command does not block.
    stream.on("error", () => {}).pipe(target, { end: false });
    const drain = (): void => void stream.resume();
    target.once("close", drain).once("error", drain);
    return stream.once("close", () => target.off("close", drain).off("error", drain));
  }
  const scrubbed = { stdout: scrubInto(output.stdout), stderr: scrubInto(output.stderr) };
  const result = await work(scrubbed).finally(() =>
    Promise.all(Object.values(scrubbed).map((stream) => finished(stream.end()))),
  );
  return { result, redacted };
}
