import { type FindingStatus, isAtLeast, type KeptFinding, type Level } from "../../activities/findings/finding.ts";
import { listScopes, loadFindings } from "../../activities/findings/repo-findings.ts";
import { listRunIds, loadRepoList, loadRun } from "../../activities/runs/run-records.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { scanNamed } from "./scan-named.ts";

export interface Finding extends Omit<KeptFinding, "status"> {
  scan: string;
  repo: string;
  status: FindingStatus;
}

export interface FindingFilters {
  scan?: string;
  repos?: readonly string[];
  /** Without it, `new` and `open`. */
  statuses?: readonly FindingStatus[];
  /** This level and those above it. */
  level?: Level;
}

/** A mistyped name is refused, since it would pass any gate with no findings. */
export async function findings(context: Context, filters: FindingFilters = {}): Promise<Finding[]> {
  const { scan, repos = [] } = filters;
  const fleet = await context.requireFleet();
  const link = await context.link();
  if (scan !== undefined && !(await listScopes(link.host.store, fleet)).some((scope) => scope.scan === scan)) {
    scanNamed(await context.loadFleet(), scan);
  }
  await checkWereListed(link, fleet, scan, repos);
  return listFindings(link, fleet, filters);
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

/** The fleet's findings, by scan, repository and place. Only the store is read, so no engine is needed. */
export async function listFindings(
  { host: { store } }: Pick<Link, "host">,
  fleet: string,
  { scan: onlyScan, repos, statuses = ["new", "open"], level = "note" }: FindingFilters = {},
): Promise<Finding[]> {
  const groups: { title: string; findings: Finding[] }[] = [];
  for (const scope of await listScopes(store, fleet)) {
    const { scan } = scope;
    const kept = onlyScan === undefined || scan === onlyScan ? await loadFindings(store, scope) : undefined;
    if (!kept || (repos && !repos.includes(kept.repo))) continue;
    const findings = kept.findings
      .filter((finding) => statuses.includes(finding.status) && isAtLeast(finding.level, level))
      .map(({ id, ...finding }) => ({ id, scan, repo: kept.repo, ...finding }));
    groups.push({ title: `${scan} ${kept.repo}`, findings });
  }
  return groups.sort((a, b) => a.title.localeCompare(b.title, "en")).flatMap(({ findings }) => findings);
}
