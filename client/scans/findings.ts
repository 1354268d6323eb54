import { type FindingStatus, isAtLeast, type KeptFinding, type Level } from "../../activities/findings/finding.ts";
import { listScopes, loadFindings } from "../../activities/findings/repo-findings.ts";
import type { Link } from "../engine/link.ts";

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
