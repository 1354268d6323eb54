import type { RepoScope } from "../../activities/findings/repo-findings.ts";
import type { Host } from "../../activities/host/host.ts";
import { findMissingFindings } from "../../activities/runs/lost-findings.ts";
import { listRunIds, loadRepoList, loadRun, type RunRecord, recounted } from "../../activities/runs/run-records.ts";
import type { Store } from "../../activities/store/store.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";

const UNSCANNED = ["failed", "awaiting-decision", "running", "over-budget"] as const;

/** The last run of each scan. A gate does not count. */
export async function lastRuns(store: Store, fleet: string, scan?: string): Promise<RunRecord[]> {
  const last = new Map<string, RunRecord>();
  for (const runId of await listRunIds(store)) {
    const run = await loadRun(store, runId);
    if (run?.fleet === fleet && run.scan === (scan ?? run.scan) && !run.gate) last.set(run.scan, run);
  }
  return Promise.all([...last.values()].map((run) => recounted(store, run)));
}

/** A line for each scan whose last run left something unscanned. After such a night, no news is not good news. */
export function gapsIn(runs: readonly RunRecord[], scan?: string): string[] {
  if (runs.length === 0) return [scan ? `${scan} has not run yet.` : "No scan has run yet."];
  return runs.flatMap((run) => {
    const gap = gapOf(run);
    return gap
      ? [`The last run of ${run.scan} ${gap}, so findings may be missing. See: holdfast runs ${run.runId}`]
      : [];
  });
}

/** A line for each repository whose findings are damaged, or are gone since its last run. `only` limits it by name. */
export async function lostFindings(
  host: Host,
  runs: readonly RunRecord[],
  damaged: readonly RepoScope[],
  only?: readonly string[],
): Promise<string[]> {
  const lost = [...damaged];
  for (const run of runs) {
    const keys = await findMissingFindings(host, run).catch(noneIfOtherKey);
    lost.push(...keys.map((key) => ({ fleet: run.fleet, scan: run.scan, key })));
  }
  const lines: string[] = [];
  for (const scan of new Set(lost.map((scope) => scope.scan))) {
    const run = runs.find((each) => each.scan === scan);
    const names = new Map(
      (run ? await loadRepoList(host, run.runId).catch(noneIfOtherKey) : []).map(({ key, name }) => [key, name]),
    );
    for (const { key } of lost.filter((scope) => scope.scan === scan)) {
      const name = names.get(key);
      if (name !== undefined && only && !only.includes(name)) continue;
      lines.push(`The findings of ${scan}/${name ?? key} are lost, and are not shown. Run: holdfast scan ${scan}`);
    }
  }
  return lines.sort();
}

/** A run's list is sealed and findings are not, so those can be read with any key. */
function noneIfOtherKey(error: unknown): never[] {
  if (error instanceof HoldfastError && error.code === "missing-key") return [];
  throw error;
}

function gapOf({ state, outcomes = {} }: RunRecord): string | undefined {
  if (state !== "finished") return { running: "has not ended", failed: "failed", cancelled: "was cancelled" }[state];
  const count = UNSCANNED.reduce((sum, outcome) => sum + (outcomes[outcome] ?? 0), 0);
  return count > 0 ? `did not scan ${count} ${count === 1 ? "repository" : "repositories"}` : undefined;
}
