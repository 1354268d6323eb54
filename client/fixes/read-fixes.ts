// Builds each `Fix` from its repository's result in a run, and from the record that the fix keeps beside it.

import { loadFix } from "../../activities/fixes/index.ts";
import { mapConcurrently } from "../../activities/platform/index.ts";
import { listRunIds, loadRepoList, loadRun, type RepoPosition } from "../../activities/scans/index.ts";
import { type FixOutcome, type FixRecord, fixWorkflowId, HoldfastError } from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import { readSession } from "../engine/list-sessions.ts";
import { type AnyRun, type AnyRunRepo, getRun } from "../scans/runs.ts";
import type { Fix, FixRun } from "./fix-types.ts";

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
    error: result.error ?? null,
    note: result.note ?? null,
    waiting: result.waiting ?? null,
    selected: record?.selected ?? [],
    attempts: patch?.attempt ?? 0,
    base: record?.base ?? null,
    commit: patch?.commit ?? null,
    files: patch?.files ?? [],
    verified: patch?.verified ?? null,
    fixed: patch?.verified ? patch.fixed : [],
    cautions: patch?.cautions ?? [],
    usage: result.usage ?? null,
  };
}

/** Returns a run, and throws unless it is a fix run. */
export async function requireFixRun(link: Link, runId: string): Promise<AnyRun> {
  const run = await getRun(link, runId);
  if (run.fix) return run;
  throw new HoldfastError("usage", `Run ${runId} is a scan, and has no fixes. To list them: holdfast fixes`);
}

export async function getFixRun(link: Link, runId: string): Promise<FixRun> {
  const run = await requireFixRun(link, runId);
  return toFixRun(run, await readFixes(link, run));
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

/**
 * Returns a fix for each of the run's repositories. If the run passed one over because an earlier fix of it awaited a
 * decision, that earlier fix is returned as it is now.
 */
export async function readFixes(link: Link, run: AnyRun): Promise<Fix[]> {
  const fixes = await readOwnFixes(link, run);
  if (!fixes.some(({ outcome }) => outcome === "awaiting-decision")) return fixes;
  const passedOver = new Map<string, number>();
  for (const [index, { key }] of (await loadRepoList(link.host, run.runId)).entries()) {
    if (await isPassedOver(link, fixes[index], key)) passedOver.set(key, index);
  }
  for (const runId of (await listRunIds(link.host.store)).filter((other) => other < run.runId).reverse()) {
    if (passedOver.size === 0) break;
    const record = await loadRun(link.host.store, runId);
    if (!record?.fix || record.fleet !== run.fleet || record.scan !== run.scan) continue;
    const earlier = await readOwnFixes(link, await getRun(link, runId));
    for (const [position, { key }] of (await loadRepoList(link.host, runId)).entries()) {
      const [index, fix] = [passedOver.get(key), earlier[position]];
      if (index === undefined || !fix?.base) continue;
      fixes[index] = fix;
      passedOver.delete(key);
    }
  }
  return fixes;
}

/** Whether the result only says that another run's session of the repository awaited a decision. */
export async function isPassedOver(link: Link, fix: Fix | undefined, key: string): Promise<boolean> {
  return fix?.outcome === "awaiting-decision" && fix.base === null && !(await hasSession(link, fix, key));
}

const hasSession = async (link: Link, { id, fleet, scan }: Fix, key: string): Promise<boolean> =>
  (await readSession(link, fixWorkflowId(fleet, scan, key)))?.sessionId === id;

/** Returns what the run itself has recorded of each repository. */
export async function readOwnFixes(link: Link, run: AnyRun): Promise<Fix[]> {
  const fixes: Fix[] = [];
  await mapConcurrently(MAX_CONCURRENT_READS, [...run.repos.entries()], async ([index, result]) => {
    const position = { runId: run.runId, index };
    const hasBegun = result.outcome !== "pending" && result.outcome !== "nothing-to-fix";
    fixes[index] = toFix(
      fixIdOf(position),
      run,
      result,
      hasBegun ? await loadFix(link.host.store, position) : undefined,
    );
  });
  return fixes;
}
