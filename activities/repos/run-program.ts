import { execa } from "execa";
import type { Argv } from "../../workflows/contract/config.ts";

export interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
}

export interface ProgramResult {
  stdout: Buffer;
  /** Why it failed, in its own words where it had any. */
  failure?: string;
}

/** Runs a program of the user's on the host. With no input and no terminal, it cannot wait for a person. */
export async function runUnattended([program = "", ...args]: Argv, options: ProgramOptions): Promise<ProgramResult> {
  const { cwd, env, timeoutMs } = options;
  const child = execa(program, args, {
    cwd,
    env,
    extendEnv: false,
    stdin: "ignore",
    encoding: "buffer",
    detached: true,
    reject: false,
  });
  let timedOut = false;
  // Its helpers, such as ssh, hold the pipes open, so the whole group must end.
  const timer = setTimeout(
    () => {
      timedOut = true;
      killGroup(child.pid);
    },
    Math.min(timeoutMs, 2 ** 31 - 1),
  );
  const result = await child.finally(() => clearTimeout(timer));
  const stdout = Buffer.from(result.stdout ?? []);
  if (timedOut) return { stdout, failure: `it did not finish in ${Math.round(timeoutMs / 1000)}s` };
  if (!result.failed) return { stdout };
  if (result.code) return { stdout, failure: `${program} could not be run (${result.code})` };
  const words = Buffer.from(result.stderr).toString().trim();
  return { stdout, failure: words || `it ended with ${result.signal ?? `exit code ${result.exitCode}`}` };
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It ended by itself meanwhile.
  }
}
