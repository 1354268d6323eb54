// Refuses a repository or a finding that a fix run could do nothing about, before the run is started.

import { listRepoScopes, listUnlistedKeys, loadFindings } from "../../activities/findings/index.ts";
import { shellQuoteIfNeeded } from "../../activities/platform/index.ts";
import { listRepos } from "../../activities/scans/index.ts";
import type { ScanConfig } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed } from "../context/server.ts";
import { findByPrefixes, type Match, refuse } from "../scans/finding-ids.ts";
import { createCurrentSource } from "../scans/finding-source.ts";
import { checkNamesAreKnown } from "../scans/scan.ts";
import { describeHowToUnsuppress } from "../scans/suppress.ts";

/**
 * Refuses a name that the scan does not list. Only the run calls a `repos_command`, and reports a list that cannot be
 * read, so there the names are those of the repositories that have been scanned.
 */
export async function checkFixableRepos(context: Context, config: ScanConfig, names: readonly string[]): Promise<void> {
  if (names.length === 0) return;
  const host = await openHostIfUsed(context);
  const known: { name: string }[] = config.reposCommand ? [] : await listRepos(host, config).catch(() => []);
  if (known.length === 0 && "store" in host) {
    for (const scope of await listRepoScopes(host.store, config.fleet)) {
      const stored = scope.scan === config.name ? await loadFindings(host.store, scope) : undefined;
      if (stored) known.push({ name: stored.repo });
    }
  }
  if (known.length === 0) refuse("not-found", `${config.name} has no findings yet`, scanFirst(config));
  checkNamesAreKnown(config, names, known, "fixed");
}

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
  const source = createCurrentSource(host, fleet, new Map(), async (of) => (of === scan ? config.ignore : undefined));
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
