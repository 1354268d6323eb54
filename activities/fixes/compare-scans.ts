// Judges a patch by comparing its scan with the scan of its base. The findings of both have been matched as those of
// two nightly scans are, so a finding that has only moved or been silenced does not count as fixed.

import type { StoredFinding } from "../findings/index.ts";
import { formatCount, formatNameList } from "../platform/index.ts";
import { isTest } from "./patch-rules.ts";
import { isOpen } from "./select.ts";

const MAX_LISTED_FINDINGS = 20;
const MAX_MESSAGE_LENGTH = 300;

export interface ScanPair {
  base: { findings: readonly StoredFinding[]; unanalysed: readonly string[] };
  patched: { findings: readonly StoredFinding[]; unanalysed: readonly string[] };
  selected: ReadonlySet<string>;
  changedPaths: ReadonlySet<string | null>;
  /** The files that the patch creates, other than by a rename. */
  addedPaths: ReadonlySet<string | null>;
  /** Maps the id of each finding that is gone, although its own code is unchanged, to the file that has that code. */
  unchangedCode: ReadonlyMap<string, string>;
  /** Whether the scanner read something else than the commit has, as when a setup step has rewritten the file. */
  wasRewritten(path: string): boolean;
  /** The ids of the findings that a person has suppressed. */
  suppressed: ReadonlySet<string>;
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

export function compareScans(pair: ScanPair): Comparison {
  const { base, patched, selected, changedPaths, addedPaths, unchangedCode, isIgnored } = pair;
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
  // A new file that has findings of its own is scanned, and a new test may happen to have the same line.
  const scannedPaths = new Set(patched.findings.map(({ path }) => path));
  const moved = fixed.filter(({ id }) => {
    const path = unchangedCode.get(id);
    return path !== undefined && addedPaths.has(path) && !scannedPaths.has(path) && !isTest(path);
  });

  const faults = [
    silenced.length > 0 && `The patch silences the scanner, and does not fix these:\n${listFindings(silenced)}`,
    moved.length > 0 && `The patch only moves these to where the scanner does not report them:\n${listFindings(moved)}`,
    added.length > 0 && `The patch adds ${formatCount(added.length, "new finding")}:\n${listFindings(added)}`,
    unanalysed.length > 0 && `With the patch, the scanner cannot analyse ${formatNameList(unanalysed)}.`,
    !fixed.some(({ id }) => selected.has(id)) &&
      `None of the selected findings is gone.\n${listFindings(remaining)}`.trim(),
  ];
  return { fixed, faults: faults.filter((fault) => fault !== false), cautions: findDoubts(pair, fixed) };
}

/** An edit elsewhere, such as an import or a setting, can fix a finding or only hide it, so a person must look. */
function findDoubts(
  { changedPaths, unchangedCode, wasRewritten, suppressed }: ScanPair,
  fixed: readonly StoredFinding[],
): string[] {
  const fixedPaths = new Set(fixed.map(({ path }) => path));
  const changesOtherFiles = [...changedPaths].some((path) => path !== null && !fixedPaths.has(path) && !isTest(path));
  const about = (what: string, applies: (id: string, path: string) => boolean): string[] => {
    const paths = new Set(fixed.flatMap(({ id, path }) => (path !== null && applies(id, path) ? path : [])));
    return paths.size > 0 ? [`${what}: ${formatNameList([...paths])}.`] : [];
  };
  return [
    ...about(
      "Findings are gone although their own code is unchanged, so the patch may only hide them",
      (id, path) => !changedPaths.has(path) || (unchangedCode.has(id) && changesOtherFiles),
    ),
    ...about("Files were rewritten in the sandbox before the scanner read them", (_, path) => wasRewritten(path)),
    ...about("The patch also changes findings that a person has suppressed", (id) => suppressed.has(id)),
  ];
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
