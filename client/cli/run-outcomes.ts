import type { RunRepo, RunSummary } from "../index.ts";

type Counts = NonNullable<RunSummary["outcomes"]>;

export function countOutcomes(repos: readonly RunRepo[]): Counts {
  const counts: Counts = {};
  for (const { outcome } of repos) counts[outcome] = (counts[outcome] ?? 0) + 1;
  return counts;
}

/** As in "12 unchanged, 3 scanned, 1 failed". */
export function inWords(counts: Counts = {}): string {
  return Object.entries(counts)
    .sort(([, a], [, b]) => b - a)
    .map(([outcome, count]) => `${count} ${outcome}`)
    .join(", ");
}
