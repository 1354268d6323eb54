// One pass over a scan's list, in the order in which the `run` workflow goes through it: open the run, skip the
// repositories that need or can get no session, wait for the sessions of the others, and summarize the results.

import { availableParallelism } from "node:os";
import type { Client } from "@temporalio/client";
import {
  type ActiveScan,
  AD_HOC_FLEET,
  type FreedSlot,
  type Gate,
  type RepoEnding,
  type RepoRef,
  type RunEnding,
  type RunHeader,
  type RunInput,
  type RunProgress,
  type RunTarget,
  type ScanConfig,
} from "../../workflows/contract/index.ts";
import {
  checkIgnoreRules,
  isInForce,
  listRepoKeys,
  loadUnlistedRepos,
  NO_FINDINGS,
  updateUnlistedRepos,
} from "../findings/index.ts";
import { withForgeLogin } from "../forges/index.ts";
import { createGit, parseGitRedirect, type Repo, resolveCurrentCommit } from "../git/index.ts";
import { describeOpenWorkflow, isDamage } from "../home/index.ts";
import { mapConcurrently, waitUntil } from "../platform/index.ts";
import { appendEvents, type Host, loadConfig, type Store } from "../store/index.ts";
import { addToWaitlist, isBudgetSpent, sortByWaitlist } from "./budget.ts";
import { checkWorkingTrees } from "./checkout/left-out.ts";
import { countOutcomes } from "./count-outcomes.ts";
import { listRepos, selectByName } from "./list-repos.ts";
import { followMoves, recordRedirect } from "./moved-repos.ts";
import {
  isSettled,
  LOST_RESULT,
  loadNamedResults,
  loadResult,
  type NamedResult,
  saveResult,
  saveResultIfAbsent,
  unscannedResult,
} from "./repo-results.ts";
import { isParked, repoScopeOf, storeOfRun } from "./repo-scope.ts";
import { checkUnchanged, markCovered, type Unchanged } from "./rescan.ts";
import {
  emptyIfOtherKey,
  ensureRepoList,
  isLimitedRun,
  loadRepoList,
  loadRun,
  loadRunIgnoreEntries,
  loadRunsByScan,
  type ReadRepoList,
  type RunRecord,
  recordRunStart,
  saveRunHeader,
} from "./run-records.ts";

type RepoOfRun = RunTarget & { repo: RepoRef };

const CHECK_CONCURRENCY = 8;
const CHECK_TIMEOUT_MS = 30_000;
const SLOT_POLL_MS = 500;

/** Records the run and stores its list of repositories. Returns the list's length, and how many to scan at once. */
export async function openRun(
  host: Host,
  run: RunHeader & Pick<RunInput, "only">,
): Promise<Pick<RunProgress, "total" | "window">> {
  const { store } = host;
  const { fleet, scan, runId, only } = run;
  const repos = await beginRun(host, run);
  const config = await loadConfig<ScanConfig>(host, run.config);
  const wasSilent = async (earlier: string) => (await loadRun(store, earlier))?.state === "cancelled";
  await updateUnlistedRepos(storeOfRun(store, run), { fleet, scan }, repos, {
    whole: !only?.length,
    runId,
    wasSilent,
  });
  return { total: repos.length, window: config.concurrency ?? availableParallelism() };
}

/**
 * Records the run, and returns its list of repositories, which does not change from now on. `onListed` is called with
 * all of the scan's repositories, even if the run is limited to some.
 */
export async function beginRun(
  host: Host,
  { only, ...header }: RunHeader & Pick<RunInput, "only">,
  onListed?: (all: Repo[]) => Promise<void>,
): Promise<Repo[]> {
  const { store } = host;
  await recordRunStart(store, header);
  await saveRunHeader(store, { ...header, limited: only?.length ? true : undefined });
  const config = await loadConfig<ScanConfig>(host, header.config);
  return ensureRepoList(host, header.runId, async () => {
    const all = await followMoves(host, config, await listRepos(host, config), {
      isGate: !!(header.gate ?? header.fix),
    });
    await onListed?.(all);
    return sortByWaitlist(header.fix ? storeOfRun(store, header) : store, config, selectByName(all, only));
  });
}

