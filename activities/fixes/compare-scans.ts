// Judges a patch by comparing its scan with the scan of its base. The findings of both have been matched as those of
// two nightly scans are, so a finding that has only moved or been silenced does not count as fixed.

import type { StoredFinding } from "../findings/index.ts";
import { formatCount, formatNameList } from "../platform/index.ts";
import { isOpen } from "./select.ts";

const MAX_LISTED_FINDINGS = 20;
const MAX_MESSAGE_LENGTH = 300;

export interface ScanPair {
  base: { findings: readonly StoredFinding[]; unanalysed: readonly string[] };
  patched: { findings: readonly StoredFinding[]; unanalysed: readonly string[] };
  selected: ReadonlySet<string>;
  changedPaths: ReadonlySet<string | null>;
  /** Whether the fleet file's `ignore` covers a finding. */
  isIgnored(finding: StoredFinding): boolean;
}

export interface Comparison {
  /** The base's findings that are gone, at their places in the base. */
  fixed: StoredFinding[];
  /** Why the patch is rejected. */
  faults: string[];
  cautions: string[];
}

export function compareScans({ base, patched, selected, changedPaths, isIgnored }: ScanPair): Comparison {
  const statuses = new Map(patched.findings.map(({ id, status }) => [id, status]));
  const wasOpen = new Set(base.findings.filter(isOpen).map(({ id }) => id));
  const fixed = base.findings.filter(({ id }) => wasOpen.has(id) && statuses.get(id) === "fixed");
  const silenced = patched.findings.filter(({ id, status }) => wasOpen.has(id) && status === "suppressed");
  // An ignored finding of a rule that was just fixed may be the same code, moved to where it is ignored.
  const fixedRules = new Set(fixed.map(({ rule }) => rule));
  const added = patched.findings.filter(
    (finding) => isOpen(finding) && !wasOpen.has(finding.id) && (!isIgnored(finding) || fixedRules.has(finding.rule)),
  );
  const unanalysed = patched.unanalysed.filter((path) => changedPaths.has(path) || !base.unanalysed.includes(path));
  const remaining = patched.findings.filter((finding) => selected.has(finding.id) && isOpen(finding));
  const untouched = fixed.filter(({ path }) => path !== null && !changedPaths.has(path));

  const faults = [
    silenced.length > 0 && `The patch silences the scanner, and does not fix these:\n${listFindings(silenced)}`,
    added.length > 0 && `The patch adds ${formatCount(added.length, "new finding")}:\n${listFindings(added)}`,
    unanalysed.length > 0 && `With the patch, the scanner cannot analyse ${formatNameList(unanalysed)}.`,
    !fixed.some(({ id }) => selected.has(id)) &&
      `None of the selected findings is gone.\n${listFindings(remaining)}`.trim(),
  ];
  const paths = [...new Set(untouched.map(({ path }) => path ?? ""))];
  return {
    fixed,
    faults: faults.filter((fault) => fault !== false),
    cautions:
      paths.length > 0
        ? [`Findings are gone from files that the patch does not change: ${formatNameList(paths)}.`]
        : [],
  };
}

type ListedFinding = Pick<StoredFinding, "path" | "line" | "rule" | "message" | "reason">;

/** Lists the first findings, one on each line. */
export function listFindings(findings: readonly ListedFinding[], max = MAX_LISTED_FINDINGS): string {
  const lines = findings.slice(0, max).map(({ path, line, rule, message, reason }) => {
    const place = [path ?? "(no file)", line].filter((part) => part !== null).join(":");
    return `  ${`${place} ${rule}: ${reason ?? message}`.replace(/\s+/g, " ").slice(0, MAX_MESSAGE_LENGTH)}`;
  });
  return [...lines, ...(findings.length > max ? [`  and ${findings.length - max} more`] : [])].join("\n");
}
