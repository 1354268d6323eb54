import type { RepoScope } from "../../activities/findings/index.ts";
import { formatCount } from "../../activities/platform/index.ts";
import {
  emptyIfOtherKey,
  findingsAsOfRun,
  isCovered,
  loadNamedResults,
  loadRepoList,
  loadRun,
  loadRunIgnoreEntries,
  loadRunsByScan,
  storeOfRun,
} from "../../activities/scans/index.ts";
import type { Host } from "../../activities/store/index.ts";
import { HoldfastError } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { createFindingMatcher, type FindingFilters, trackUnmatchedFilters } from "./finding-filters.ts";
import { createFleetSource, resolveFindingsFleet } from "./finding-source.ts";
import { findFleetGaps, findRunGaps, type Gap } from "./gaps.ts";
import { type AnyRunRepo, checkReposWereListed, getStoredRun, type Run } from "./runs.ts";
import {
  type Finding,
  type FindingSource,
  loadStoredRepos,
  type RepoQuery,
  type ReportedRepo,
  type StoredRepo,
  selectRepos,
} from "./stored-findings.ts";

export type { Finding, FindingFilters, ReportedRepo };

export interface FindingsReport {
  /** Each scanned repository in scope, even if none of its findings match the filters. */
  repos: ReportedRepo[];
  gaps: Gap[];
}

type RunWithResults = Pick<Run, "runId" | "fleet" | "scan" | "gate" | "startedAt" | "endedAt"> & {
  repos: readonly Omit<AnyRunRepo, "usage">[];
};

export async function findings(context: Context, filters: FindingFilters = {}): Promise<Finding[]> {
  const { repos, gaps } = await findingsReport(context, filters);
  for (const { message } of gaps) context.onWarning?.(message);
  return repos.flatMap((repo) => repo.findings);
}

/**
 * Returns the matching findings, and the gaps in them. A mistyped name is refused: with no findings it would pass any
 * gate.
 */
export async function findingsReport(context: Context, filters: FindingFilters = {}): Promise<FindingsReport> {
  const unmatched = trackUnmatchedFilters(filters);
  const { repos, gaps } = await (filters.run === undefined
    ? reportOnFleet(context, filters, unmatched.see)
    : reportOnRun(context, filters.run, filters, unmatched.see));
  for (const warning of unmatched.warnings()) context.onWarning?.(warning);
  for (const { kind, message } of gaps) if (kind === "lost") filters.onLost?.(message);
  return { repos: repos.map(({ scope, listed, ...repo }) => repo), gaps };
}

/**
 * Returns the findings of the repositories that the run covered, with the statuses that they had in that run. A gate
 * has its own copy of the findings.
 */
export async function findingsOfRun(
  link: Pick<Link, "host">,
  run: RunWithResults,
  filters: FindingFilters = {},
): Promise<Finding[]> {
  return (await loadRunRepos(link.host, run, filters)).flatMap(({ findings }) => findings);
}

async function reportOnFleet(
  context: Context,
  filters: FindingFilters,
  onFinding: RepoQuery["onFinding"],
): Promise<{ repos: StoredRepo[]; gaps: Gap[] }> {
  const { scan, repos = [] } = filters;
  const wanted = createFindingMatcher(filters);
  const fleet = await resolveFindingsFleet(context);
  const { host } = await context.link();
  const runs = await loadRunsByScan(host.store, fleet);
  const source = createFleetSource(context, host, fleet, runs);
  const damaged: RepoScope[] = [];
  const stored = await loadStoredRepos(source, { scan, wanted, onFinding, onLost: (scope) => damaged.push(scope) });
  if (scan !== undefined && stored.length + damaged.length === 0 && !runs.has(scan)) {
    // The store knows nothing of this scan, so refuse the name unless the fleet file declares it.
    const { getScanConfig } = await import("./declared-scans.ts");
    getScanConfig(await context.loadFleet(), scan);
  }
  const known = new Set(stored.map(({ name }) => name));
  await checkReposWereListed(
    host,
    repos.filter((name) => !known.has(name)),
    (run) => run.fleet === fleet && !run.fix && run.scan === (scan ?? run.scan),
  );
  return { repos: selectRepos(stored, filters.repos), gaps: await findFleetGaps(host, runs, damaged, filters) };
}

