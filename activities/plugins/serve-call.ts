// The host's side of `session.exec` and `session.copyOut`, which a plugin's setup callback or tool may call.

import { closeSync, createReadStream, fstatSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { Readable, Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { descriptorPath, isWithin, openUntrusted } from "../platform/index.ts";
import { execInSandbox, type Sandbox } from "../sandbox/index.ts";
import { type Host, storeKeys } from "../store/index.ts";
import type { PluginCall } from "./protocol.ts";
import type { ExecResult } from "./registry.ts";

const MAX_OUTPUT_MIB = 16;
const MAX_COPY_MIB = 256;
const MAX_COPY_BYTES = MAX_COPY_MIB * 1024 * 1024;

/** The parts of a session that a plugin's calls act on. */
interface CallTarget {
  host: Pick<Host, "store">;
  config: { fleet: string };
  sandbox: Sandbox;
}

/** Carries out one call of a plugin. A command that is still running when `signal` aborts is killed. */
export async function servePluginCall(
  session: CallTarget,
  call: PluginCall,
  signal: AbortSignal,
): Promise<ExecResult | string> {
  if (call.do === "copyOut") return copyOut(session, call.from, call.to);
  const [stdout, stderr] = [collectOutput(), collectOutput()];
  const stdin = call.input === undefined ? undefined : Readable.from([String(call.input)]);
  const exitCode = await execInSandbox(session.sandbox, call.argv, {
    stdin,
    stdout: stdout.sink,
    stderr: stderr.sink,
    signal,
  });
  return { exitCode, stdout: stdout.text(), stderr: stderr.text() };
}

function collectOutput(): { sink: Writable; text(): string } {
  const chunks: Buffer[] = [];
  let bytesLeft = MAX_OUTPUT_MIB * 1024 * 1024;
  return {
    sink: new Writable({
      write(chunk: Buffer, _encoding, done) {
        bytesLeft -= chunk.length;
        if (bytesLeft >= 0) chunks.push(chunk);
        done();
      },
    }),
    text() {
      if (bytesLeft < 0) {
        throw new Error(`The command printed more than ${MAX_OUTPUT_MIB} MiB. Write a file, and use copyOut`);
      }
      return Buffer.concat(chunks).toString();
    },
  };
}

/** Copies a sandbox's file to the store, and returns its key there. `from` is a path as the sandbox sees it. */
async function copyOut({ host, config, sandbox }: CallTarget, from: string, to: string): Promise<string> {
  if (to.split("/").some((part) => part === "" || part.startsWith("."))) {
    throw new Error(`copyOut cannot write to "${to}": it takes a relative path with no part that starts with a dot`);
  }
  const path = toHostPath(sandbox, from);
  const fd = openUntrusted(path);
  if (fd === undefined) throw new Error(`copyOut cannot read ${from}: it is absent, a link, or not a plain file`);
  try {
    // Ask the kernel where the open file is. A check of the path before the open would race with the sandbox.
    if (realpathSync.native(descriptorPath(fd)) !== path) throw new Error(`copyOut follows no link, as in ${from}`);
    if (fstatSync(fd).size > MAX_COPY_BYTES) {
      throw new Error(`copyOut takes ${MAX_COPY_MIB} MiB at most, and ${from} has more`);
    }
    const key = storeKeys.copy(config.fleet, to);
    await host.store.put(key, await buffer(createReadStream("", { fd, autoClose: false, end: MAX_COPY_BYTES })));
    return key;
  } finally {
    closeSync(fd);
  }
}

/** Translates a path in the sandbox into the path of the same file on the host. */
function toHostPath({ inside, spec }: Sandbox, from: string): string {
  const path = resolve(
    inside.workspace,
    from.replace(/^~(?=\/)/, () => inside.home),
  );
  const folder = (["out", "home", "workspace"] as const).find((name) => isWithin(path, inside[name]));
  if (!folder) throw new Error(`copyOut cannot read ${from}: it is outside the workspace, the home and HOLDFAST_OUT`);
  return join(realpathSync.native(spec.folders[folder]), relative(inside[folder], path));
}
