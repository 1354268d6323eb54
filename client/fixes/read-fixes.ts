// Builds each `Fix` from its repository's result in a run, and from the record that the fix keeps beside it.

import { loadFix } from "../../activities/fixes/index.ts";
import { mapConcurrently } from "../../activities/platform/index.ts";
import {
  isSettled,
  listRunIds,
  loadRepoList,
  loadRepoUsage,
  loadResult,
  loadResultForDisplay,
  loadRun,
  type RepoPosition,
  type RunRecord,
} from "../../activities/scans/index.ts";
import {
  type FixOutcome,
  type FixRecord,
  fixWorkflowId,
  HoldfastError,
  NO_RESULT_MESSAGE,
} from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import { readSession } from "../engine/list-sessions.ts";
import { type AnyRun, type AnyRunRepo, confirmResult, getRun, getRunRecord } from "../scans/runs.ts";
import type { Fix, FixRun } from "./fix-types.ts";

/** What a run has recorded of one repository. */
export interface Entry {
  fix: Fix;
  key: string;
  /** The run made no fix, because an earlier fix of the repository awaited a decision. */
  isPassedOver: boolean;
  /** The run made no patch, and only repeats the outcome of an earlier run. */
  isRepeat: boolean;
}

type RunOfFix = Pick<AnyRun, "runId" | "fleet" | "scan" | "startedAt">;
type ResultOfFix = Pick<AnyRunRepo, "name" | "outcome"> & Partial<AnyRunRepo>;

const MAX_CONCURRENT_READS = 32;

export const fixIdOf = ({ runId, index }: RepoPosition): string => `${runId}-${index}`;

export function parseFixId(id: string): RepoPosition | undefined {
  const [, runId, index] = /^([0-9a-z]+-[0-9a-f]{6})-(0|[1-9]\d{0,8})$/.exec(id) ?? [];
  return runId === undefined ? undefined : { runId, index: Number(index) };
}

export function toFix(id: string, run: RunOfFix, result: ResultOfFix, record?: FixRecord): Fix {
  const patch = record?.patch;
  return {
    id,
    runId: run.runId,
    fleet: run.fleet,
    scan: run.scan,
    startedAt: run.startedAt,
    name: result.name,
    outcome: result.outcome as FixOutcome,
    pullRequest: result.pullRequest ?? null,
    error:
      result.error === NO_RESULT_MESSAGE
        ? `Its workflow ended without a result. To go on: holdfast fix ${run.scan}`
        : (result.error ?? null),
    note: result.note ?? null,
    waiting: result.waiting ?? null,
    selected: record?.selected ?? [],
    attempts: record?.attempts ?? patch?.attempt ?? 0,
    base: record?.base ?? null,
    commit: patch?.commit ?? null,
    files: patch?.files ?? [],
    verified: patch?.verified ?? null,
    fixed: patch?.verified ? patch.fixed : [],
    cautions: patch?.cautions ?? [],
    usage: result.usage ?? null,
  };
}

export function toFixRun(run: AnyRun, repos: Fix[]): FixRun {
  const { runId, fleet, scan, state, error, startedAt, paused, waiting, usage } = run;
  return {
    runId,
    fleet,
    scan,
    state,
    error,
    startedAt,
    ...(paused && { paused }),
    ...(waiting && { waiting }),
    usage,
    repos,
  };
}

function requireFixRun({ runId, fix }: Pick<RunRecord, "runId" | "fix">): void {
  if (!fix) throw new HoldfastError("usage", `Run ${runId} is a scan, and has no fixes. To list them: holdfast fixes`);
}

export async function getFixRun(link: Link, runId: string): Promise<FixRun> {
  const run = await getRun(link, runId);
  requireFixRun(run);
  return toFixRun(run, await readFixes(link, run));
}

/** Returns a fix for each of the run's repositories. For one that was passed over, that is the earlier fix. */
export async function readFixes(link: Link, run: AnyRun): Promise<Fix[]> {
  return resolvePassedOver(link, run, await readEntries(link, run));
}

