// What became of each repository in a run. Each result is a record of its own, so two sessions never write the same
// key.

import {
  isSuccess,
  type RepoEnding,
  type RepoOutcome,
  type RepoRef,
  type RepoWait,
} from "../../workflows/contract/index.ts";
import { type FindingCounts, NO_FINDINGS } from "../findings/index.ts";
import { encodeRecord, isDamage } from "../home/index.ts";
import { mapConcurrently } from "../platform/index.ts";
import { getRecord, type Host, inspectRecord, putRecord, type Store, storeKeys } from "../store/index.ts";
import { countOutcomes } from "./count-outcomes.ts";
import { emptyIfOtherKey, listResultIndexes, loadRepoList, type RunRecord, reportMissingPart } from "./run-records.ts";

/** A repository that has no result is pending. */
export interface RepoResult extends RepoEnding, RepoWait {
  commit: string | null;
  findings: FindingCounts;
  /** Says what part of the repository was not scanned. */
  note?: string;
  /** The repository has uncommitted changes, which were not scanned. `note` names them. */
  uncommitted?: true;
  /** The report says that the scanner did not finish. Its findings were kept, and no finding was closed. */
  partial?: true;
  /** The files that the scanner could not analyse, whose findings stay as they were. `note` names them. */
  unanalysed?: string[];
  /** The `since` of the findings that this scan made new, fixed or suppressed. */
  keptAt?: string;
  /** How many findings this scan stopped reporting only because of an ignore comment or the scanner's settings. */
  silenced?: number;
  /** In a gate, how many findings would be new but for the fleet file's `ignore`. */
  ignored?: number;
  /**
   * The scanner's settings files that differ from the last scan's. A gate compares with its base, and adds the fleet
   * file.
   */
  settingsChanged?: string[];
  /** In a fix run, the URL of the repository's open pull request. */
  pullRequest?: string;
  /** In a fix run, the outcome only repeats that of an earlier run, and so is no news. */
  repeated?: true;
}

export interface NamedResult extends RepoResult {
  name: string;
  key: string;
}

/** A repository's position in the list of a run. */
export type RepoPosition = Pick<RepoRef, "runId" | "index">;

const READ_CONCURRENCY = 32;

/** Stands in for a result that is damaged or missing. */
export const LOST_RESULT: RepoResult = {
  outcome: "failed",
  error: "The record of its result is damaged or missing. See: holdfast doctor",
  commit: null,
  findings: NO_FINDINGS,
};

const resultKey = ({ runId, index }: RepoPosition): string => storeKeys.runResult(runId, index);

/** Returns the result of a repository that the run has not scanned. */
export const unscannedResult = (outcome: RepoOutcome): RepoResult => ({
  outcome,
  error: null,
  commit: null,
  findings: NO_FINDINGS,
});

export const saveResult = (store: Store, position: RepoPosition, result: RepoResult): Promise<void> =>
  putRecord(store, resultKey(position), result);

export async function saveResultIfAbsent(store: Store, position: RepoPosition, result: RepoResult): Promise<void> {
  await store.create(resultKey(position), encodeRecord(result));
}

/** Reads a result for the run's own activities. A damaged result counts as absent, so that the next one replaces it. */
export const loadResult = (store: Store, position: RepoPosition): Promise<RepoResult | undefined> =>
  getRecord(store, resultKey(position));

/** Reads a result for display. A damaged result is shown as lost, and so is a missing one if the run `hasFinished`. */
export async function loadResultForDisplay(
  store: Store,
  position: RepoPosition,
  { hasFinished = false } = {},
): Promise<RepoResult | undefined> {
  let result = await inspectRecord<RepoResult>(store, resultKey(position));
  if (hasFinished) result ??= await reportMissingPart(store, position.runId, resultKey(position));
  if (isDamage(result)) return LOST_RESULT;
  // For an unchanged repository, Holdfast 0.1.0 repeated the last scan's count of new findings.
  return result?.outcome === "unchanged" ? { ...result, findings: { ...result.findings, new: 0 } } : result;
}

/** Reads a run's results for display. For a finished run, `total` says how many results there must be. */
export async function loadResults(store: Store, runId: string, total = 0): Promise<RepoResult[]> {
  const results: RepoResult[] = [];
  for (const index of new Set([...(await listResultIndexes(store, runId)), ...Array(total).keys()])) {
    const result = await loadResultForDisplay(store, { runId, index }, { hasFinished: index < total });
    if (result) results.push(result);
  }
  return results;
}

/**
 * Reads the results that a run has so far, in the order of its list. If the list is lost, numbers replace the names.
 */
export async function loadNamedResults(host: Host, run: Pick<RunRecord, "runId" | "state">): Promise<NamedResult[]> {
  const { runId, state } = run;
  const list = await loadRepoList(host, runId).catch(emptyIfOtherKey);
  const hasFinished = state === "finished";
  const indexes = new Set([...(await listResultIndexes(host.store, runId)), ...(hasFinished ? list.keys() : [])]);
  const results: NamedResult[] = [];
  await mapConcurrently(READ_CONCURRENCY, [...indexes], async (index) => {
    const result = await loadResultForDisplay(host.store, { runId, index }, { hasFinished });
    const { name, key } = list[index] ?? { name: `#${index + 1}`, key: "" };
    if (result) results[index] = { ...result, name, key };
  });
  return results.filter(Boolean);
}

/** Returns the run with its outcomes counted from the results as they are now. Only the store is read. */
export async function recountOutcomes(store: Store, run: RunRecord): Promise<RunRecord> {
  if (!mayHaveStaleCounts(run)) return run;
  const results = await loadResults(store, run.runId, run.state === "finished" ? countRunRepos(run) : 0);
  return { ...run, outcomes: countOutcomes(results, countRunRepos(run)) };
}

/** Whether the run saw the repository as it is, so that the result's counts are those of the repository's findings. */
export const isCovered = ({ outcome }: Pick<RepoEnding, "outcome">): boolean =>
  isSuccess(outcome) || outcome === "unchanged";

/** Whether nothing more will happen to the repository in this run. */
export function isSettled(result: Pick<RepoEnding, "outcome"> | undefined): boolean {
  return result !== undefined && !["pending", "running", "awaiting-decision"].includes(result.outcome);
}

/** Returns how many repositories a run had when it ended. */
export const countRunRepos = ({ outcomes = {} }: RunRecord): number =>
  Object.values(outcomes).reduce((sum, count) => sum + count, 0);

/** Whether the counts stored at a run's end may be stale: a decision may have been made since, or a check finished. */
export const mayHaveStaleCounts = ({ outcomes = {} }: RunRecord): boolean =>
  Boolean(outcomes["awaiting-decision"] ?? outcomes.running ?? outcomes.cancelled);
