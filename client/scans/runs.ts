// Reads, follows and cancels runs. A run's record and results come from the store. Temporal is asked only whether a
// workflow that the store calls `running` is still open, and what blocks it.

import { NO_FINDINGS } from "../../activities/findings/index.ts";
import type { Repo } from "../../activities/git/index.ts";
import { describeOpenWorkflow, ignoreWorkflowNotFound, throwIfDamaged } from "../../activities/home/index.ts";
import { mapConcurrently, pollUntil } from "../../activities/platform/index.ts";
import {
  countOutcomes,
  countRunRepos,
  inspectRun,
  isSettled,
  LOST_RESULT,
  listResultIndexes,
  listRunIds,
  loadRepoList,
  loadRepoUsage,
  loadResult,
  loadResultForDisplay,
  loadResults,
  loadRun,
  loadRunUsage,
  mayHaveStaleCounts,
  type RepoResult,
  type RunRecord,
} from "../../activities/scans/index.ts";
import type { Host, Store } from "../../activities/store/index.ts";
import {
  HoldfastError,
  NO_RESULT_MESSAGE,
  type RepoOutcome,
  repoWorkflowId,
  type ScanOutcome,
  sumUsage,
  type Usage,
} from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { NO_WAITS, type RunWaits, readRunWaits } from "./run-waits.ts";

export interface RunSummary extends Omit<RunRecord, "workflowId" | "config"> {
  /** Tokens and cost. Null for a scanner. */
  usage: Usage | null;
  /** True if the run is `running` but waits for a decision about its provider. */
  paused?: boolean;
  /** Why the run itself is blocked. Only `run` and `scan` set this field. */
  waiting?: string;
}

/** `Outcome` is `RepoOutcome` where the run may be a fix run. */
export interface RunRepo<Outcome extends RepoOutcome = ScanOutcome> extends RepoResult {
  name: string;
  outcome: Outcome;
  usage: Usage | null;
}

export interface Run<Outcome extends RepoOutcome = ScanOutcome> extends RunSummary {
  repos: RunRepo<Outcome>[];
}

/** A scan's run or a fix run. */
export type AnyRun = Run<RepoOutcome>;
export type AnyRunRepo = RunRepo<RepoOutcome>;

/** What has been read of a run so far. The list of repositories never changes, and neither does a settled result. */
interface RunCache {
  list: Pick<Repo, "name" | "key">[];
  results: Map<number, Omit<AnyRunRepo, "name">>;
}

const MIN_POLL_INTERVAL_MS = 200;
/** Finding out what blocks a run means listing its sessions, so it is done less often than the poll. */
const WAITS_REFRESH_MS = 2000;
const MAX_CONCURRENT_READS = 32;

export async function runs(context: Context): Promise<RunSummary[]> {
  return listRuns(await context.link(), await context.fleet());
}

/** Lists the runs of one fleet, or of all fleets, newest first. */
export async function listRuns(link: Link, fleet?: string): Promise<RunSummary[]> {
  const runs: RunSummary[] = [];
  for (const runId of await listRunIds(link.host.store)) {
    const record = await loadRun(link.host.store, runId);
    if (record && record.fleet === (fleet ?? record.fleet)) runs.push(await summarizeRun(link, record));
  }
  return runs.reverse();
}

/** Returns the run's current summary. Its repositories are read only if the counts in its record may be out of date. */
export async function summarizeRun(link: Link, stored: RunRecord): Promise<RunSummary> {
  const record = await confirmState(link, stored);
  if (record.state === "running" || (record.outcomes && !mayHaveStaleCounts(record))) {
    const paused = record.state === "running" && isPaused(await loadResults(link.host.store, record.runId));
    return { ...toSummary(record, await loadRunUsage(link.host.store, record.runId)), ...(paused && { paused }) };
  }
  const { repos, ...summary } = await getRun(link, record.runId);
  return summary;
}

export async function getRun(link: Link, runId: string): Promise<AnyRun> {
  const run = await readRun(link, runId, { list: [], results: new Map() });
  return run.state === "running" ? withWaits(run, await readRunWaits(link, await getRunRecord(link, runId))) : run;
}

/** Waits until the run ends or, with `orPause`, pauses. The run continues even if the caller stops waiting. */
export async function waitForRun(
  link: Link,
  runId: string,
  { onProgress, orPause = false }: { onProgress?(run: AnyRun): void; orPause?: boolean } = {},
): Promise<AnyRun> {
  const cache: RunCache = { list: [], results: new Map() };
  let [waits, waitsReadAt] = [NO_WAITS, performance.now()];
  const poll = async (): Promise<AnyRun | undefined> => {
    if (performance.now() - waitsReadAt > WAITS_REFRESH_MS) {
      waits = await readRunWaits(link, await getRunRecord(link, runId));
      waitsReadAt = performance.now();
    }
    const run = withWaits(await readRun(link, runId, cache), waits);
    onProgress?.(run);
    return run.state !== "running" || (orPause && run.paused) ? run : undefined;
  };
  return pollUntil(poll, MIN_POLL_INTERVAL_MS);
}

/** Cancels a run, and returns it once it and its scanners have ended. A run that had already ended is unchanged. */
export async function cancel(link: Link, runId: string, onWait?: (line: string) => void): Promise<AnyRun> {
  const { state, workflowId } = await getRunRecord(link, runId);
  if (state === "running") {
    await link.use((client) => client.workflow.getHandle(workflowId).cancel().catch(ignoreWorkflowNotFound));
  }
  let lastReported: string | undefined;
  return waitForRun(link, runId, {
    onProgress({ scan, waiting }) {
      if (waiting && waiting !== lastReported) onWait?.(`${scan}: ${waiting}`);
      lastReported = waiting;
    },
  });
}

