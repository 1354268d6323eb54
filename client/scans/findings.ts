import {
  FINDING_STATUSES,
  type FindingStatus,
  isAtLeast,
  LEVELS,
  type Level,
} from "../../activities/findings/finding.ts";
import type { RepoScope } from "../../activities/findings/repo-findings.ts";
import { listRunIds, loadRepoList, loadRun } from "../../activities/runs/run-records.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { fleetOfFindings } from "./fleet-of-findings.ts";
import { gapsIn, lastRuns, lostFindings } from "./gaps.ts";
import { type Finding, type KeptRepo, keptRepos } from "./kept-findings.ts";
import { scanNamed } from "./scan-named.ts";

export type { Finding };

export interface FindingFilters {
  scan?: string;
  repos?: readonly string[];
  /** Without it, `new` and `open`. */
  statuses?: readonly FindingStatus[];
  /** This level and those above it. */
  level?: Level;
  /** Told, as `onWarning` is, of each repository whose findings are lost until it is scanned again. */
  onLost?(warning: string): void;
}

/** A mistyped name is refused, since it would pass any gate with no findings. */
export async function findings(context: Context, filters: FindingFilters = {}): Promise<Finding[]> {
  const { scan, repos = [], statuses = [], level = "note" } = filters;
  checkChoices("status", statuses, FINDING_STATUSES);
  checkChoices("level", [level], LEVELS);
  const fleet = await fleetOfFindings(context);
  const link = await context.link();
  const damaged: RepoScope[] = [];
  const kept = await matchingRepos(link, fleet, filters, (scope) => damaged.push(scope));
  if (scan !== undefined && kept.length + damaged.length === 0) scanNamed(await context.loadFleet(), scan);
  const known = new Set(kept.map(({ name }) => name));
  await checkWereListed(
    link,
    fleet,
    scan,
    repos.filter((name) => !known.has(name)),
  );
  const runs = await lastRuns(link.host.store, fleet, scan);
  const lost = await lostFindings(link.host, runs, damaged, filters.repos);
  for (const warning of [...gapsIn(runs, scan), ...lost]) context.onWarning?.(warning);
  for (const warning of lost) filters.onLost?.(warning);
  return findingsOf(kept, filters.repos);
}

function checkChoices(what: string, given: readonly string[], choices: readonly string[]): void {
  const wrong = given.find((value) => !choices.includes(value));
  if (wrong !== undefined)
    throw new HoldfastError("usage", `${wrong} is no ${what}. Choose from: ${choices.join(", ")}.`);
}

async function checkWereListed({ host }: Link, fleet: string, scan: string | undefined, repos: readonly string[]) {
  const unknown = new Set(repos);
  for (const runId of (await listRunIds(host.store)).reverse()) {
    if (unknown.size === 0) return;
    const run = await loadRun(host.store, runId);
    if (run?.fleet !== fleet || run.scan !== (scan ?? run.scan)) continue;
    for (const { name } of await loadRepoList(host, runId)) unknown.delete(name);
  }
  if (unknown.size === 0) return;
  const names = [...unknown].join(" or ");
  throw new HoldfastError("not-found", `No run has had a repository named ${names}. To list the runs: holdfast runs`);
}

export function matchingRepos(
  { host }: Pick<Link, "host">,
  fleet: string,
  { scan, statuses = ["new", "open"], level = "note" }: FindingFilters,
  onLost?: (scope: RepoScope) => void,
): Promise<KeptRepo[]> {
  return keptRepos(
    host.store,
    { fleet, scan, onLost },
    (one) => statuses.includes(one.status) && isAtLeast(one.level, level),
  );
}

/** A repository that has left its scan is shown only when asked for, and while no other has taken its name. */
export function findingsOf(repos: readonly KeptRepo[], names: readonly string[] | undefined): Finding[] {
  const listed = repos.filter((repo) => repo.listed);
  if (!names) return listed.flatMap(({ findings }) => findings);
  const titleOf = ({ scope, name }: KeptRepo): string => `${scope.scan}/${name}`;
  const [asked, taken] = [new Set(names), new Set(listed.map(titleOf))];
  return repos
    .filter((repo) => asked.has(repo.name) && (repo.listed || !taken.has(titleOf(repo))))
    .flatMap(({ findings }) => findings);
}
