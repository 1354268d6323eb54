// What the store holds of a run as a whole: its state, a copy of its header, and its list of repositories.
// All of a run lies under one prefix, so a reader can tell a part that is lost from a run that is new or being removed.

import { HoldfastError, type RunHeader, type RunState, type ScanConfig } from "../../workflows/contract/index.ts";
import type { Repo } from "../git/index.ts";
import { type Damage, encodeRecord, isDamage, throwIfDamaged, unlessDamaged } from "../home/index.ts";
import {
  getRecord,
  type Host,
  inspectRecord,
  inspectSealed,
  journalKey,
  loadConfig,
  putRecord,
  RUN_PARTS,
  readEvents,
  reportMissingRecord,
  type Store,
  sealRecord,
  storeKeys,
} from "../store/index.ts";
import type { OutcomeCounts } from "./count-outcomes.ts";

export interface RunRecord extends RunHeader {
  state: RunState;
  error: string | null;
  endedAt: string | null;
  /** How many repositories had each outcome when the run ended. */
  outcomes?: OutcomeCounts;
  /** How many repositories had a partial report. */
  partial?: number;
  /** How many repositories had files that the scanner could not analyse. */
  unanalysed?: number;
  /** The repositories that earlier runs listed, and that this run was the first not to list. */
  left?: string[];
  /** Warnings about the entries of `ignore` whose `repo` does not fit the run's list. */
  warnings?: string[];
}

/** The part of a run's record that never changes. A `limited` run scanned only the repositories that a person named. */
type StoredHeader = RunHeader & { limited?: true };

/** Returns a run's list once the run has fixed it. The list is empty if the run has been removed. */
export type ReadRepoList = (runId: string) => Promise<readonly Repo[] | Damage>;

const LIST_CACHE_IDLE_MS = 15 * 60_000;

/** Records a run as running. Both the client and the workflow call this, in either order, and the first call wins. */
export async function recordRunStart(store: Store, header: RunHeader): Promise<void> {
  const run: RunRecord = { ...header, state: "running", error: null, endedAt: null };
  await store.create(storeKeys.runState(run.runId), encodeRecord(run));
}

export async function saveRunHeader(store: Store, header: StoredHeader): Promise<void> {
  await store.create(storeKeys.runHeader(header.runId), encodeRecord(header));
}

export const saveRun = (store: Store, run: RunRecord): Promise<void> =>
  putRecord(store, storeKeys.runState(run.runId), run);

/**
 * Reads a run's record. A damaged or missing record is rebuilt from the header and the journal, if the header is whole.
 */
export async function inspectRun(store: Store, runId: string): Promise<RunRecord | Damage | undefined> {
  const key = storeKeys.runState(runId);
  const run = (await inspectRecord<RunRecord>(store, key)) ?? (await reportMissingPart(store, runId, key));
  const header = isDamage(run) && (await getRecord<RunHeader>(store, storeKeys.runHeader(runId)));
  if (!header) return run;
  const events = await readEvents(store, journalKey({ fleet: header.fleet, name: header.scan, sessionId: runId }));
  const end = events.find(({ type }) => type === "run:finished");
  if (!end) return { ...header, state: "running", error: null, endedAt: null };
  const { seq, at, sessionId, fleet, name, type, runId: _, state, ...outcomes } = end;
  const error = state === "failed" ? "The cause was lost with the run's record." : null;
  return { ...header, state: state as RunState, error, endedAt: at, outcomes };
}

export const loadRun = async (store: Store, runId: string): Promise<RunRecord | undefined> =>
  unlessDamaged(await inspectRun(store, runId));

/** Whether the run scanned only the repositories that a person named. Such a run says nothing about the others. */
export const isLimitedRun = async (store: Store, runId: string): Promise<boolean> =>
  (await getRecord<StoredHeader>(store, storeKeys.runHeader(runId)))?.limited === true;

/** Returns the ids of all stored runs, oldest first. */
export const listRunIds = (store: Store): Promise<string[]> => store.list(storeKeys.run());

/**
 * Returns the runs of each scan of a fleet, oldest first. Gates and fix runs are left out, since they change no stored
 * status.
 */
export async function loadRunsByScan(store: Store, fleet: string): Promise<Map<string, RunRecord[]>> {
  const byScan = new Map<string, RunRecord[]>();
  for (const runId of await listRunIds(store)) {
    const run = await loadRun(store, runId);
    if (run?.fleet === fleet && !run.gate && !run.fix) byScan.set(run.scan, [...(byScan.get(run.scan) ?? []), run]);
  }
  return byScan;
}

