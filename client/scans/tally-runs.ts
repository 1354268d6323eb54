import type { FindingCounts } from "../../activities/findings/finding.ts";
import { isSuccess, type RepoOutcome } from "../../workflows/contract/scans.ts";

export interface CountedRepo {
  key: string;
  outcome: RepoOutcome;
  findings: FindingCounts;
}

/** A scan's findings after one run. `open` and `new` add up to all that were neither fixed nor suppressed. */
export interface Tally {
  open: number;
  /** What this run found for the first time. */
  new: number;
  fixed: number;
}

/**
 * One tally for each run, oldest first. A repository that a run failed on or left out keeps its last count, or a bad
 * night would look like progress. One that has `left` the scan counts only until the last run that had it.
 */
export function tallyRuns(runs: readonly (readonly CountedRepo[])[], left: ReadonlySet<string>): Tally[] {
  const lastRunOf = new Map(runs.flatMap((repos, index) => repos.map(({ key }) => [key, index] as const)));
  const totals = new Map<string, number>();
  return runs.map((repos, index) => {
    for (const key of left) if ((lastRunOf.get(key) ?? 0) < index) totals.delete(key);
    const scanned = repos.filter(({ outcome }) => isSuccess(outcome));
    for (const { key, findings } of [...scanned, ...repos.filter(({ outcome }) => outcome === "unchanged")]) {
      totals.set(key, findings.total);
    }
    const added = sum(scanned.map(({ findings }) => findings.new));
    const fixed = sum(scanned.map(({ findings }) => findings.fixed));
    return { open: sum([...totals.values()]) - added, new: added, fixed };
  });
}

const sum = (numbers: readonly number[]): number => numbers.reduce((total, each) => total + each, 0);
