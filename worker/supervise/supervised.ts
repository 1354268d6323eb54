import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { replaceFile } from "../../activities/host/atomic-file.ts";
import {
  type EngineProcess,
  type EngineRole,
  engineFile,
  recordedProcess,
  withLog,
} from "../../activities/host/engine-files.ts";
import { endProcess, isAlive } from "../../activities/host/engine-process.ts";
import type { Home } from "../../activities/host/home.ts";
import { tryLock } from "../../activities/host/lock.ts";
import { encodeRecord } from "../../activities/host/record.ts";
import { Backoff } from "./backoff.ts";

export interface Launch extends Pick<EngineProcess, "marks" | "address" | "build"> {
  argv: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  umask?: string;
}

export function log(line: string): void {
  console.log(`${new Date().toISOString()} ${line}`);
}

/** The server, the worker or the proxy. One that an earlier supervisor left running is adopted. */
export class Supervised {
  readonly home: Home;
  /** The latest process, living or not. */
  last: EngineProcess | undefined;
  readonly #role: Exclude<EngineRole, "supervisor">;
  readonly #backoff = new Backoff();
  #child: { ended: boolean } | undefined;

  constructor(home: Home, role: Exclude<EngineRole, "supervisor">) {
    this.home = home;
    this.#role = role;
    this.last = recordedProcess(home, role);
    if (this.living) log(`${role} adopted, pid ${this.last?.pid}`);
  }

  get living(): boolean {
    return this.#child ? !this.#child.ended : this.last !== undefined && isAlive(this.last);
  }

  /** Starts a process unless one lives. `prepare` runs under the role's lock, which the process then inherits. */
  async keep(prepare: () => Promise<Launch>): Promise<void> {
    if (this.living || !this.#backoff.allowsStart(performance.now())) return;
    const lock = await tryLock(engineFile(this.home, this.#role, "lock"));
    if (lock === undefined) return;
    try {
      this.#backoff.started(performance.now());
      await this.#start(await prepare(), lock);
    } finally {
      closeSync(lock);
    }
  }

  async record(next: EngineProcess): Promise<void> {
    // Writing would bring back a home that was just deleted.
    if (!existsSync(this.home.engine)) throw new Error("The home was deleted.");
    await replaceFile(engineFile(this.home, this.#role, "json"), encodeRecord(next));
    this.last = next;
  }

  stop(): Promise<void> {
    return endProcess(this.last);
  }

  // The shell waits for a line before it becomes the program, and gives up when the pipe closes instead. So a
  // supervisor that is killed here leaves no process that is not on record.
  async #start({ argv, marks, address, build, cwd, env, umask }: Launch, lock: number): Promise<void> {
    const gate = `${umask ? `umask ${umask}; ` : ""}read -r _ && exec "$@" </dev/null`;
    const child = withLog(this.home, this.#role, (output) =>
      spawn("/bin/sh", ["-c", gate, "sh", ...argv], {
        cwd,
        env,
        detached: true,
        stdio: ["pipe", output, output, lock],
      }),
    );
    await once(child, "spawn");
    const state = { ended: false };
    this.#child = state;
    child.once("exit", (code, signal) => {
      state.ended = true;
      log(`${this.#role} ended (${signal ?? `exit ${code}`})`);
    });
    child.stdin?.on("error", (error) => log(`${this.#role} ended before it began: ${error.message}`));
    try {
      await this.record({ pid: child.pid as number, marks, address, build });
      child.stdin?.write("\n");
      log(`${this.#role} started, pid ${child.pid}`);
    } finally {
      child.stdin?.end();
    }
  }
}