export async function getRunRecord(link: Link, runId: string): Promise<RunRecord> {
  return confirmState(link, await getStoredRun(link.host.store, runId));
}

/** Returns a run's record as it is stored. Throws if there is no such run, or its record is damaged. */
export async function getStoredRun(store: Store, runId: string): Promise<RunRecord> {
  const stored = /^[\w-]{1,64}$/.test(runId) ? throwIfDamaged(await inspectRun(store, runId)) : undefined;
  if (!stored) throw new HoldfastError("not-found", `There is no run ${runId}. To list them: holdfast runs`);
  return stored;
}

/** Throws if one of the repositories was never on the list of any run that `isInScope`. */
export async function checkReposWereListed(
  host: Host,
  repos: readonly string[],
  isInScope: (run: RunRecord) => boolean,
): Promise<void> {
  const unknown = new Set(repos);
  for (const runId of (await listRunIds(host.store)).reverse()) {
    if (unknown.size === 0) return;
    const run = await loadRun(host.store, runId);
    if (!run || !isInScope(run)) continue;
    for (const { name } of await loadRepoList(host, runId)) unknown.delete(name);
  }
  if (unknown.size === 0) return;
  const names = [...unknown].join(" or ");
  throw new HoldfastError("not-found", `No run has had a repository named ${names}. To list the runs: holdfast runs`);
}

/** Reads new results into the cache, and returns the run's repositories. If their list is lost, they are numbered. */
async function refreshCache({ host }: Link, record: RunRecord, cache: RunCache): Promise<RunCache["list"]> {
  const { runId } = record;
  if (cache.list.length === 0) cache.list = await loadRepoList(host, runId);
  const indexes = await listResultIndexes(host.store, runId);
  const length = indexes.reduce((max, index) => Math.max(max, index + 1), countRunRepos(record));
  const list = cache.list.length > 0 ? cache.list : Array.from({ length }, (_, n) => ({ name: `#${n + 1}`, key: "" }));
  const hasFinished = record.state === "finished";
  const unread = (hasFinished ? [...list.keys()] : indexes).filter((index) => {
    const result = cache.results.get(index);
    return !isSettled(result) || result?.error === LOST_RESULT.error;
  });
  await mapConcurrently(MAX_CONCURRENT_READS, unread, async (index) => {
    const result = await loadResultForDisplay(host.store, { runId, index }, { hasFinished });
    if (result) cache.results.set(index, { ...result, usage: await loadRepoUsage(host.store, { runId, index }) });
  });
  return list;
}

async function readRun(link: Link, runId: string, cache: RunCache): Promise<AnyRun> {
  const record = await getRunRecord(link, runId);
  const list = await refreshCache(link, record, cache);
  const repos: AnyRunRepo[] = [];
  for (const [index, { name, key }] of list.entries()) {
    const { usage = null } = cache.results.get(index) ?? {};
    const result = await confirmResult(link, record, { index, key }, cache.results.get(index));
    repos.push({ name, ...result, usage });
  }
  const counted = record.state === "running" ? record : { ...record, outcomes: countOutcomes(repos) };
  const paused = record.state === "running" && isPaused(repos);
  return { ...toSummary(counted, sumUsage(repos.map(({ usage }) => usage))), ...(paused && { paused }), repos };
}

/**
 * A session can outlive its run. A live run records a session that ends without a result; after the run has ended
 * nothing does, so this asks Temporal whether the session is still open.
 */
export async function confirmResult(
  link: Link,
  record: RunRecord,
  { index, key }: { index: number; key: string },
  result: RepoResult = notStartedResult(record),
): Promise<RepoResult> {
  if (result.outcome !== "running" || record.state === "running") return result;
  if (await isOpen(link, repoWorkflowId(record.fleet, record.scan, { ...record, key }))) return result;
  const last = await loadResult(link.host.store, { runId: record.runId, index });
  return last && isSettled(last) ? last : { ...result, outcome: "failed", error: NO_RESULT_MESSAGE };
}

const isPaused = (results: readonly RepoResult[]): boolean =>
  results.some(({ outcome, pausesRun }) => pausesRun && outcome === "awaiting-decision");

/** Checks a `running` record against Temporal, because a terminated workflow never updates the store. */
async function confirmState(link: Link, record: RunRecord): Promise<RunRecord> {
  if (record.state !== "running" || (await isOpen(link, record.workflowId))) return record;
  const last = (await loadRun(link.host.store, record.runId)) ?? record;
  return last.state === "running" ? { ...last, state: "failed", error: NO_RESULT_MESSAGE } : last;
}

async function isOpen(link: Link, workflowId: string): Promise<boolean> {
  return (await link.use((client) => describeOpenWorkflow(client, workflowId))) !== undefined;
}

function notStartedResult({ state }: RunRecord): RepoResult {
  return { outcome: state === "running" ? "pending" : "cancelled", error: null, commit: null, findings: NO_FINDINGS };
}

function toSummary({ workflowId, config, ...summary }: RunRecord, usage: Usage | null): RunSummary {
  return { ...summary, usage };
}

/** Adds the reasons for waiting to a running run and to its unsettled repositories. */
function withWaits(run: AnyRun, { own, repos }: RunWaits): AnyRun {
  if (run.state !== "running" || (own === undefined && repos.size === 0)) return run;
  const withWait = (repo: AnyRunRepo, index: number): AnyRunRepo =>
    repos.has(index) && !isSettled(repo) ? { ...repo, waiting: repos.get(index) } : repo;
  return { ...run, waiting: own, repos: run.repos.map(withWait) };
}
