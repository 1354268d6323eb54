// What a scan carries from run to run about one repository is stored under its scope: the fleet, the scan and the
// repository's key. A gate sees a private copy of those records.

import type { RepoRef, ScanConfig } from "../../workflows/contract/index.ts";
import type { RepoScope } from "../findings/index.ts";
import { inspectRecord, locateKey, putRecord, type Store, storeKeys } from "../store/index.ts";

export const repoScopeOf = (config: ScanConfig, { key }: { key: string }): RepoScope => ({
  fleet: config.fleet,
  scan: config.name,
  key,
});

/**
 * Returns the store as a run sees it. A gate starts with no findings and keeps its own under its run. So the usual rule
 * for "new" compares the gate's ref with its base, and the gate changes nothing that another run reads. A fix run
 * reads the scan's findings, but has markers of its own for what is parked or over budget.
 */
export function storeOfRun(store: Store, { runId, gate, fix }: Pick<RepoRef, "runId" | "gate" | "fix">): Store {
  if (!gate && !fix) return store;
  const moved = (key: string): string => (gate ? storeKeys.inGate(runId, key) : storeKeys.inFixRun(key));
  return {
    locate: (key) => locateKey(store, moved(key)),
    get: (key) => store.get(moved(key)),
    put: (key, data) => store.put(moved(key), data),
    create: (key, data) => store.create(moved(key), data),
    list: (prefix) => store.list(moved(prefix)),
    remove: (key) => store.remove(moved(key)),
  };
}

const parkedKey = ({ fleet, scan, key }: RepoScope): string => storeKeys.parked(fleet, scan, key);

/**
 * A parked repository has a session that waits for a person. The marker tells later runs why its workflow id is taken.
 */
export function setParked(store: Store, scope: RepoScope, parked: boolean): Promise<void> {
  return parked ? putRecord(store, parkedKey(scope), {}) : store.remove(parkedKey(scope));
}

/** The answer holds only while the repository's workflow id is taken, since a terminated session leaves its marker. */
export async function isParked(store: Store, scope: RepoScope): Promise<boolean> {
  return (await inspectRecord(store, parkedKey(scope))) !== undefined;
}
