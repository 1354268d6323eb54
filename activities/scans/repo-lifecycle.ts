// One repository in one run: check it out, let its session run the job, then judge the report and record the result.
// Temporal may repeat any of these steps, even late, so the first final outcome of a repository always stands.

import {
  type Checkout,
  HoldfastError,
  isAgent,
  isSuccess,
  isUnreachable,
  messageOf,
  type RepoEnding,
  type RepoRef,
  type ScanActivities,
  type ScanConfig,
  type ScanTarget,
} from "../../workflows/contract/index.ts";
import { loadLastScan, NO_FINDINGS, readScanReport, type ScanReport, surveyCheckout } from "../findings/index.ts";
import { withForgeLogin } from "../forges/index.ts";
import { createGit, type Repo } from "../git/index.ts";
import { isDamage, sessionPaths } from "../home/index.ts";
import { currentAbortSignal } from "../platform/index.ts";
import { createScrubber, inspectSensitive } from "../secrets/index.ts";
import { type Host, loadConfig } from "../store/index.ts";
import { removeFromWaitlist } from "./budget.ts";
import { uncommittedFields } from "./checkout/left-out.ts";
import { fillWorkspace, keepSourceCopy, loadWorkspace, type Workspace } from "./checkout/workspace.ts";
import { gateEnvOf, withGateRef, withGateRemarks } from "./gate.ts";
import { keepFindings } from "./keep-findings.ts";
import {
  isSettled,
  loadResult,
  type RepoResult,
  saveResult,
  saveResultIfAbsent,
  unscannedResult,
} from "./repo-results.ts";
import { repoScopeOf, setParked, storeOfRun } from "./repo-scope.ts";
import { checkUnchanged, markCovered, skipEmptyRepo } from "./rescan.ts";
import type { ReadRepoList } from "./run-records.ts";

type FinishedJob = Parameters<ScanActivities["keepFindings"]>[0];

const INCOMPLETE_SETUP = "A setup step failed or had not finished, or an MCP server was left out";
const DISK_FULL = /ENOSPC|EDQUOT|No space left|Disk quota/;

/**
 * Marks the repository as running, and fills its session's workspace. If there is nothing to scan, or the repository
 * cannot be checked out, this records that outcome and returns it instead.
 */
export async function checkOutRepo(
  host: Host,
  readRepoList: ReadRepoList,
  target: ScanTarget,
): Promise<Checkout | RepoEnding> {
  const store = storeOfRun(host.store, target.repo);
  const config = await loadConfig<ScanConfig>(host, target.config);
  const list = await readRepoList(target.repo.runId);
  if (isDamage(list)) return recordResult(host, target, { outcome: "failed", error: list.message });
  let repo = list[target.repo.index];
  if (!repo) throw new HoldfastError("not-found", `Run ${target.repo.runId} has been removed.`);
  const scope = repoScopeOf(config, repo);
  await markStarted(host, config, target.repo);

  repo = await withForgeLogin(host, config, repo);
  let workspace: Workspace;
  try {
    repo = await withGateRef(store, repo, target, config);
    const git = createGit(repo.url, config);
    const last = await loadLastScan(store, scope);
    workspace = await fillWorkspace(host, target.sessionId, repo, config, async (folder) => ({
      survey: await surveyCheckout(folder, git, config, last),
    }));
  } catch (error) {
    if (currentAbortSignal()?.aborted) throw error;
    // Throwing makes Temporal retry until the git server or the disk recovers. A gate fails at once: someone is
    // waiting.
    const isTransient = isUnreachable(error) || DISK_FULL.test(messageOf(error));
    if (isTransient && !target.repo.gate) throw isUnreachable(error) ? error : new Error(messageOf(error));
    return recordResult(host, target, { outcome: "failed", error: messageOf(error) });
  }

  const skipped = await skipIfNothingToScan(host, { target, config, repo }, workspace);
  if (skipped) return recordResult(host, target, skipped);
  if (isAgent(config.program)) await keepSourceCopy(sessionPaths(host.home, target.sessionId));
  const { commit } = workspace;
  const env = { HOLDFAST_REPO: repo.name, HOLDFAST_COMMIT: commit ?? "", ...gateEnvOf(repo, target, commit) };
  return { commit, env };
}