/** Reports on one run. The run's record names its fleet, so no fleet file is needed. */
async function reportOnRun(
  context: Context,
  runId: string,
  filters: FindingFilters,
  onFinding: RepoQuery["onFinding"],
): Promise<{ repos: StoredRepo[]; gaps: Gap[] }> {
  const { host } = await context.link();
  const run = await getStoredRun(host.store, runId);
  if (run.fix) {
    const message = `Run ${runId} is a fix run, which records no findings. See: holdfast runs ${runId}`;
    throw new HoldfastError("usage", message);
  }
  if (run.scan !== (filters.scan ?? run.scan)) {
    throw new HoldfastError("usage", `Run ${runId} is one of ${run.scan}, not of ${filters.scan}.`);
  }
  const results = await loadNamedResults(host, run);
  const unknown = filters.repos?.find((name) => !results.some((repo) => repo.name === name));
  if (unknown !== undefined) {
    throw new HoldfastError("not-found", `Run ${runId} has no result for ${unknown}. See: holdfast runs ${runId}`);
  }
  return {
    repos: await loadRunRepos(host, { ...run, repos: results }, filters, { onFinding, onWarning: context.onWarning }),
    gaps: findRunGaps(run, results, filters.repos),
  };
}

/** Loads the repositories that the run covered, each with its matching findings as that run saw them. */
async function loadRunRepos(
  host: Host,
  run: RunWithResults,
  filters: FindingFilters,
  { onFinding, onWarning }: Pick<RepoQuery, "onFinding"> & { onWarning?(warning: string): void } = {},
): Promise<StoredRepo[]> {
  const covered = new Map(run.repos.filter(isCovered).map((repo) => [repo.name, repo]));
  const list = await loadRepoList(host, run.runId).catch(emptyIfOtherKey);
  const names = new Map(list.map(({ key, name }) => [key, name]));
  // Match by key, since a repository may have been renamed since the run. Match by name only if the run's list is lost.
  const nameInRun = ({ key }: RepoScope, name: string): string => (names.size > 0 ? (names.get(key) ?? "") : name);
  const ignore = await loadRunIgnoreEntries(host, await loadRun(host.store, run.runId));
  let fixedLater = 0;
  const source: FindingSource = {
    store: storeOfRun(host.store, run),
    fleet: run.fleet,
    ignoreOf: async () => ignore,
    async statusesOf(kept, scope) {
      const result = covered.get(nameInRun(scope, kept.repo));
      if (!result) return [];
      const seenAt = result.keptAt ?? run.endedAt;
      if (seenAt && (filters.repos?.includes(result.name) ?? true)) {
        fixedLater += kept.findings.filter(({ status, since }) => status === "fixed" && since > seenAt).length;
      }
      return findingsAsOfRun(kept, run, result);
    },
  };
  const kept = await loadStoredRepos(source, {
    scan: run.scan,
    onFinding,
    wanted: createFindingMatcher({ ...filters, repos: undefined }),
  });
  const byName = new Map(kept.map((repo) => [nameInRun(repo.scope, repo.name), repo]));
  const lost = [...covered.values()].find(({ name, outcome }) => outcome !== "empty" && !byName.has(name));
  if (lost) {
    // This happens after `gc`, for example. An empty result would pass any gate, so it is an error.
    const message = `The findings of ${lost.name} in run ${run.runId} are no longer kept. Run the scan again.`;
    throw new HoldfastError("invalid-report", message);
  }
  // A fixed finding records only when it was fixed, so there is no way to tell whether this run saw it.
  if (fixedLater > 0) {
    onWarning?.(
      `This list leaves out ${formatCount(fixedLater, "finding")} that later runs have fixed, and that run ${run.runId} may have seen.`,
    );
  }
  return [...byName]
    .filter(([name]) => covered.has(name) && (filters.repos?.includes(name) ?? true))
    .map(([, repo]) => repo);
}