/** Returns the `ignore` that a run was started with. If its configuration cannot be read, no finding is ignored. */
export async function loadRunIgnoreEntries(
  host: Host,
  run: Pick<RunHeader, "config"> | undefined,
): Promise<ScanConfig["ignore"]> {
  try {
    return run && (await loadConfig<ScanConfig>(host, run.config)).ignore;
  } catch (error) {
    if (error instanceof HoldfastError) return undefined;
    throw error;
  }
}

/**
 * Returns the run's list of repositories, and first builds and stores it if the run has none. The first stored list
 * wins, since results refer to it by index. A damaged list can be replaced, since no result exists before this returns.
 * The list is sealed, since a URL may hold a token.
 */
export async function ensureRepoList(host: Host, runId: string, buildList: () => Promise<Repo[]>): Promise<Repo[]> {
  const { store, sealer } = host;
  const key = storeKeys.runRepos(runId);
  const earlier = await inspectSealed<{ repos: Repo[] }>(host, key);
  if (earlier && !isDamage(earlier)) return earlier.repos;
  await store[earlier ? "put" : "create"](key, sealRecord(sealer, { repos: await buildList() }));
  return throwIfDamaged(await inspectRepoList(host, runId));
}

/** Reads a run's list, which is empty until the run has stored it. `isFixed` says that the list must exist by now. */
export async function inspectRepoList(host: Host, runId: string, { isFixed = false } = {}): Promise<Repo[] | Damage> {
  const key = storeKeys.runRepos(runId);
  const list = await inspectSealed<{ repos: Repo[] }>(host, key);
  if (list) return isDamage(list) ? list : list.repos;
  const mustExist = isFixed || (await listResultIndexes(host.store, runId)).length > 0;
  return (mustExist && (await reportMissingPart(host.store, runId, key))) || [];
}

/** Like `inspectRepoList`, but a lost list counts as empty. */
export const loadRepoList = async (host: Host, runId: string): Promise<Repo[]> =>
  unlessDamaged(await inspectRepoList(host, runId)) ?? [];

/**
 * Returns a reader for the activities that run once for each repository or batch. If each of them read the list, a run
 * would cost the square of its length. An intact list never changes, so the reader keeps it while the run is at work.
 */
export function createRepoListCache(host: Host): ReadRepoList {
  const cache = new Map<string, { list: Promise<Repo[] | Damage>; expiry: NodeJS.Timeout }>();

  function evict(runId: string): void {
    clearTimeout(cache.get(runId)?.expiry);
    cache.delete(runId);
  }

  return async (runId) => {
    // `gc` or a person may have deleted the list since it was cached.
    if (cache.has(runId) && !(await host.store.list(storeKeys.run(runId))).includes(RUN_PARTS.repos)) evict(runId);
    const entry = cache.get(runId) ?? {
      list: inspectRepoList(host, runId, { isFixed: true }),
      expiry: setTimeout(evict, LIST_CACHE_IDLE_MS, runId).unref(),
    };
    cache.set(runId, entry);
    entry.expiry.refresh();
    // A failed read is not cached: the store may come back, and a person may restore the record.
    const list = await entry.list.catch(() => undefined);
    if (!list || isDamage(list) || list.length === 0) evict(runId);
    return entry.list;
  };
}

/**
 * A `catch` handler for reading a run's list. The list is sealed and findings are not, so another key still reads
 * those.
 */
export function emptyIfOtherKey(error: unknown): never[] {
  if (error instanceof HoldfastError && error.code === "missing-key") return [];
  throw error;
}

/** Returns the positions in the run's list of the repositories that have a result. */
export async function listResultIndexes(store: Store, runId: string): Promise<number[]> {
  return (await store.list(storeKeys.runResult(runId))).map(Number).filter(Number.isInteger);
}

/** Reports a record that the run must have as missing, unless the run has not been opened or is being removed. */
export async function reportMissingPart(store: Store, runId: string, key: string): Promise<Damage | undefined> {
  const parts = await store.list(storeKeys.run(runId));
  const isOpened = [RUN_PARTS.header, RUN_PARTS.repos, RUN_PARTS.results].some((part) => parts.includes(part));
  if (!isOpened || parts.includes(RUN_PARTS.expired)) return undefined;
  // Look again, since the record may have been written after the caller looked.
  return (await store.get(key)) ? undefined : reportMissingRecord(store, key);
}
