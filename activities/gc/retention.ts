// Which runs are kept, and what goes with the others: their records, events and logs, and the mirrors that only they
// used.

import { closeSync } from "node:fs";
import { join } from "node:path";
import { HoldfastError, runOfSession, scheduledWorkflowId } from "../../workflows/contract/index.ts";
import { loadFix, loadLatestFix } from "../fixes/index.ts";
import { isDamage } from "../home/index.ts";
import { DAY_MS, listFolderNames, removeTree, tryLock } from "../platform/index.ts";
import { inspectRepoList, loadResult, type ScheduledScan } from "../scans/index.ts";
import {
  carriedOverPrefixes,
  type Host,
  listJournals,
  parseJournalKey,
  putRecord,
  RUN_PARTS,
  type Store,
  storeKeys,
} from "../store/index.ts";
import type { Garbage, Inventory, InventoryRun } from "./inventory.ts";

export const RETENTION_MS = 14 * DAY_MS;
/** The limit for each scan. It bounds a scan that runs every minute, as the age bounds one that runs every night. */
export const MAX_RUNS = 500;

/** A `last` run is old, but it is kept as the latest of its series. So is one that has an `unpublished` patch. */
type Retention = "recent" | "last" | "unpublished" | "expired";

/** Classifies runs, which must be given newest first. A run that ended at or before `cutoff` is old. */
export function classifyRuns(runs: readonly InventoryRun[], cutoff: number): Map<InventoryRun, Retention> {
  const newerRuns = new Map<string, number>();
  const classify = (run: InventoryRun): Retention => {
    const { fleet, scan, gate, live, startedAt, endedAt } = run;
    const series = `${fleet}/${scan}/${kindOfRun(run)}`;
    const rank = newerRuns.get(series) ?? 0;
    newerRuns.set(series, rank + 1);
    if (live || (rank < MAX_RUNS && Date.parse(endedAt ?? startedAt) > cutoff)) return "recent";
    return rank === 0 && !gate ? "last" : "expired";
  };
  return new Map(runs.map((run) => [run, classify(run)]));
}

function kindOfRun({ fleet, scan, workflowId, gate, fix }: InventoryRun): string {
  if (gate) return "gate";
  if (fix) return fix.afterScan ? "fix-after-scan" : "manual-fix";
  return workflowId.startsWith(scheduledWorkflowId(fleet, scan)) ? "scheduled" : "manual";
}

/**
 * Returns those of the runs that hold a repository's latest patch, if that is verified and was neither published nor
 * discarded. Nothing else has a copy of such a patch, and making it again costs money.
 */
export async function findRunsWithUnpublishedPatch(
  store: Store,
  runs: readonly InventoryRun[],
): Promise<InventoryRun[]> {
  const fixRuns = new Map(runs.filter(({ fix }) => fix).map((run) => [run.runId, run]));
  const scans = new Map([...fixRuns.values()].map(({ fleet, scan }) => [`${fleet}/${scan}`, { fleet, scan }]));
  const found = new Set<InventoryRun>();
  for (const { fleet, scan } of scans.values()) {
    for (const key of await store.list(storeKeys.latestFix(fleet, scan))) {
      const latest = await loadLatestFix(store, { fleet, scan, key });
      const run = latest && fixRuns.get(latest.runId);
      if (!run || found.has(run) || !(await loadFix(store, latest))?.patch?.verified) continue;
      const outcome = (await loadResult(store, latest))?.outcome;
      if (outcome !== "published" && outcome !== "discarded") found.add(run);
    }
  }
  return [...found];
}

/** Returns each expired run as garbage, which includes the events and logs of its sessions. */
export async function findRunGarbage(store: Store, expired: readonly InventoryRun[]): Promise<Garbage[]> {
  const journalsByRun = new Map(expired.map(({ runId }) => [runId, [] as string[]]));
  for (const fleet of new Set(expired.map((run) => run.fleet))) {
    for (const journal of await listJournals(store, fleet)) {
      journalsByRun.get(runOfSession(parseJournalKey(journal).sessionId) ?? "")?.push(journal);
    }
  }
  return [...journalsByRun].map(([runId, journals]) => ({
    name: runId,
    remove: () => removeRun(store, runId, journals),
  }));
}

/**
 * Returns what is left of a scan that a person wants forgotten. Only a person can know that a scan is gone for good: it
 * may be missing only from the branch that is checked out. Its suppressions and the records of its pull requests stay,
 * since no run could bring those back.
 */
export async function findScanGarbage(
  store: Store,
  inventory: Inventory,
  { fleet, scan }: ScheduledScan,
): Promise<{ runs: InventoryRun[]; findings: Garbage[] }> {
  const isOfScan = (other: ScheduledScan): boolean => other.fleet === fleet && other.scan === scan;
  const runs = inventory.runs.filter(isOfScan);
  const inUseError = (cause: string, hint: string): HoldfastError =>
    new HoldfastError("usage", `${scan} ${cause}, so nothing was removed. ${hint}`);
  if (runs.length === 0 && !(await store.list(storeKeys.findings(fleet))).includes(scan)) {
    throw new HoldfastError("not-found", `${fleet} keeps nothing of a scan named ${scan}, so nothing was removed.`);
  }
  if (inventory.schedules.some(isOfScan)) throw inUseError("still has a schedule", "To delete that: holdfast up");
  if (runs.some(({ live }) => live)) throw inUseError("has a run or a session that has not ended", "See: holdfast ps");
  const prefixes = [...carriedOverPrefixes(fleet, scan), storeKeys.rule(fleet, scan)];
  return { runs, findings: prefixes.map((name) => ({ name, remove: () => store.remove(name) })) };
}

/**
 * Returns the mirrors of the repositories that none of these runs lists. A later run that needs one fetches it again.
 */
export async function findUnusedMirrors(host: Host, runs: readonly InventoryRun[]): Promise<Garbage[]> {
  const unused = new Set(listFolderNames(host.home.mirrors).filter((name) => !name.endsWith(".lock")));
  for (const { runId } of runs) {
    if (unused.size === 0) break;
    const repos = await inspectRepoList(host, runId);
    // A lost list may have named any of the mirrors.
    if (isDamage(repos)) return [];
    for (const { key } of repos) unused.delete(key);
  }
  return [...unused].map((name) => ({ name, remove: () => removeMirrorUnlessLocked(join(host.home.mirrors, name)) }));
}

async function removeRun(store: Store, runId: string, journals: readonly string[]): Promise<void> {
  // Without this marker, a reader during the removal, or after a crash, would report the run's parts as missing.
  await putRecord(store, storeKeys.runExpired(runId), {});
  const parts = (await store.list(storeKeys.run(runId)))
    .filter((part) => part !== RUN_PARTS.state && part !== RUN_PARTS.expired)
    .map((part) => storeKeys.run(runId, part));
  // The run's own record is removed last, since a later collection finds the rest only through that record.
  for (const key of [...journals.map(storeKeys.log), ...journals, ...parts, storeKeys.run(runId)]) {
    await store.remove(key);
  }
}

/** The lock's file stays. If it were deleted, a process that waits for it would get a lock that no other can see. */
async function removeMirrorUnlessLocked(mirror: string): Promise<void> {
  const lock = await tryLock(`${mirror}.lock`);
  if (lock !== undefined) await removeTree(mirror).finally(() => closeSync(lock));
}