/** Records a result for each unchanged repository of a batch. Returns the others, which need a session. */
export async function skipUnchanged(
  host: Host,
  readRepoList: ReadRepoList,
  batch: RunTarget & { indexes: number[]; gate?: Gate },
): Promise<RepoRef[]> {
  const { store } = host;
  const { runId, indexes, gate } = batch;
  const config = await loadConfig<ScanConfig>(host, batch.config);
  const repos = await readRepoList(runId);
  if (isDamage(repos)) {
    const lost = { ...LOST_RESULT, error: repos.message };
    for (const index of indexes) await saveResultIfAbsent(store, { runId, index }, lost);
    return [];
  }
  const due = new Set<RepoRef>();
  const atLastCommit: (Unchanged & { ref: RepoRef })[] = [];
  await mapConcurrently(CHECK_CONCURRENCY, indexes, async (index) => {
    const repo = repos[index];
    if (!repo) return;
    const ref = { runId, index, name: repo.name, key: repo.key, gate };
    due.add(ref);
    const unchanged = gate ? undefined : await checkWithoutCloning(host, config, repo);
    if (unchanged) atLastCommit.push({ ...unchanged, ref });
  });
  await mapConcurrently(CHECK_CONCURRENCY, await checkWorkingTrees(host, config, atLastCommit), async (unchanged) => {
    await markCovered(store, config, unchanged);
    await saveResult(store, unchanged.ref, unchanged.result);
    due.delete(unchanged.ref);
  });
  return [...due].sort((a, b) => a.index - b.index);
}

/** If another run's session of the repository awaits a decision, records that in this run too and returns true. */
export async function skipIfParked(host: Host, { config, repo }: RepoOfRun): Promise<boolean> {
  const scope = repoScopeOf(await loadConfig<ScanConfig>(host, config), repo);
  if (!(await isParked(storeOfRun(host.store, repo), scope))) return false;
  await saveResult(host.store, repo, unscannedResult("awaiting-decision"));
  return true;
}

/** If the run has spent its budget, puts the repository on the waitlist, records that, and returns true. */
export async function skipIfOverBudget(host: Host, { config: configRef, repo }: RepoOfRun): Promise<boolean> {
  const config = await loadConfig<ScanConfig>(host, configRef);
  const store = storeOfRun(host.store, repo);
  const scope = repoScopeOf(config, repo);
  if (!(await isBudgetSpent(host.store, config, repo.runId)) || (await isParked(store, scope))) return false;
  await addToWaitlist(store, scope);
  await saveResult(host.store, repo, unscannedResult("over-budget"));
  return true;
}

/** Records an outcome for a session whose workflow ended abnormally, unless the session recorded a final one itself. */
export async function recordBrokenSession(store: Store, repo: RepoRef, { outcome, error }: RepoEnding): Promise<void> {
  const result = await loadResult(store, repo);
  if (isSettled(result)) return;
  await saveResult(store, repo, { outcome, error, commit: result?.commit ?? null, findings: NO_FINDINGS });
}

/** Waits until one of these sessions has ended or awaits a decision, and returns which. */
export async function awaitFreeSlot(store: Store, client: Client, sessions: readonly ActiveScan[]): Promise<FreedSlot> {
  async function findFreedSlot(): Promise<FreedSlot | false> {
    for (const { repo, workflowId, execution } of sessions) {
      if (!(await describeOpenWorkflow(client, workflowId, execution))) return { repo, parked: false };
      if (await awaitsDecision(store, repo)) return { repo, parked: true };
    }
    return false;
  }
  return (await waitUntil(findFreedSlot, Number.POSITIVE_INFINITY, SLOT_POLL_MS)) as FreedSlot;
}

