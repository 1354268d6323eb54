// Decides each finding's status after a scan, from the result of matching:
//
//   reported, and matched with an old finding    open, with the old id (suppressed, if the report marks it so)
//   reported, and not matched                    new, with the id that it had before or a fresh one
//   not reported, and not covered by the scan    keeps its status, except that new becomes open
//   not reported, because it was silenced        suppressed: by an ignore comment, a change of settings or a move
//   not reported otherwise                       fixed
//
// A person's suppression is not a stored status. It is applied when findings are read (storage/suppressions.ts).

import { groupBy } from "../../platform/index.ts";
import { computeAnchor, decodeAnchor, EMPTY_ANCHOR, findIgnoreComments, findSpan } from "../matching/anchor.ts";
import { matchFindings } from "../matching/match-findings.ts";
import type { CodeLocation, Match } from "../matching/pairing.ts";
import type { SourceTree } from "../matching/source-tree.ts";
import { findTokenLine } from "../matching/tokens.ts";
import {
  type FindingBase,
  type FindingCounts,
  isSeverityAtLeast,
  type ReportedFinding,
  type StoredFinding,
} from "../model/finding.ts";
import { compareByLocation, createIdSeeder, deriveId } from "../model/identity.ts";
import type { SettingsChange } from "./scanner-settings.ts";

const FIXED_RETENTION_MS = 30 * 24 * 3_600_000;
/** Bounds the record's size when findings never match, for example because their messages hold the date. */
const MAX_RETAINED_FIXED = 1000;

/** A reported finding that is ready to be matched. */
export type AnchoredFinding = ReportedFinding & Pick<StoredFinding, "anchor" | "ruleText">;

/** The scan whose findings are to get their statuses. */
export interface CurrentScan {
  /** Names the scan and the repository, and goes into the ids of new findings. */
  scope: string;
  now: Date;
  /** The reported findings, sorted by location. */
  seen: readonly AnchoredFinding[];
  tree: SourceTree;
  /** A model may simply not mention a finding, so an agent's finding is fixed only when its code is gone. */
  byAgent?: boolean;
  /** Whether the scan could have seen this finding. Only then does the finding's absence mean anything. */
  covers(finding: FindingBase): boolean;
  /** Returns how the scanner's settings for a file have changed since the last scan. */
  settingsOf(path: string | null): SettingsChange;
  /** Whether a finding was there before, although no scan stored it. Such a finding is open, not new. */
  wasOverlooked?(finding: AnchoredFinding): boolean;
  /** Called for a finding that is fixed although its own code is unchanged, with the file that now has that code. */
  onFixedUnchanged?(id: string, path: string): void;
}

interface KnownFindings {
  /** The findings that the repository's last scan stored. */
  findings: readonly StoredFinding[];
  commit: string | null;
  /** Other findings whose ids are in use: the copies in suppressions and, in a gate, those of the stored scan. */
  elsewhere?: readonly StoredFinding[];
  /** The ids that people have suppressed. */
  suppressedIds: ReadonlySet<string>;
}

interface StatusResult {
  findings: StoredFinding[];
  counts: FindingCounts;
  /** How many findings this scan found to be newly silenced. */
  silenced: number;
}

type UnreportedMatch = Match & { kind: "unreported" };
type Silencer = Pick<StoredFinding, "reason" | "settingsBefore">;

/** Returns a repository's findings after a scan. Nightly runs and gates differ only in what is `known`. */
export function decideStatuses(known: KnownFindings, scan: CurrentScan): StatusResult {
  const since = scan.now.toISOString();
  const unfixed = known.findings.filter(({ status }) => status !== "fixed");
  const { matches, unmatched } = matchFindings(unfixed, scan.seen, scan.tree);
  const findings: StoredFinding[] = [];
  const fixed: StoredFinding[] = [];
  let silenced = 0;
  for (const old of unfixed) {
    const match = matches.get(old);
    const isSame = match?.kind === "reported" && canInheritId(old, match, known);
    if (match?.kind === "reported" && !isSame) unmatched.push(match.current);
    const next = isSame
      ? updateReported(old, match.current, since, scan.tree)
      : updateUnreported(old, match, known.commit, scan);
    (next.status === "fixed" ? fixed : findings).push(next);
    if (next.status === "suppressed" && old.status !== "suppressed") silenced++;
  }
  const ids = assignIds(
    unmatched.filter(({ isSuppressed }) => !isSuppressed).sort(compareByLocation),
    unfixed,
    known,
    scan,
  );
  for (const [current, id] of ids)
    findings.push(toStored(current, id, scan.wasOverlooked?.(current) ? "open" : "new", since));

  const counts = { total: 0, new: 0, fixed: fixed.length };
  for (const { status } of findings.sort(compareByLocation)) {
    if (status !== "suppressed") counts.total++;
    if (status === "new") counts.new++;
  }
  return { findings: findings.concat(fixed, retainFixed(known, new Set(ids.values()), scan.now)), counts, silenced };
}

