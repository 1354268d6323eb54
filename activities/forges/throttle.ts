// Decides when the next request to a forge may go: not before its `Retry-After` has passed, and one write at a time.

import { setTimeout as sleep } from "node:timers/promises";
import { Unreachable } from "../../workflows/contract/index.ts";
import { currentAbortSignal, DAY_MS, reportIfSlow } from "../platform/index.ts";

/** GitHub asks for a second between writes. */
const WRITE_GAP_MS = 1000;
/** A longer wait ends the attempt, so that it holds no lock meanwhile. Its retries send nothing until the time. */
const MAX_SLEEP_MS = 60_000;
/** A broken proxy must not be able to stop a fleet for years. */
const MAX_PAUSE_MS = DAY_MS;

export interface Throttle {
  /** Sends nothing for this long. */
  pause(ms: number): Promise<void>;
  /** Waits out a short pause, and throws `Unreachable` during a long one. */
  awaitTurn(): Promise<void>;
  /** Runs `write` once its turn has come, and the gap since the last write has passed. */
  paced<T>(write: () => Promise<T>): Promise<T>;
}

/** Keeps the end of a pause, in milliseconds since 1970, for other workers and for this one after a restart. */
export interface PauseStore {
  load(): Promise<number>;
  save(until: number): Promise<void>;
}

export function createMemoryPauseStore(): PauseStore {
  let kept = 0;
  return {
    load: async () => kept,
    async save(until) {
      kept = until;
    },
  };
}

/** When the next write may go, by the forge's URL. All activities of a worker share this. */
const nextWriteAt = new Map<string, number>();

export function createThrottle(forgeUrl: string, pauses: PauseStore, writeGapMs = WRITE_GAP_MS): Throttle {
  const { host } = new URL(forgeUrl);
  const startGap = (): void => void nextWriteAt.set(forgeUrl, performance.now() + writeGapMs);
  const gapLeftMs = (): number => (nextWriteAt.get(forgeUrl) ?? 0) - performance.now();
  const wait = (cause: string, ms: number): Promise<void> =>
    reportIfSlow(cause, () => sleep(Math.ceil(ms), undefined, { signal: currentAbortSignal() }));

  async function awaitTurn(): Promise<void> {
    for (let until = await pauses.load(); until > Date.now(); until = await pauses.load()) {
      const cause = `${forgeUrl} asks for no more requests until ${new Date(until).toISOString().slice(0, 19)}Z.`;
      if (until - Date.now() > MAX_SLEEP_MS) throw new Unreachable(host, cause);
      await wait(cause, until - Date.now());
    }
  }

  return {
    awaitTurn,

    async pause(ms) {
      const until = Date.now() + Math.min(ms, MAX_PAUSE_MS);
      if (until > (await pauses.load())) await pauses.save(until);
    },

    async paced(write) {
      for (await awaitTurn(); gapLeftMs() > 0; await awaitTurn()) {
        await wait(`It waits for its turn to write to ${forgeUrl}.`, Math.max(gapLeftMs(), 0));
      }
      startGap();
      return write().finally(startGap);
    },
  };
}
