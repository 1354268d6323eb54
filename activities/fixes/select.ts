// Chooses the findings that a fixer is asked to fix.

import type { FixConfig, FixRequest, ScanConfig } from "../../workflows/contract/index.ts";
import {
  createSuppressor,
  isSeverityAtLeast,
  loadFindings,
  loadSuppressions,
  type StoredFinding,
} from "../findings/index.ts";
import type { Repo } from "../git/index.ts";
import { formatCount, nameMatcher, pathMatcher, withCommaParts } from "../platform/index.ts";
import { repoScopeOf } from "../scans/index.ts";
import type { Store } from "../store/index.ts";
import { isCiFile } from "./patch-rules.ts";

export type FixableScan = ScanConfig & { fix: FixConfig };

export interface Selection {
  findings: StoredFinding[];
  /** The findings that the scanner reports, and that people have chosen to keep. */
  suppressed?: StoredFinding[];
  /** Says why findings that a person might expect are not among them. */
  note?: string;
}

/**
 * Returns the open findings of a repository that `select` matches. Those that a person names, and those in `also`, need
 * not match it.
 */
export async function selectFindings(
  store: Store,
  config: FixableScan,
  repo: Pick<Repo, "name" | "key">,
  { findings: ids }: FixRequest,
  also: readonly string[] = [],
): Promise<Selection> {
  const scope = repoScopeOf(config, repo);
  const stored = await loadFindings(store, scope);
  if (!stored) return { findings: [], note: `It has no stored findings. First run: holdfast scan ${config.name}` };
  const suppressionOf = createSuppressor(repo.name, await loadSuppressions(store, scope), config.ignore);
  const isWanted = ids ? ({ id }: StoredFinding) => ids.includes(id) : createSelector(config.fix.select);
  const alsoWanted = new Set(also);
  const reported = stored.findings.filter(isOpen);
  const suppressed = new Set(reported.filter(suppressionOf));
  const open = reported.filter((each) => !suppressed.has(each));
  const wanted = open.filter((each) => isWanted(each) || alsoWanted.has(each.id));
  const findings = wanted.filter(({ path }) => path === null || !isCiFile(path));
  let note: string | undefined;
  if (findings.length < wanted.length) {
    note = `No patch may edit CI files, which have ${formatCount(wanted.length - findings.length, "finding")}.`;
  } else if (!ids && wanted.length === 0 && open.length > 0) {
    note = `fix.select matches none of its open findings. To see their rules and severities: holdfast findings --group-by rule`;
  }
  return { findings, suppressed: [...suppressed], note };
}

export const isOpen = ({ status }: StoredFinding): boolean => status === "new" || status === "open";

function createSelector({ severity = "info", rules, paths }: FixConfig["select"]): (finding: StoredFinding) => boolean {
  const matchesRule = rules && nameMatcher(withCommaParts(rules));
  const matchesPath = paths && pathMatcher(withCommaParts(paths));
  return (finding) =>
    isSeverityAtLeast(finding.severity, severity) &&
    (!matchesRule || matchesRule(finding.rule)) &&
    (!matchesPath || (finding.path !== null && matchesPath(finding.path)));
}
