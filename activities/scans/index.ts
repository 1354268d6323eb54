// Scans: a run goes through a list of repositories, checks each one out, and keeps its findings and its result.
// Start with run-lifecycle.ts for a run as a whole, and with repo-lifecycle.ts for one repository in it.

export { loadRepoUsage, loadRunUsage, saveUsage } from "./budget.ts";
export {
  fillFolder,
  fillWorkspace,
  keepSourceCopy,
  loadWorkspace,
  sourceCopyPath,
  type Workspace,
} from "./checkout/workspace.ts";
export { countOutcomes, type OutcomeCounts } from "./count-outcomes.ts";
export { buildRepoFindings } from "./keep-findings.ts";
export { listRepos } from "./list-repos.ts";
export { followMoves } from "./moved-repos.ts";
export { checkOutRepo, finishRepo, markStarted, recordResult } from "./repo-lifecycle.ts";
export {
  countRunRepos,
  isCovered,
  isSettled,
  LOST_RESULT,
  loadNamedResults,
  loadResult,
  loadResultForDisplay,
  loadResults,
  mayHaveStaleCounts,
  type NamedResult,
  type RepoPosition,
  type RepoResult,
  recountOutcomes,
  saveResult,
  unscannedResult,
} from "./repo-results.ts";
export { repoScopeOf, storeOfRun } from "./repo-scope.ts";
export { computeScanBasis } from "./rescan.ts";
export { findingsAsOfRun, findMissingFindings, type NewFindings, summarizeNewFindings } from "./run-findings.ts";
export {
  awaitFreeSlot,
  beginRun,
  finishRun,
  openRun,
  recordBrokenSession,
  skipIfOverBudget,
  skipIfParked,
  skipUnchanged,
} from "./run-lifecycle.ts";
export {
  createRepoListCache,
  emptyIfOtherKey,
  inspectRepoList,
  inspectRun,
  isLimitedRun,
  listResultIndexes,
  listRunIds,
  loadRepoList,
  loadRun,
  loadRunIgnoreEntries,
  loadRunsByScan,
  type ReadRepoList,
  type RunRecord,
  recordRunStart,
  saveRun,
} from "./run-records.ts";
export {
  addToScheduleIndex,
  listAllScheduled,
  listScheduled,
  loadSchedule,
  removeFromScheduleIndex,
  type ScheduledScan,
} from "./schedule-index.ts";
