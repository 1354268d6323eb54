// Resolves the ids that a person types, each of which may be only the start of a finding's id.

import type { RepoScope, StoredFinding } from "../../activities/findings/index.ts";
import { formatNameList } from "../../activities/platform/index.ts";
import { listRunIds, loadRun, loadRunIgnoreEntries, storeOfRun } from "../../activities/scans/index.ts";
import type { Host } from "../../activities/store/index.ts";
import { HoldfastError } from "../../workflows/contract/index.ts";
import { type Finding, type FindingSource, loadStoredRepos } from "./stored-findings.ts";

export interface Match {
  scope: RepoScope;
  finding: Finding;
  kept: StoredFinding;
  /** Where the finding was found: among the fleet's findings, or among a gate's. */
  source: FindingSource;
}

const MIN_PREFIX_LENGTH = 4;

const isUnfixed = ({ finding }: Match): boolean => finding.status !== "fixed";

/** Returns the findings whose ids begin with each prefix. The findings are read only once. */
async function matchPrefixes(source: FindingSource, prefixes: readonly string[]): Promise<Map<string, Match[]>> {
  const matches = new Map<string, Match[]>(prefixes.map((prefix) => [prefix, []]));
  const lengths = new Set(prefixes.map(({ length }) => length));
  await loadStoredRepos(source, {
    onFinding(finding, kept, scope) {
      for (const length of lengths) {
        if (length <= finding.id.length)
          matches.get(finding.id.slice(0, length))?.push({ scope, finding, kept, source });
      }
    },
  });
  return matches;
}

/** Resolves each prefix to exactly one finding, or throws. A finding that several prefixes name is returned once. */
export async function findByPrefixes(host: Host, source: FindingSource, prefixes: readonly string[]): Promise<Match[]> {
  const { fleet } = source;
  const short = prefixes.find(({ length }) => length < MIN_PREFIX_LENGTH);
  if (short !== undefined) {
    refuse(
      "usage",
      `"${short}" is too short for a finding's id`,
      `Give at least ${MIN_PREFIX_LENGTH} of its characters.`,
    );
  }
  const matches = await matchPrefixes(
    source,
    prefixes.map((prefix) => prefix.toLowerCase()),
  );

  // A failing gate reports findings on a branch that no other run has seen, so search the gates too, newest first.
  for (const runId of (await listRunIds(host.store)).reverse()) {
    const missing = [...matches].filter(([, found]) => !found.some(isUnfixed)).map(([prefix]) => prefix);
    if (missing.length === 0) break;
    const run = await loadRun(host.store, runId);
    if (!run?.gate || run.fleet !== fleet) continue;
    const ignore = await loadRunIgnoreEntries(host, run);
    const gateSource: FindingSource = {
      store: storeOfRun(host.store, run),
      fleet,
      ignoreOf: async () => ignore,
      statusesOf: async ({ findings }) => findings,
    };
    for (const [prefix, found] of await matchPrefixes(gateSource, missing))
      if (found.some(isUnfixed)) matches.set(prefix, found);
  }

  const unknown = prefixes.filter((prefix) => !matches.get(prefix.toLowerCase())?.length);
  if (unknown.length > 0)
    refuse("not-found", `${fleet} has no finding ${formatNameList(unknown)}`, "To list them: holdfast findings");
  for (const [prefix, found] of matches) {
    if (found.length === 1) continue;
    const lines = found
      .map(({ finding: { id, scan, repo } }) => `\n  ${id}  ${scan}/${repo}`)
      .sort()
      .slice(0, 10);
    refuse(
      "usage",
      `${found.length} findings have an id that starts with ${prefix}`,
      `Give more of it:${lines.join("")}`,
    );
  }
  return [...new Map([...matches.values()].flat().map((match) => [match.finding.id, match])).values()];
}

export function refuse(code: "usage" | "not-found", cause: string, hint: string): never {
  throw new HoldfastError(code, `${cause}, so nothing was changed. ${hint}`);
}
