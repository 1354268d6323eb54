import { groupBy } from "../host/group-by.ts";
import type { Described, FindingCounts, KeptFinding, Reported } from "./finding.ts";
import { byPlace, idOf, kindFinder } from "./identity.ts";
import { anchorOf, ignoreCommentsOf, readAnchor, spanOf } from "./matching/anchor.ts";
import { type Fate, follow, type Location, type Tree } from "./matching/follow.ts";
import { lineOfToken } from "./matching/source.ts";

const KEEP_FIXED_MS = 30 * 24 * 3_600_000;
/** Where a scanner's wording changes each night, every night fixes all that it reported before. */
const MOST_FIXED_EARLIER = 1000;

/** A reported finding that is ready to be matched. */
export type Seen = Reported & Pick<KeptFinding, "anchor" | "ruleText">;

export interface Scan {
  /** Names the scan and the repository. */
  scope: string;
  now: Date;
  /** In the order of `byPlace`. */
  seen: readonly Seen[];
  tree: Tree;
  /** Whether the scan could have seen this finding. Only then does its absence mean anything. */
  covers(finding: Described): boolean;
  /** A model may just not mention a finding, so an agent's is fixed only when its code is gone. */
  byAgent?: boolean;
  /** What has changed, since the last scan, of the scanner's settings for a file. */
  changedSettings(path: string | null): string[];
  /** Whether a finding that no scan has kept was there before all the same. */
  wasOverlooked?(finding: Seen): boolean;
}

export interface Known {
  /** What the repository's last scan kept. */
  findings: readonly KeptFinding[];
  commit: string | null;
  /** Findings that only lend their ids: those of the stored scan in a gate, and those kept with suppressions. */
  elsewhere?: readonly KeptFinding[];
  /** The ids that people have suppressed. */
  suppressed: ReadonlySet<string>;
}

export interface Outcome {
  findings: KeptFinding[];
  counts: FindingCounts;
  /** How many the scanner was newly kept from reporting. */
  silenced: number;
}

/** A repository's findings after a scan. Nightly runs and gates differ only in what is `known`. */
export function applyScan(known: Known, scan: Scan): Outcome {
  const since = scan.now.toISOString();
  const standing = known.findings.filter(({ status }) => status !== "fixed");
  const { fates, unpaired } = follow(standing, scan.seen, scan.tree);
  const findings: KeptFinding[] = [];
  const closed: KeptFinding[] = [];
  let silenced = 0;
  for (const old of standing) {
    const fate = fates.get(old);
    const isSame = fate?.is === "reported" && passesOn(old, fate, known);
    if (fate?.is === "reported" && !isSame) unpaired.push(fate.as);
    const next = isSame ? whenReported(old, fate.as, since, scan.tree) : whenAbsent(old, fate, known, scan);
    (next.status === "fixed" ? closed : findings).push(next);
    if (next.status === "suppressed" && old.status !== "suppressed") silenced++;
  }
  const ids = idsOf(unpaired.filter(({ isSuppressed }) => !isSuppressed).sort(byPlace), standing, known, scan);
  for (const [one, id] of ids) findings.push(kept(one, id, scan.wasOverlooked?.(one) ? "open" : "new", since));

  const counts = { total: 0, new: 0, fixed: closed.length };
  for (const { status } of findings.sort(byPlace)) {
    if (status !== "suppressed") counts.total++;
    if (status === "new") counts.new++;
  }
  return { findings: findings.concat(closed, fixedEarlier(known, new Set(ids.values()), scan.now)), counts, silenced };
}

/** A suppression goes with the id, so in doubt a suppressed finding does not hand its id on. */
const passesOn = ({ id }: KeptFinding, { isSure }: Fate, { suppressed }: Known): boolean =>
  isSure || !suppressed.has(id);

function whenReported(old: KeptFinding, one: Seen, since: string, tree: Tree): KeptFinding {
  const wasSilenced = old.status === "suppressed";
  if (!one.isSuppressed) return kept(one, old.id, "open", wasSilenced ? since : old.since);
  return {
    ...kept(one, old.id, "suppressed", wasSilenced ? old.since : since),
    reason: old.reason ?? reasonOfMarked(one, tree),
  };
}

