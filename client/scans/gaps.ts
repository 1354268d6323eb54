import { listRunIds, loadRun, type RunRecord, recounted } from "../../activities/runs/run-records.ts";
import type { Store } from "../../activities/store/store.ts";

const UNSCANNED = ["failed", "awaiting-decision", "running", "over-budget"] as const;

/** A line for each scan whose last run left something unscanned. After such a night, no news is not good news. */
export async function gapsInLastRuns(store: Store, fleet: string, scan?: string): Promise<string[]> {
  const last = new Map<string, RunRecord>();
  for (const runId of await listRunIds(store)) {
    const run = await loadRun(store, runId);
    if (run?.fleet === fleet && run.scan === (scan ?? run.scan) && !run.gate) last.set(run.scan, run);
  }
  if (last.size === 0) return [scan ? `${scan} has not run yet.` : "No scan has run yet."];
  const runs = await Promise.all([...last.values()].map((run) => recounted(store, run)));
  return runs.flatMap((run) => {
    const gap = gapOf(run);
    return gap
      ? [`The last run of ${run.scan} ${gap}, so findings may be missing. See: holdfast runs ${run.runId}`]
      : [];
  });
}

function gapOf({ state, outcomes = {} }: RunRecord): string | undefined {
  if (state !== "finished") return { running: "has not ended", failed: "failed", cancelled: "was cancelled" }[state];
  const count = UNSCANNED.reduce((sum, outcome) => sum + (outcomes[outcome] ?? 0), 0);
  return count > 0 ? `did not scan ${count} ${count === 1 ? "repository" : "repositories"}` : undefined;
}