/** Returns one fix, without reading the results of the run's other repositories. */
export async function readFix(link: Link, position: RepoPosition): Promise<Fix | undefined> {
  const run = await getRunRecord(link, position.runId);
  requireFixRun(run);
  const repo = (await loadRepoList(link.host, run.runId))[position.index];
  // If the run's list is lost, the whole run still has its results, with numbers for names.
  if (!repo) return (await getFixRun(link, run.runId)).repos[position.index];
  return (await resolvePassedOver(link, run, [await loadEntry(link, run, position.index, repo)]))[0];
}

export async function readEntries(link: Link, run: AnyRun): Promise<Entry[]> {
  const list = await loadRepoList(link.host, run.runId);
  const entries: Entry[] = [];
  await mapConcurrently(MAX_CONCURRENT_READS, [...run.repos.entries()], async ([index, result]) => {
    entries[index] = await toEntry(link, run, index, list[index]?.key ?? "", result);
  });
  return entries;
}

async function loadEntry(
  link: Link,
  run: RunRecord,
  index: number,
  repo: { name: string; key: string },
): Promise<Entry> {
  const [{ store }, { name, key }] = [link.host, repo];
  const position = { runId: run.runId, index };
  const stored = await loadResultForDisplay(store, position, { hasFinished: run.state === "finished" });
  const result = await confirmResult(link, run, { index, key }, stored);
  return toEntry(link, run, index, key, { ...result, name, usage: await loadRepoUsage(store, position) });
}

/** Adds the fix's record to its result, and checks a result that is not settled against the fix's session. */
async function toEntry(link: Link, run: RunOfFix, index: number, key: string, result: AnyRunRepo): Promise<Entry> {
  const { store } = link.host;
  const position = { runId: run.runId, index };
  const id = fixIdOf(position);
  const hasBegun = result.outcome !== "pending" && result.outcome !== "nothing-to-fix";
  const record = hasBegun ? await loadFix(store, position) : undefined;
  const entry = (changes: Partial<AnyRunRepo> = {}, isPassedOver = false): Entry => ({
    fix: toFix(id, run, { ...result, ...changes }, record),
    key,
    isPassedOver,
    isRepeat: Boolean(result.repeated) && !record?.patch,
  });
  if (!hasBegun || isSettled(result) || key === "") return entry();

  const session = await readSession(link, fixWorkflowId(run.fleet, run.scan, key));
  if (session?.sessionId === id) return entry({ waiting: session.wait?.cause ?? result.waiting });
  if (result.outcome !== "awaiting-decision") return entry();
  if (!record) return entry({}, true);
  const last = await loadResult(store, position);
  const error = `Its session is gone, so its decision cannot be answered. To go on: holdfast fix ${run.scan}`;
  return entry(last && isSettled(last) ? last : { outcome: "failed", error });
}

/** Replaces each entry that was passed over with the fix that it waited for, as that fix is now. */
async function resolvePassedOver(link: Link, run: RunOfFix, entries: readonly Entry[]): Promise<Fix[]> {
  const { store } = link.host;
  const unresolved = new Set(entries.filter(({ isPassedOver }) => isPassedOver).map(({ key }) => key));
  const found = new Map<string, Fix>();
  for (const runId of unresolved.size > 0 ? (await listRunIds(store)).reverse() : []) {
    if (unresolved.size === 0) break;
    const stored = runId < run.runId ? await loadRun(store, runId) : undefined;
    if (!stored?.fix || stored.fleet !== run.fleet || stored.scan !== run.scan) continue;
    for (const [index, repo] of (await loadRepoList(link.host, runId)).entries()) {
      if (!unresolved.has(repo.key) || !(await loadFix(store, { runId, index }))) continue;
      found.set(repo.key, (await loadEntry(link, stored, index, repo)).fix);
      unresolved.delete(repo.key);
    }
  }
  return entries.map(({ fix, key }) => found.get(key) ?? fix);
}