function kept(one: Seen, id: string, status: KeptFinding["status"], since: string): KeptFinding {
  const { rule, level, severity, message, path, line, column, tool, fingerprint, isParseError, ruleText, anchor } = one;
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

/** The ids of findings that the last scan did not have. One that is known from elsewhere, or was fixed, has its own. */
function idsOf(
  unknown: readonly Seen[],
  standing: readonly KeptFinding[],
  known: Known,
  scan: Scan,
): Map<Seen, string> {
  const ids = new Map<Seen, string>();
  if (unknown.length === 0) return ids;
  const taken = new Set(standing.map(({ id }) => id));
  const dormant: KeptFinding[] = [];
  for (const old of [...known.findings, ...(known.elsewhere ?? [])]) {
    // One that 0.1.0 stored has no anchor, and is known again by getting the same id.
    if (taken.has(old.id) || (!old.anchor && old.line !== null)) continue;
    taken.add(old.id);
    dormant.push(old);
  }
  const rules = new Set(unknown.map(({ rule }) => rule));
  const sought = dormant.filter(({ rule }) => rules.has(rule)).sort(byPlace);
  for (const [old, fate] of follow(sought, unknown, { ...scan.tree, changes: undefined }).fates) {
    if (fate.is === "reported" && passesOn(old, fate, known)) ids.set(fate.as, old.id);
  }

  const kindOf = kindFinder(scan.scope, scan.tree.linesOf);
  for (const [kind, like] of groupBy(
    unknown.filter((one) => !ids.has(one)),
    kindOf,
  )) {
    const isFree = (id: string): boolean => !taken.has(id) && (like.length === 1 || !known.suppressed.has(id));
    let occurrence = 0;
    for (const one of like) {
      let id = idOf(kind, occurrence++);
      while (!isFree(id)) id = idOf(kind, occurrence++);
      ids.set(one, id);
    }
  }
  return ids;
}

/** What becomes of a standing finding that the scan did not report. */
function whenAbsent(old: KeptFinding, fate: Fate<Seen> | undefined, known: Known, scan: Scan): KeptFinding {
  const { tree, byAgent } = scan;
  const since = scan.now.toISOString();
  const stays = fate?.is === "unreported" && (fate.isSure || byAgent) ? fate : undefined;
  const left = { ...old, commit: old.commit === undefined ? known.commit : old.commit };
  const path = tree.changes?.get(old.path)?.to ?? old.path;
  const here = stays?.at ? movedTo(old, stays.at, tree) : path === old.path ? left : { ...old, path, commit: null };
  const held: KeptFinding = { ...here, status: old.status === "new" ? "open" : old.status };

  const reason = stays && !byAgent ? silencerOf(old, here, stays.at, scan) : undefined;
  if (!scan.covers(here)) return { ...held, pendingReason: reason };
  if (byAgent && (stays || (!old.anchor && (path === null || tree.has(path))))) return held;
  if (!reason) return { ...left, status: "fixed", since, reason: undefined, pendingReason: undefined };
  return old.status === "suppressed"
    ? held
    : { ...here, status: "suppressed", since, reason, pendingReason: undefined };
}

/** What keeps the scanner from reporting a finding whose code is still there, if anything does. */
function silencerOf(old: KeptFinding, here: KeptFinding, at: Location | undefined, scan: Scan): string | undefined {
  const [before, after] = [readAnchor(old.anchor ?? ""), readAnchor(here.anchor ?? "")];
  const hasLostComment = after.ignoreCount < before.ignoreCount;
  const earlier = old.reason ?? old.pendingReason;
  if (earlier && !hasLostComment) return earlier;
  const comment = at && !hasLostComment && after.ignores !== before.ignores && commentAt(at, scan.tree);
  if (comment) return comment;
  const settings = scan.changedSettings(here.path);
  if (settings.length > 0) return `A change to ${settings.join(" and ")}`;
  return here.path === old.path ? undefined : `A move from ${old.path} to where the scanner does not report it`;
}

function movedTo(old: KeptFinding, { path, span }: Location, tree: Tree): KeptFinding {
  const source = tree.sourceOf(path);
  if (!source) return old;
  const line = lineOfToken(source, span.start + span.offset) + 1;
  return { ...old, path, line, anchor: anchorOf(source, span), commit: undefined };
}

function commentAt({ path, span }: Location, tree: Tree): string | undefined {
  const source = tree.sourceOf(path);
  const [comment] = source ? ignoreCommentsOf(source, span) : [];
  return comment && `An ignore comment: ${comment}`;
}

function reasonOfMarked(one: Seen, tree: Tree): string {
  const source = tree.sourceOf(one.path);
  const span = source && spanOf(source, one);
  return (span && commentAt({ path: one.path ?? "", span }, tree)) ?? "The scanner's report marks it as suppressed";
}

function fixedEarlier({ findings }: Known, returned: ReadonlySet<string>, now: Date): KeptFinding[] {
  return findings
    .filter(
      ({ id, status, since }) =>
        status === "fixed" && !returned.has(id) && now.getTime() - Date.parse(since) < KEEP_FIXED_MS,
    )
    .sort((a, b) => Date.parse(b.since) - Date.parse(a.since))
    .slice(0, MOST_FIXED_EARLIER)
    .map((old) => ({ commit: null, ...old }));
}
