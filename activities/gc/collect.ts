// Garbage collection has three steps: take an inventory, find the garbage of each kind, and remove it. A dry run omits
// the last step.

import type { Client } from "@temporalio/client";
import { type ConfigRef, parseConfigRef, seatWorkflowId } from "../../workflows/contract/index.ts";
import { hasClone } from "../clones/index.ts";
import { describeOpenWorkflow, readMember } from "../home/index.ts";
import { DAY_MS } from "../platform/index.ts";
import type { ScheduledScan } from "../scans/index.ts";
import { getRecord, type Host, hasSeatRecord, loadConfig, putRecord, storeKeys } from "../store/index.ts";
import { type Garbage, type InventoryRun, takeInventory } from "./inventory.ts";
import { findOldTombstones, findOrphanedSpending, findOrphans, type Orphans } from "./orphans.ts";
import {
  classifyRuns,
  findRunGarbage,
  findRunsWithUnpublishedPatch,
  findScanGarbage,
  findUnusedMirrors,
  RETENTION_MS,
} from "./retention.ts";

const MIN_COLLECT_INTERVAL_MS = 3_600_000;

export interface CollectOptions {
  /** Runs that ended longer ago than this are old. Defaults to 14 days. */
  olderThanMs?: number;
  /** Reports what would be removed, and removes nothing. */
  dryRun?: boolean;
}

/** What was removed, or would be in a dry run. */
export interface Collected {
  /** The ids of the runs. The logs and events of their sessions are removed with them. */
  runs: string[];
  /** The session ids of the sandboxes whose workflow is gone. */
  sandboxes: string[];
  /** The seats whose workflow is gone. They are left for `up` or `rm`. */
  lostSeats: Orphans["lostSeats"];
  /** The folders of orphaned sandboxes that may hold a conversation or work. Only a person deletes them. */
  keptSandboxes: string[];
  /** The private clones in `keptSandboxes`. */
  keptClones: string[];
  mirrors: number;
  configurations: number;
  tombstones: number;
}

/**
 * Frees what no fleet of the home needs. Findings are removed only for the scan to `forget`, and suppressions never.
 * Without `seats`, the sandboxes of seats are not examined.
 */
export async function collectGarbage(
  host: Host,
  client: Client,
  options: CollectOptions & { now: number; seats: boolean; forget?: ScheduledScan },
): Promise<Collected> {
  const { olderThanMs = RETENTION_MS, dryRun = false, now } = options;
  const inventory = await takeInventory(host, client);
  const { runs, sessions, schedules } = inventory;
  const retention = classifyRuns(runs, now - olderThanMs);
  const listExpired = (): InventoryRun[] => runs.filter((run) => retention.get(run) === "expired");
  for (const run of await findRunsWithUnpublishedPatch(host.store, listExpired())) retention.set(run, "unpublished");
  const forgotten = options.forget && (await findScanGarbage(host.store, inventory, options.forget));
  for (const run of forgotten?.runs ?? []) retention.set(run, "expired");
  const isScheduled = (run: InventoryRun): boolean =>
    schedules.some(({ fleet, scan }) => fleet === run.fleet && scan === run.scan);
  const current = runs.filter(
    (run) => retention.get(run) === "recent" || (retention.get(run) === "last" && isScheduled(run)),
  );
  const refsInUse = [
    ...sessions.flatMap(({ config, sandbox }) => [config, sandbox.config, sandbox.pinned]),
    ...[...runs.filter(({ live }) => live), ...schedules].map(({ config }) => config),
  ];
  const configsInUse = new Set(refsInUse.map((ref) => ref && parseConfigRef(ref).stored));

  const orphans = await findOrphans(host, client, inventory, options);
  const garbage = {
    sandboxes: orphans.garbage,
    runs: await findRunGarbage(host.store, listExpired()),
    // Findings are removed after their runs, since a run that outlived its findings would report them as missing.
    findings: forgotten?.findings ?? [],
    mirrors: await findUnusedMirrors(host, current),
    configurations: await findUnusedConfigs(host, client, configsInUse, { now, dryRun }),
    spending: options.seats ? await findOrphanedSpending(host, client, inventory, orphans, now) : [],
    tombstones: findOldTombstones(host.home, inventory, now),
  };
  if (!dryRun) for (const item of Object.values(garbage).flat()) await item.remove();
  return {
    runs: garbage.runs.map(({ name }) => name),
    sandboxes: garbage.sandboxes.map(({ name }) => name),
    lostSeats: orphans.lostSeats,
    keptSandboxes: orphans.kept.map(({ sandbox }) => sandbox),
    keptClones: orphans.kept.filter(hasClone).map(({ workspace }) => workspace),
    mirrors: garbage.mirrors.length,
    configurations: garbage.configurations.length,
    tombstones: garbage.tombstones.length,
  };
}

/**
 * The automatic collection at the end of a run, at most once an hour. Seats' sandboxes are left for a person's `gc`.
 */
export async function collectGarbageIfDue(host: Host, client: Client, now = Date.now()): Promise<void> {
  // The hosts of a cluster share the store, but each has mirrors and sandboxes of its own, and so its own timestamp.
  const key = storeKeys.lastGc(readMember(host.home)?.queue);
  const last = await getRecord<{ at: number }>(host.store, key);
  if (last && Math.abs(now - last.at) < MIN_COLLECT_INTERVAL_MS) return;
  await putRecord(host.store, key, { at: now });
  await collectGarbage(host, client, { now, seats: false });
}

/**
 * A command saves a configuration before any workflow names it. So a configuration that looks unused is first only
 * marked. Saving it again clears the marker, and it is garbage once the marker is a day old.
 */
async function findUnusedConfigs(
  host: Host,
  client: Client,
  inUse: ReadonlySet<ConfigRef | undefined>,
  { now, dryRun }: { now: number; dryRun: boolean },
): Promise<Garbage[]> {
  const { store } = host;
  const garbage: Garbage[] = [];
  for (const ref of await store.list(storeKeys.config())) {
    const markerKey = storeKeys.unusedConfig(ref);
    const readMarker = () => getRecord<{ since: number }>(store, markerKey);
    const marker = await readMarker();
    if (inUse.has(ref) || (await maySeatNeedConfig(host, client, ref))) {
      if (marker && !dryRun) await store.remove(markerKey);
    } else if (!marker) {
      if (!dryRun) await putRecord(store, markerKey, { since: now });
    } else if (marker.since < now - DAY_MS) {
      const remove = async (): Promise<void> => {
        if (await readMarker()) for (const key of [storeKeys.config(ref), markerKey]) await store.remove(key);
      };
      garbage.push({ name: ref, remove });
    }
  }
  return garbage;
}

/**
 * A seat may hold a configuration that its view does not show, as in a pending command. So every configuration of an
 * existing seat is kept, and so is any configuration that cannot be read.
 */
async function maySeatNeedConfig(host: Host, client: Client, ref: ConfigRef): Promise<boolean> {
  const config = await loadConfig(host, ref).catch(() => undefined);
  if (!config) return true;
  const { kind, fleet, name } = config;
  if (kind !== "seat") return false;
  return (
    (await hasSeatRecord(host.store, fleet, name)) ||
    !!(await describeOpenWorkflow(client, seatWorkflowId(fleet, name)))
  );
}
