// Refuses a repository or a finding that a fix run could do nothing about, before the run is started.

import { listUnlistedKeys } from "../../activities/findings/index.ts";
import { formatNameList, shellQuoteIfNeeded } from "../../activities/platform/index.ts";
import { listRepos } from "../../activities/scans/index.ts";
import type { Host } from "../../activities/store/index.ts";
import type { ScanConfig } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed } from "../context/server.ts";
import { findByPrefixes, type Match, refuse } from "../scans/finding-ids.ts";
import { createCurrentSource } from "../scans/finding-source.ts";
import { checkNamesAreKnown } from "../scans/scan.ts";
import { type FindingSource, loadStoredRepos } from "../scans/stored-findings.ts";
import { describeHowToUnsuppress } from "../scans/suppress.ts";

/**
 * Refuses a name that the scan does not list. Only the run lists a `repos_command` or `orgs`, and reports a list that
 * cannot be read. In those cases a name must be that of a repository that has been scanned.
 */
export async function checkFixableRepos(context: Context, config: ScanConfig, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  const host = await openHostIfUsed(context);
  const isStatic = !config.reposCommand && !config.orgs;
  const known = isStatic ? await listRepos(host, config).catch(() => []) : [];
  if (known.length > 0) return checkNamesAreKnown(config, names, known, "fixed");
  const scanned = "store" in host ? await loadStoredRepos(sourceOf(host, config), { scan: config.name }) : [];
  const listed = scanned.filter((repo) => repo.listed);
  const unknown = names.find((name) => !listed.some((repo) => repo.name === name));
  if (unknown === undefined) return;
  const hint =
    listed.length > 0 ? `It has scanned: ${formatNameList(listed.map(({ name }) => name))}` : scanFirst(config);
  refuse("not-found", `${config.name} has no findings of a repository named ${unknown}`, hint);
}

/** The stored findings, with the scan's `ignore` as the run will apply it. */
const sourceOf = (host: Host, { fleet, name, ignore }: ScanConfig): FindingSource =>
  createCurrentSource(host, fleet, new Map(), async (scan) => (scan === name ? ignore : undefined));

const scanFirst = ({ name }: ScanConfig): string => `First run: holdfast scan ${name}`;

/** Returns the whole ids of the findings. Each must be open, in this scan, and in one of `repos` if any are named. */
export async function resolveFindingIds(
  context: Context,
  config: ScanConfig,
  prefixes: readonly string[],
  repos: readonly string[],
): Promise<string[]> {
  const { fleet, name: scan } = config;
  // An empty list, as from a filter that matched nothing, must not turn into a request to fix everything.
  if (prefixes.length === 0) refuse("usage", "No finding was named", `To list them: holdfast findings ${scan}`);
  const host = await openHostIfUsed(context);
  if (!("store" in host)) refuse("not-found", `${scan} has no findings yet`, scanFirst(config));
  const source = sourceOf(host, config);
  const unlisted = new Set(await listUnlistedKeys(host.store, { fleet, scan }));
  const matches = await findByPrefixes(host, source, prefixes);
  for (const match of matches) {
    checkOpen(match, scan);
    const { id, repo } = match.finding;
    if (match.source !== source)
      refuse("usage", `Only a gate has seen finding ${id}`, `Once its branch is merged, run: holdfast scan ${scan}`);
    if (unlisted.has(match.scope.key))
      refuse("usage", `Finding ${id} is in ${repo}, which has left the list of ${scan}`, "List it again, and scan it.");
    if (repos.length > 0 && !repos.includes(repo))
      refuse("usage", `Finding ${id} is in ${repo}`, `Leave out --repo, or add: --repo ${shellQuoteIfNeeded(repo)}`);
  }
  return matches.map(({ finding }) => finding.id);
}

function checkOpen({ finding }: Match, scan: string): void {
  const { id, status } = finding;
  if (finding.scan !== scan) {
    const hint = `To fix it: holdfast fix ${finding.scan} --finding ${id}`;
    refuse("usage", `Finding ${id} is one of ${finding.scan}, not of ${scan}`, hint);
  }
  if (status === "fixed")
    refuse("usage", `Finding ${id} is already fixed`, `To list the open ones: holdfast findings ${scan}`);
  if (status === "suppressed") {
    const hint = describeHowToUnsuppress(finding) ?? `To let it count again: holdfast suppress ${id} --undo`;
    refuse("usage", `Finding ${id} is suppressed`, hint);
  }
}
