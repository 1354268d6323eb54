import { replaceFile } from "./atomic-file.ts";
import { type EngineProcess, type EngineRole, engineFile, recordedProcess } from "./engine-files.ts";
import type { Home } from "./home.ts";
import { isProcess, signalProcess } from "./process-identity.ts";
import { encodeRecord } from "./record.ts";
import { waitUntil } from "./wait-until.ts";

// Each of the three survives kill -9, so there is little to gain by waiting longer.
const GRACE_MS = 2000;

export function isAlive({ pid, marks }: EngineProcess): boolean {
  return marks.length > 0 && marks.every((mark) => isProcess(pid, mark));
}

export function livingProcess(home: Home, role: EngineRole): EngineProcess | undefined {
  const recorded = recordedProcess(home, role);
  return recorded && isAlive(recorded) ? recorded : undefined;
}

/** For the worker itself to call. On a full disk it tries until there is room, since `engine start` waits for it. */
export async function noteWorkerReady(home: Home): Promise<void> {
  await waitUntil(() => {
    // Read anew for each try: a write would bring back a home that was deleted to make room.
    const own = recordedProcess(home, "worker");
    if (own?.pid !== process.pid) return true;
    return replaceFile(engineFile(home, "worker", "json"), encodeRecord({ ...own, ready: true })).then(
      () => true,
      () => false,
    );
  });
}

export async function endProcess(target: EngineProcess | undefined): Promise<void> {
  for (const signal of ["SIGTERM", "SIGKILL"] as const) {
    if (!target || !isAlive(target)) return;
    signalProcess(target.pid, target.marks[0] as string, signal);
    await waitUntil(() => !isAlive(target), GRACE_MS, 25);
  }
}