/** A person's suppression follows the id, so a suppressed finding passes its id on only if the match is sure. */
function canInheritId(
  old: StoredFinding,
  { current, isSure }: Match<AnchoredFinding> & { kind: "reported" },
  known: KnownFindings,
): boolean {
  if (!known.suppressedIds.has(old.id)) return true;
  // A change nearby may have made the finding more severe. A finding that 0.1.0 stored names no tool, and its severity
  // is only a guess.
  const hasWorsened = !!old.tool && old.anchor !== current.anchor && !isSeverityAtLeast(old.severity, current.severity);
  return isSure && !hasWorsened;
}

function updateReported(old: StoredFinding, current: AnchoredFinding, since: string, tree: SourceTree): StoredFinding {
  const wasSilenced = old.status === "suppressed";
  if (!current.isSuppressed) return toStored(current, old.id, "open", wasSilenced ? since : old.since);
  return {
    ...toStored(current, old.id, "suppressed", wasSilenced ? old.since : since),
    reason: old.reason ?? explainMarkedFinding(current, tree),
  };
}

/** Decides the status of a finding that the scan no longer reports: it was not covered, was silenced, or is fixed. */
function updateUnreported(
  old: StoredFinding,
  match: Match | undefined,
  lastCommit: string | null,
  scan: CurrentScan,
): StoredFinding {
  const { tree, byAgent } = scan;
  const since = scan.now.toISOString();
  // This is set if the finding's code is still there. For an agent a copy is enough, but an edited line is not.
  const remaining = match?.kind === "unreported" && (byAgent ? !match.isEdited : match.isSure) ? match : undefined;
  const asLastSeen = { ...old, commit: old.commit === undefined ? lastCommit : old.commit };
  const path = tree.changesByOldPath?.get(old.path)?.to ?? old.path;
  const atCurrentPath = path === old.path ? asLastSeen : { ...old, path, commit: null };
  const updated = remaining?.at ? relocate(old, remaining.at, tree) : atCurrentPath;
  const silencer = remaining && !byAgent ? findSilencer(old, updated, remaining, scan) : undefined;
  const status = old.status === "new" ? "open" : old.status;

  if (!scan.covers(updated)) {
    // An edited line is judged by the next scan that covers it, and that scan needs the old anchor.
    const uncovered = remaining?.isEdited && !silencer ? { ...asLastSeen, path } : updated;
    const anchor = uncovered.anchor === EMPTY_ANCHOR ? undefined : uncovered.anchor;
    return { ...uncovered, status, anchor, pendingReason: silencer?.reason, settingsBefore: silencer?.settingsBefore };
  }
  if (byAgent && (remaining || (!old.anchor && (path === null || tree.has(path))))) return { ...updated, status };
  const noReasons = { reason: undefined, pendingReason: undefined, settingsBefore: undefined };
  if (!silencer && remaining?.at && !remaining.isEdited) scan.onFixedUnchanged?.(old.id, remaining.at.path);
  if (!silencer) return { ...asLastSeen, ...noReasons, status: "fixed", since };
  return {
    ...updated,
    ...noReasons,
    ...silencer,
    status: "suppressed",
    since: status === "suppressed" ? old.since : since,
  };
}

/** Returns what keeps the scanner from reporting a finding whose code is still there, if anything does. */
function findSilencer(
  old: StoredFinding,
  updated: StoredFinding,
  { at, isEdited }: UnreportedMatch,
  scan: CurrentScan,
): Silencer | undefined {
  const [before, after] = [decodeAnchor(old.anchor ?? ""), decodeAnchor(updated.anchor ?? "")];
  const hasLostComment = after.ignoreCount < before.ignoreCount;
  const comment =
    at && !hasLostComment && after.ignores !== before.ignores && describeIgnoreComment(at, old.rule, scan.tree);
  const settings = scan.settingsOf(updated.path);
  const reason = old.reason ?? old.pendingReason;
  // An earlier reason holds until it is undone: the settings are as they were, or an ignore comment is removed.
  const isLifted = old.settingsBefore ? old.settingsBefore === settings.after : hasLostComment;
  if (reason && !isLifted) return { reason, settingsBefore: old.settingsBefore };
  if (comment) return { reason: comment };
  if (isEdited || (reason && old.settingsBefore)) return undefined;
  if (settings.changed.length > 0) {
    return { reason: `A change to ${settings.changed.join(" and ")}`, settingsBefore: settings.before };
  }
  const wasOnlyRenamed = updated.path !== old.path && scan.tree.changesByOldPath?.get(old.path)?.hunks?.length === 0;
  return wasOnlyRenamed ? { reason: `A move from ${old.path} to where the scanner does not report it` } : undefined;
}

