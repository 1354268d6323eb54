import type { RunHeader, RunState } from "../../workflows/contract/runs.ts";
import type { RepoEnding, RepoRef, RepoWait } from "../../workflows/contract/scans.ts";
import type { FindingCounts } from "../findings/finding.ts";
import type { Host } from "../host/host.ts";
import { encodeRecord } from "../host/record.ts";
import type { Repo } from "../repos/repo-names.ts";
import { openRecord, sealRecord } from "../store/sealed-records.ts";
import { getRecord, putRecord, type Store } from "../store/store.ts";
import { countOutcomes, type OutcomeCounts } from "./count-outcomes.ts";

// All of a run lies under one prefix. Each repository has a record of its own, so sessions never write the same key.

export interface RunRecord extends RunHeader {
  state: RunState;
  error: string | null;
  endedAt: string | null;
  /** How many repositories had each outcome when it ended. */
  outcomes?: OutcomeCounts;
}

/** A repository that has none is pending. */
export interface RepoResult extends RepoEnding, RepoWait {
  commit: string | null;
  findings: FindingCounts;
  /** What part of the repository was not there to be scanned. */
  note?: string;
}

type Slot = Pick<RepoRef, "runId" | "index">;

const runKey = (runId: string): string => `runs/${runId}/run`;
const listKey = (runId: string): string => `runs/${runId}/repos`;
const resultKey = ({ runId, index }: Slot): string => `runs/${runId}/results/${index}`;

export const listRunIds = (store: Store): Promise<string[]> => store.list("runs");

export const loadRun = (store: Store, runId: string): Promise<RunRecord | undefined> => getRecord(store, runKey(runId));

export const saveRun = (store: Store, run: RunRecord): Promise<void> => putRecord(store, runKey(run.runId), run);

/** Both the client and the workflow call this, in either order, and the later one changes nothing. */
export async function announceRun(store: Store, header: RunHeader): Promise<void> {
  const run: RunRecord = { ...header, state: "running", error: null, endedAt: null };
  await store.create(runKey(run.runId), encodeRecord(run));
}

/** The first list stands, since results refer to it by index. It is sealed, since a URL may hold a token. */
export async function fixRepoList({ store, sealer }: Host, runId: string, repos: readonly Repo[]): Promise<void> {
  await store.create(listKey(runId), sealRecord(sealer, { repos }));
}

export async function loadRepoList({ store, sealer }: Host, runId: string): Promise<Repo[]> {
  const sealed = await store.get(listKey(runId));
  return sealed ? openRecord<{ repos: Repo[] }>(sealer, sealed, `The list of run ${runId}`).repos : [];
}

export const loadResult = (store: Store, slot: Slot): Promise<RepoResult | undefined> =>
  getRecord(store, resultKey(slot));

export const saveResult = (store: Store, slot: Slot, result: RepoResult): Promise<void> =>
  putRecord(store, resultKey(slot), result);

export async function saveFirstResult(store: Store, slot: Slot, result: RepoResult): Promise<void> {
  await store.create(resultKey(slot), encodeRecord(result));
}

export async function indexesWithResults(store: Store, runId: string): Promise<number[]> {
  return (await store.list(`runs/${runId}/results`)).map(Number);
}

export async function loadResults(store: Store, runId: string): Promise<RepoResult[]> {
  const results: RepoResult[] = [];
  for (const index of await indexesWithResults(store, runId)) {
    const result = await loadResult(store, { runId, index });
    if (result) results.push(result);
  }
  return results;
}

/** The counts that were stored at a run's end miss a decision that was made since, or a check that was under way. */
export const mayHaveMoved = ({ outcomes = {} }: RunRecord): boolean =>
  Boolean(outcomes["awaiting-decision"] ?? outcomes.running ?? outcomes.cancelled);

/** The run with its counts as they are now. Only the store is read. */
export async function recounted(store: Store, run: RunRecord): Promise<RunRecord> {
  if (!mayHaveMoved(run)) return run;
  const total = Object.values(run.outcomes ?? {}).reduce((sum, count) => sum + count, 0);
  return { ...run, outcomes: countOutcomes(await loadResults(store, run.runId), total) };
}

/** Whether nothing more will happen to the repository in this run. */
export function isSettled(result: RepoResult | undefined): boolean {
  return result !== undefined && !["pending", "running", "awaiting-decision"].includes(result.outcome);
}
