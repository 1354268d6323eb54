import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync } from "node:fs";
import { join } from "node:path";
import { type EngineRole, engineFile, recordedProcess, withLog } from "../../activities/host/engine-files.ts";
import { endProcess, livingProcess } from "../../activities/host/engine-process.ts";
import type { Home } from "../../activities/host/home.ts";
import { tryLock, withLock } from "../../activities/host/lock.ts";
import { openHost } from "../../activities/host/open-host.ts";
import { packageFile } from "../../activities/host/package-file.ts";
import { type EnsureOptions, ensureProgram } from "../../activities/host/programs/ensure-program.ts";
import { chooseServer } from "../../activities/host/server.ts";
import { waitUntil } from "../../activities/host/wait-until.ts";
import { isProxyInUse } from "../../activities/network/proxy-use.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { engineEnvironment } from "./environment.ts";
import { engineFailure } from "./failure.ts";
import { outdated, retireOutdatedSupervisor } from "./upgrade.ts";

const LIMIT_S = 60;
const MOST_STARTS = 4;

export interface EngineStatus {
  /** All three processes live, and the server has answered. */
  running: boolean;
  address: string | null;
  supervisorPid: number | null;
  serverPid: number | null;
  workerPid: number | null;
}

export function engineStatus(home: Home): EngineStatus {
  const supervisor = livingProcess(home, "supervisor");
  const server = livingProcess(home, "server");
  const worker = livingProcess(home, "worker");
  return {
    running: Boolean(supervisor && server?.ready && worker?.address === server.address),
    address: server?.address ?? null,
    supervisorPid: supervisor?.pid ?? null,
    serverPid: server?.pid ?? null,
    workerPid: worker?.pid ?? null,
  };
}

/** Starts what is missing of the engine, or outdated. Returns once the server answers and the worker's process exists. */
export async function startEngine(home: Home, options: EnsureOptions = {}): Promise<EngineStatus> {
  const { env = process.env, onProgress } = options;
  // Opened even for a running engine, which a caller with another server or key must not take for its own.
  if ((await chooseServer(home, {}, env)).kind === "external") {
    throw new HoldfastError("usage", "TEMPORAL_ADDRESS names a server, so no engine was started. Unset it to run one.");
  }
  await openHost({ home: home.root }, env);
  const status = engineStatus(home);
  const isOutdated = Boolean(outdated(home, "supervisor") ?? outdated(home, "worker"));
  if (status.running && !isOutdated) return status;

  await ensureProgram("temporal", { env, onProgress });
  const isOurs = await withLock(controlLock(home), async () => {
    await retireOutdatedSupervisor(home);
    const isMissing = !livingProcess(home, "supervisor");
    if (isMissing) {
      onProgress?.(isOutdated ? "Upgrading the engine; sessions go on" : "Starting the engine");
      await startSupervisor(home, env);
    }
    await endProcess(outdated(home, "worker"));
    return isMissing;
  });
  try {
    return await untilRunning(home);
  } catch (error) {
    if (isOurs && status.serverPid === null) await stopEngine(home);
    throw error;
  }
}

/** Ends the supervisor, the worker and the server, and waits until they are gone. Sandboxes go on, and so does their proxy. */
export async function stopEngine(home: Home): Promise<void> {
  if (!existsSync(home.engine)) return;
  await withLock(controlLock(home), async () => {
    // The supervisor goes first, or it would restart the others.
    for (const role of ["supervisor", "worker", "server", "proxy"] as const) {
      if (role === "proxy" && isProxyInUse(home)) return;
      const ended = await waitUntil(async () => {
        await endProcess(recordedProcess(home, role));
        return isUnlocked(home, role);
      }, LIMIT_S * 1000);
      if (!ended) {
        const lock = engineFile(home, role, "lock");
        throw new HoldfastError(
          "engine-failed",
          `The engine's ${role} did not end. To find it, run: fuser -v '${lock}'`,
        );
      }
    }
  });
}

/** Waits until the worker of an engine that was started takes work. */
export async function awaitWorker(home: Home): Promise<EngineStatus> {
  const working = await waitUntil(
    () => {
      const status = engineStatus(home);
      if (status.supervisorPid === null) throw engineFailure(home, "The engine was stopped while it started.");
      return status.running && livingProcess(home, "worker")?.ready && status;
    },
    LIMIT_S * 1000,
    25,
  );
  if (!working) throw engineFailure(home, `The engine's worker did not start within ${LIMIT_S} s.`);
  return working;
}

/** Makes starts and stops take turns. */
const controlLock = (home: Home): string => join(home.engine, "control.lock");

async function isUnlocked(home: Home, role: EngineRole): Promise<boolean> {
  const fd = await tryLock(engineFile(home, role, "lock"));
  if (fd !== undefined) closeSync(fd);
  return fd !== undefined;
}

async function startSupervisor(home: Home, env: NodeJS.ProcessEnv): Promise<void> {
  const argv = [packageFile("dist/supervisor.js"), "--home", home.root];
  const started = await waitUntil(async () => {
    const child = withLog(home, "supervisor", (log) =>
      spawn(process.execPath, argv, {
        cwd: "/",
        env: engineEnvironment(env),
        detached: true,
        stdio: ["ignore", log, log],
      }),
    );
    await once(child, "spawn");
    child.unref();
    const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
    await waitUntil(() => hasEnded() || livingProcess(home, "supervisor"), LIMIT_S * 1000, 20);
    if (child.exitCode) throw engineFailure(home, "The engine's supervisor could not start.");
    // One that found the lock taken, as by a supervisor that is still dying, has exited 0.
    return livingProcess(home, "supervisor");
  }, LIMIT_S * 1000);
  if (!started) throw engineFailure(home, `The engine's supervisor did not start within ${LIMIT_S} s.`);
}

async function untilRunning(home: Home): Promise<EngineStatus> {
  const serverPids = new Set<number | undefined>();
  const running = await waitUntil(
    () => {
      const status = engineStatus(home);
      if (status.running) return status;
      if (status.supervisorPid === null) throw engineFailure(home, "The engine was stopped while it started.");
      serverPids.add(recordedProcess(home, "server")?.pid);
      // The first entry is from before this start.
      if (serverPids.size > MOST_STARTS + 1)
        throw engineFailure(home, "The Temporal server keeps ending as it starts.");
      return undefined;
    },
    LIMIT_S * 1000,
    25,
  );
  if (!running) throw engineFailure(home, `The engine did not start within ${LIMIT_S} s.`);
  return running;
}
