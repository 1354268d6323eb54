import { WorkflowNotFoundError } from "@temporalio/client";
import { NO_FINDINGS } from "../../activities/findings/finding.ts";
import { waitUntil } from "../../activities/host/wait-until.ts";
import {
  indexesWithResults,
  isSettled,
  listRunIds,
  loadRepoList,
  loadResult,
  loadRun,
  type RepoResult,
  type RunRecord,
} from "../../activities/runs/run-records.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { scanWorkflowId } from "../../workflows/contract/names.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";

export interface RunSummary extends Omit<RunRecord, "workflowId"> {
  /** Tokens and cost. A scanner has none. */
  usage: null;
}

export interface RunRepo extends RepoResult {
  name: string;
  usage: null;
}

export interface Run extends RunSummary {
  repos: RunRepo[];
}

const LONGEST_POLL_MS = 300;
const BROKE_OFF = "Its workflow ended without recording a result. Run the scan again.";

export async function runs(context: Context): Promise<RunSummary[]> {
  const fleet = await context.requireFleet();
  return listRuns(await context.link(), fleet);
}

/** The fleet's runs, newest first. */
export async function listRuns(link: Link, fleet: string): Promise<RunSummary[]> {
  const runs: RunSummary[] = [];
  for (const runId of await listRunIds(link.host.store)) {
    const record = await loadRun(link.host.store, runId);
    if (record?.fleet === fleet) runs.push(summaryOf(await confirmed(link, record)));
  }
  return runs.reverse();
}

export function getRun(link: Link, runId: string): Promise<Run> {
  return readRun(link, runId, new Map());
}

/** Waits for a run's end. The run does not depend on the one who waits. */
export async function waitForRun(link: Link, runId: string, onProgress?: (run: Run) => void): Promise<Run> {
  const known = new Map<number, RepoResult>();
  const ended = async (): Promise<Run | undefined> => {
    const run = await readRun(link, runId, known);
    onProgress?.(run);
    return run.state === "running" ? undefined : run;
  };
  return (await waitUntil(ended, Number.POSITIVE_INFINITY, LONGEST_POLL_MS)) as Run;
}

/** `known` keeps results from one call to the next, so that following a long run reads each settled one once. */
async function readRun(link: Link, runId: string, known: Map<number, RepoResult>): Promise<Run> {
  const { store } = link.host;
  const stored = /^[\w-]{1,64}$/.test(runId) ? await loadRun(store, runId) : undefined;
  if (!stored) throw new HoldfastError("not-found", `There is no run ${runId}. To list them: holdfast runs`);
  const record = await confirmed(link, stored);
  for (const index of await indexesWithResults(store, runId)) {
    const result = isSettled(known.get(index)) ? undefined : await loadResult(store, { runId, index });
    if (result) known.set(index, result);
  }
  const repos: RunRepo[] = [];
  for (const [index, { name, key }] of (await loadRepoList(link.host, runId)).entries()) {
    let result = known.get(index) ?? notStarted(record);
    // A session can outlive its run. While the run lives, the run itself records a session that breaks off.
    if (result.outcome === "running" && record.state !== "running") {
      if (!(await isOpen(link, scanWorkflowId(record.fleet, record.scan, key)))) {
        const last = await loadResult(store, { runId, index });
        result = last && isSettled(last) ? last : { ...result, outcome: "failed", error: BROKE_OFF };
      }
    }
    repos.push({ name, ...result, usage: null });
  }
  return { ...summaryOf(record), repos };
}

/** The store says `running` for ever of a workflow that was terminated, so Temporal is asked. */
async function confirmed(link: Link, record: RunRecord): Promise<RunRecord> {
  if (record.state !== "running" || (await isOpen(link, record.workflowId))) return record;
  const last = (await loadRun(link.host.store, record.runId)) ?? record;
  return last.state === "running" ? { ...last, state: "failed", error: BROKE_OFF } : last;
}

function isOpen(link: Link, workflowId: string): Promise<boolean> {
  return link.use(async (client) => {
    try {
      const { status } = await client.workflow.getHandle(workflowId).describe();
      return status.name === "RUNNING" || status.name === "CONTINUED_AS_NEW";
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  });
}

function notStarted({ state }: RunRecord): RepoResult {
  return { outcome: state === "running" ? "pending" : "cancelled", error: null, commit: null, findings: NO_FINDINGS };
}

function summaryOf({ runId, fleet, scan, state, error, startedAt, endedAt }: RunRecord): RunSummary {
  return { runId, fleet, scan, state, error, startedAt, endedAt, usage: null };
}