function relocate(old: StoredFinding, { path, span }: CodeLocation, tree: SourceTree): StoredFinding {
  const source = tree.getSource(path);
  if (!source) return old;
  const line = findTokenLine(source, span.start + span.offset) + 1;
  return { ...old, path, line, anchor: computeAnchor(source, span), commit: undefined };
}

/** Explains a result that its report lists but marks as suppressed. */
function explainMarkedFinding(finding: ReportedFinding, tree: SourceTree): string {
  const source = tree.getSource(finding.path);
  const span = source && findSpan(source, finding);
  const comment = span && describeIgnoreComment({ path: finding.path ?? "", span }, finding.rule, tree);
  return comment ?? "The scanner's report marks it as suppressed";
}

/** If several comments apply, this names one that mentions the rule, or else the nearest. */
function describeIgnoreComment({ path, span }: CodeLocation, rule: string, tree: SourceTree): string | undefined {
  const source = tree.getSource(path);
  const comments = source ? findIgnoreComments(source, span) : [];
  const shortName = rule.match(/[\w-]+/g)?.at(-1) ?? rule;
  const comment = comments.find(({ text }) => text.includes(shortName)) ?? comments[0];
  return comment && `An ignore comment: ${comment.directive}`;
}

/**
 * Returns the ids of the findings that the last scan did not have. A finding that was fixed, or is known from
 * elsewhere, gets its old id back.
 */
function assignIds(
  unmatched: readonly AnchoredFinding[],
  unfixed: readonly StoredFinding[],
  known: KnownFindings,
  scan: CurrentScan,
): Map<AnchoredFinding, string> {
  const ids = new Map<AnchoredFinding, string>();
  if (unmatched.length === 0) return ids;
  const taken = new Set(unfixed.map(({ id }) => id));
  const reusable: StoredFinding[] = [];
  for (const old of [...known.findings, ...(known.elsewhere ?? [])]) {
    // A finding that 0.1.0 stored has no anchor. Its id stays free, so that the same code derives that id again.
    if (taken.has(old.id) || (!old.anchor && old.line !== null)) continue;
    taken.add(old.id);
    reusable.push(old);
  }
  const rules = new Set(unmatched.map(({ rule }) => rule));
  const sought = reusable.filter(({ rule }) => rules.has(rule)).sort(compareByLocation);
  // Git's changes start from the last scan's commit, and these findings were not in that scan.
  const treeWithoutChanges: SourceTree = { ...scan.tree, changesByOldPath: undefined, changesByNewPath: undefined };
  for (const [old, match] of matchFindings(sought, unmatched, treeWithoutChanges).matches) {
    if (match.kind === "reported" && canInheritId(old, match, known)) ids.set(match.current, old.id);
  }

  const getSeed = createIdSeeder(scan.scope, scan.tree.getLines);
  const withoutId = unmatched.filter((current) => !ids.has(current));
  for (const [seed, twins] of groupBy(withoutId, getSeed)) {
    const isFree = (id: string): boolean => !taken.has(id) && (twins.length === 1 || !known.suppressedIds.has(id));
    let occurrence = 0;
    for (const current of twins) {
      let id = deriveId(seed, occurrence++);
      while (!isFree(id)) id = deriveId(seed, occurrence++);
      ids.set(current, id);
    }
  }
  return ids;
}

/** Returns the findings that earlier scans found fixed, for as long as they are retained and have not come back. */
function retainFixed({ findings }: KnownFindings, returnedIds: ReadonlySet<string>, now: Date): StoredFinding[] {
  return findings
    .filter(
      ({ id, status, since }) =>
        status === "fixed" && !returnedIds.has(id) && now.getTime() - Date.parse(since) < FIXED_RETENTION_MS,
    )
    .sort((a, b) => Date.parse(b.since) - Date.parse(a.since))
    .slice(0, MAX_RETAINED_FIXED)
    .map((old) => ({ commit: null, ...old }));
}

function toStored(finding: AnchoredFinding, id: string, status: StoredFinding["status"], since: string): StoredFinding {
  const { rule, level, severity, message, path, line, column, tool, fingerprint, isParseError, ruleText, anchor } =
    finding;
  return {
    id,
    rule,
    level,
    severity,
    message,
    path,
    line,
    column,
    status,
    since,
    tool,
    fingerprint,
    isParseError,
    ruleText,
    anchor,
  };
}