/** Marks the repository as running in its run, and as no longer parked or waiting for budget. */
export async function markStarted(host: Host, config: ScanConfig, repo: RepoRef): Promise<void> {
  const [store, scope] = [storeOfRun(host.store, repo), repoScopeOf(config, repo)];
  await setParked(store, scope, false);
  if (isAgent(config.program) || repo.fix) await removeFromWaitlist(store, scope);
  await saveResultIfAbsent(store, repo, unscannedResult("running"));
}

/** Judges a finished job by its exit code and its report, keeps its findings, and records the repository's result. */
export async function finishRepo(host: Host, readRepoList: ReadRepoList, finished: FinishedJob): Promise<RepoEnding> {
  const { commit, job, exitCode, setupComplete, ...target } = finished;
  const earlier = await loadResult(storeOfRun(host.store, target.repo), target.repo);
  if (earlier && isSettled(earlier)) return { outcome: earlier.outcome, error: earlier.error };

  const config = await loadConfig<ScanConfig>(host, target.config);
  const paths = sessionPaths(host.home, target.sessionId);
  const sensitive = await inspectSensitive(host, target.sessionId);
  if (isDamage(sensitive)) return recordResult(host, target, { outcome: "failed", error: sensitive.message, commit });
  const judged = readScanReport({ paths, job, exitCode, scrub: createScrubber(sensitive) }, config);
  if (judged.outcome === "failed") return recordResult(host, target, { ...judged, commit });

  const coverage = setupComplete ? judged : { ...judged, gap: INCOMPLETE_SETUP };
  const completed = { target, config, commit, coverage };
  const result = await withGateRemarks(host, readRepoList, completed, await keepFindings(host, completed));
  const error = setupComplete ? result.error : `${result.error} See: holdfast events`;
  return recordResult(host, target, { ...result, error });
}

/** Stores a repository's result, unless it has a final one already. Returns the outcome that stands. */
export async function recordResult(
  host: Host,
  target: ScanTarget,
  result: RepoEnding & Partial<RepoResult>,
): Promise<RepoEnding> {
  const { repo, atBase } = target;
  const { outcome } = result;
  // After a gate's base has been scanned, the result is left to the session that scans the gate's ref.
  if (atBase && isSuccess(outcome)) return { outcome, error: null };
  const store = storeOfRun(host.store, repo);
  const earlier = await loadResult(store, repo);
  if (earlier && isSettled(earlier)) return { outcome: earlier.outcome, error: earlier.error };

  const config = await loadConfig<ScanConfig>(host, target.config);
  const awaitsPerson = outcome === "awaiting-decision" || result.pausesRun === true;
  await setParked(store, repoScopeOf(config, repo), awaitsPerson);
  const workspace = repo.fix ? undefined : await loadWorkspace(host.home, target.sessionId);
  const error = atBase && result.error ? `At the base, ${repo.gate?.base}: ${result.error}` : result.error;
  await saveResult(store, repo, {
    commit: earlier?.commit ?? null,
    findings: NO_FINDINGS,
    ...result,
    ...uncommittedFields(result.note, workspace?.uncommitted),
    error,
  });
  return { outcome, error };
}

/** Returns the result of a checkout that needs no job, because it is empty, unchanged or has no file for this scan. */
async function skipIfNothingToScan(
  host: Host,
  { target, config, repo }: { target: ScanTarget; config: ScanConfig; repo: Repo },
  { commit, empty, survey }: Workspace,
): Promise<RepoResult | undefined> {
  const store = storeOfRun(host.store, target.repo);
  if (empty) return skipEmptyRepo(store, config, repo, commit);
  // Another run may have scanned this commit while this session waited for its turn.
  const unchanged = await checkUnchanged(store, config, repo, async () => commit);
  if (unchanged) {
    await markCovered(store, config, unchanged);
    return unchanged.result;
  }
  if (!survey?.lacksFiles) return undefined;
  const coverage: ScanReport = { outcome: "not-applicable", reported: [], note: "No file matches the scan's `files`." };
  return keepFindings(host, { target, config, commit, coverage });
}
