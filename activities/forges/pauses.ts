// Keeps the time until which a forge has asked for no requests, so that it outlives the worker that was told.

import { type HostOrHome, hasStore } from "../approval/index.ts";
import { digest } from "../platform/index.ts";
import { getRecord, putRecord, storeKeys } from "../store/index.ts";
import { createMemoryPauseStore, type PauseStore } from "./throttle.ts";

export function openPauseStore(host: HostOrHome, fleet: string, forgeUrl: string): PauseStore {
  if (!hasStore(host)) return createMemoryPauseStore();
  const key = storeKeys.forgePause(fleet, digest(forgeUrl));
  return {
    load: async () => (await getRecord<{ until: number }>(host.store, key))?.until ?? 0,
    save: (until) => putRecord(host.store, key, { until }),
  };
}
