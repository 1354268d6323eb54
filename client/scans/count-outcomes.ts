import type { RepoResult, RunRecord } from "../../activities/runs/run-records.ts";

export type OutcomeCounts = NonNullable<RunRecord["outcomes"]>;

export function countOutcomes(repos: readonly RepoResult[]): OutcomeCounts {
  const counts: OutcomeCounts = {};
  for (const { outcome } of repos) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}