/** Writes the run's last event, and returns its final record and its results. The caller saves the record. */
export async function finishRun(
  host: Host,
  run: RunHeader & RunEnding,
): Promise<{ record: RunRecord; results: NamedResult[] }> {
  const { runId, fleet, scan, state } = run;
  const endedAt = new Date().toISOString();
  const { startedAt } = (await loadRun(host.store, runId)) ?? run;
  const list = await loadRepoList(host, runId);
  const results = await loadNamedResults(host, run);
  const outcomes = countOutcomes(results, list.length);
  await appendEvents(host.store, [
    { seq: 1, at: endedAt, sessionId: runId, fleet, name: scan, type: "run:finished", runId, state, ...outcomes },
  ]);
  const partial = results.filter((result) => result.partial).length || undefined;
  const unanalysed = results.filter((result) => result.unanalysed?.length).length || undefined;
  const remarks = run.fix ? {} : await reviewList(host, run, list);
  return { record: { ...run, startedAt, endedAt, outcomes, partial, unanalysed, ...remarks }, results };
}

/** Asks the repository for its commit, and compares that with its last scan. */
async function checkWithoutCloning(host: Host, config: ScanConfig, repo: Repo): Promise<Unchanged | undefined> {
  const { store } = host;
  if (await isParked(store, repoScopeOf(config, repo))) return undefined;
  let stderr = "";
  const onStderr = (text: string): void => {
    stderr = text;
  };
  const askForCommit = async (): Promise<string | undefined> => {
    const source = await withForgeLogin(host, config, repo);
    return resolveCurrentCommit(createGit(source.url, { ...config, timeoutMs: CHECK_TIMEOUT_MS, onStderr }), source);
  };
  // If that fails, the repository gets a session, which tries again and reports the cause.
  const unchanged = await checkUnchanged(store, config, repo, () => askForCommit().catch(() => undefined));
  const movedTo = parseGitRedirect(stderr, repo.url);
  if (movedTo) await recordRedirect(store, config, repo, movedTo);
  return unchanged;
}

async function awaitsDecision(store: Store, repo: RepoRef): Promise<boolean> {
  const result = await loadResult(store, repo);
  if (result) return result.outcome === "awaiting-decision" && !result.pausesRun;
  // The result may be lost. The parked marker then keeps the run from waiting for a person.
  const run = await loadRun(store, repo.runId);
  return !!run && isParked(storeOfRun(store, repo), { fleet: run.fleet, scan: run.scan, key: repo.key });
}

/**
 * Returns the repositories that have left the run's list, and warnings about entries of `ignore` that do not fit it.
 */
async function reviewList(
  host: Host,
  run: RunHeader,
  list: readonly Repo[],
): Promise<Pick<RunRecord, "left" | "warnings">> {
  const { fleet, scan, runId } = run;
  const unlisted = await loadUnlistedRepos(storeOfRun(host.store, run), { fleet, scan });
  const left = unlisted.filter((repo) => repo.runId === runId).map(({ name }) => name);
  if (list.length === 0 || (await isLimitedRun(host.store, runId))) return { left: unlessEmpty(left) };
  const entries = ((await loadRunIgnoreEntries(host, run)) ?? []).filter((entry) => isInForce(entry));
  const names = list.map(({ name }) => name);
  return {
    left: unlessEmpty([...left, ...(await findLeftUnscanned(host, run, list))]),
    warnings: unlessEmpty(checkIgnoreRules(entries, names)),
  };
}

/**
 * Returns the names of the repositories that left the list before they were ever scanned. They have no findings to mark
 * as unlisted, so only the list of the last full run shows that they were there.
 */
async function findLeftUnscanned(host: Host, run: RunHeader, list: readonly Repo[]): Promise<string[]> {
  const { fleet, scan, runId, gate } = run;
  if (gate || fleet === AD_HOC_FLEET) return [];
  for (const earlier of (await loadRunsByScan(host.store, fleet)).get(scan)?.reverse() ?? []) {
    // A cancelled run does not announce the repositories that left, so this run has to.
    if (earlier.runId >= runId || earlier.state === "cancelled") continue;
    if (await isLimitedRun(host.store, earlier.runId)) continue;
    const earlierList = await loadRepoList(host, earlier.runId).catch(emptyIfOtherKey);
    if (earlierList.length === 0) continue;
    const known = new Set([...list.map(({ key }) => key), ...(await listRepoKeys(host.store, { fleet, scan }))]);
    return earlierList.filter(({ key }) => !known.has(key)).map(({ name }) => name);
  }
  return [];
}

const unlessEmpty = (lines: string[]): string[] | undefined => (lines.length > 0 ? lines : undefined);
