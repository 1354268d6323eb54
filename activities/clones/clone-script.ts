// Runs clone.sh, which does all git work on a clone that a sandbox has had. The seat can write the clone's config and
// hooks, so the host's own git must never run there again.

import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import type { SandboxFolders, SessionPaths } from "../home/index.ts";
import { stripControls } from "../platform/index.ts";
import { execInSandbox, installScript, type Sandbox } from "../sandbox/index.ts";

interface ScriptRequest {
  /** Another of the sandbox's scripts to run in the same way. */
  script?: string;
  args: (inside: SandboxFolders) => readonly string[];
  timeoutMs: number;
  /** Called with each chunk of the output. If it returns false, the script is killed. */
  onOutput?(chunk: Buffer): boolean;
  input?: string;
  /** Folders of the host to mount in place of the sandbox's own. */
  folders?: Partial<SandboxFolders>;
}

interface ScriptResult {
  code: number;
  /** Why the script has failed, if it has. */
  cause: string;
  /** A signal from elsewhere has ended the script, so another attempt may succeed. */
  wasKilled: boolean;
}

const MAX_TEXT_BYTES = 32 * 2 ** 20;
/** A shell's exit codes for SIGKILL and SIGTERM. */
const EXIT_KILLED = [137, 143];

/** A shell's exit code for a missing program. A container image need not have git. */
export const EXIT_NOT_FOUND = 127;

/**
 * Runs the script at the top of a seat's clone, in a sandbox of its own with no network, whether or not the seat's boot
 * is alive.
 */
export async function runCloneScript(sandbox: Sandbox, request: ScriptRequest): Promise<ScriptResult> {
  const { paths, backend } = sandbox;
  // The workspace is the clone, even if the fleet file has since given the seat a `dir`.
  const folders = { ...sandbox.spec.folders, workspace: paths.workspace, ...request.folders };
  const spec = { ...sandbox.spec, folders, inPlace: false, mounts: [], network: "none" as const, isInspection: true };
  const inside = backend.foldersInside(spec);
  const { script = "clone.sh" } = request;
  installScript(paths, script);

  const outputLimit = new AbortController();
  const timeout = AbortSignal.timeout(request.timeoutMs);
  let stderrTail = "";
  const code = await execInSandbox(
    { ...sandbox, spec, inside, boot: null },
    ["/bin/sh", join(inside.inbox, script), ...request.args(inside)],
    {
      stdin: Readable.from([request.input ?? ""]),
      stdout: createSink(
        (chunk) => outputLimit.signal.aborted || (request.onOutput?.(chunk) ?? true) || outputLimit.abort(),
      ),
      stderr: createSink((chunk) => (stderrTail = (stderrTail + chunk).slice(-500))),
      signal: AbortSignal.any([timeout, outputLimit.signal]),
    },
  );
  const cause = timeout.aborted
    ? `It did not finish in ${request.timeoutMs / 1000}s.`
    : stripControls(stderrTail).trim();
  const wasKilled = EXIT_KILLED.includes(code) && !timeout.aborted && !outputLimit.signal.aborted;
  return { code, cause: cause || `It ended with exit code ${code}.`, wasKilled };
}

/** Like `runCloneScript`, and also returns the script's output as text. */
export async function readCloneScript(
  sandbox: Sandbox,
  request: Omit<ScriptRequest, "onOutput">,
): Promise<ScriptResult & { output: string }> {
  const chunks: Buffer[] = [];
  let bytesLeft = MAX_TEXT_BYTES;
  function onOutput(chunk: Buffer): boolean {
    chunks.push(chunk);
    bytesLeft -= chunk.length;
    return bytesLeft >= 0;
  }
  const result = await runCloneScript(sandbox, { ...request, onOutput });
  return { ...result, output: Buffer.concat(chunks).toString() };
}

export const installCloneScript = (paths: SessionPaths): void => installScript(paths, "clone.sh");

function createSink(onChunk: (chunk: Buffer) => unknown): Writable {
  return new Writable({
    write(chunk, _encoding, done) {
      onChunk(chunk);
      done();
    },
  });
}
