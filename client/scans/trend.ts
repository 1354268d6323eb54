import { unlistedKeys } from "../../activities/findings/unlisted.ts";
import type { Host } from "../../activities/host/host.ts";
import { listRunIds, loadRepoList, loadResult, loadRun, type RunRecord } from "../../activities/runs/run-records.ts";
import type { Context } from "../context.ts";
import { fleetOfFindings } from "./fleet-of-findings.ts";
import { type CountedRepo, type Tally, tallyRuns } from "./tally-runs.ts";

const RUNS_SHOWN = 30;

export interface Trend {
  scan: string;
  /** Oldest first. */
  runs: (Tally & { runId: string; startedAt: string })[];
}

/** For each host, the runs of its last trend whose results can no longer change. There is a record per repository. */
const settledRuns = new WeakMap<Host, Map<string, CountedRepo[]>>();

export async function trend(context: Context): Promise<Trend[]> {
  const fleet = await fleetOfFindings(context);
  const { host } = await context.link();
  const [known, settled] = [settledRuns.get(host), new Map<string, CountedRepo[]>()];
  const trends: Trend[] = [];
  for (const [scan, runs] of await lastRunsByScan(host, fleet)) {
    const counted: CountedRepo[][] = [];
    for (const { runId } of runs) {
      const repos = known?.get(runId) ?? (await reposOf(host, runId));
      if (!repos.some(({ outcome }) => outcome === "running" || outcome === "awaiting-decision")) {
        settled.set(runId, repos);
      }
      counted.push(repos);
    }
    const tallies = tallyRuns(counted, new Set(await unlistedKeys(host.store, { fleet, scan })));
    const points = runs.map(({ runId, startedAt }, index) => ({ runId, startedAt, ...(tallies[index] as Tally) }));
    trends.push({ scan, runs: points });
  }
  settledRuns.set(host, settled);
  return trends.sort((a, b) => a.scan.localeCompare(b.scan));
}

/** A gate is left out, since it changes no stored status. */
async function lastRunsByScan({ store }: Host, fleet: string): Promise<Map<string, RunRecord[]>> {
  const byScan = new Map<string, RunRecord[]>();
  for (const runId of await listRunIds(store)) {
    const run = await loadRun(store, runId);
    if (run?.fleet !== fleet || run.state === "running" || run.gate) continue;
    byScan.set(run.scan, [...(byScan.get(run.scan) ?? []), run].slice(-RUNS_SHOWN));
  }
  return byScan;
}

async function reposOf(host: Host, runId: string): Promise<CountedRepo[]> {
  const repos: CountedRepo[] = [];
  for (const [index, { key }] of (await loadRepoList(host, runId)).entries()) {
    const result = await loadResult(host.store, { runId, index });
    if (result) repos.push({ key, outcome: result.outcome, findings: result.findings });
  }
  return repos;
}
