// What becomes of a finding that a scan no longer reports: it was not looked for, it was silenced, or it is fixed.

import type { Described, KeptFinding, Reported } from "./finding.ts";
import { anchorOf, ignoreCommentsOf, NO_CODE, readAnchor, spanOf } from "./matching/anchor.ts";
import type { Fate, Location, Tree } from "./matching/follow.ts";
import { lineOfToken } from "./matching/tokens.ts";
import type { SettingsChange } from "./settings.ts";

export interface Scanned {
  now: Date;
  tree: Tree;
  /** Whether the scan could have seen this finding. Only then does its absence mean anything. */
  covers(finding: Described): boolean;
  /** A model may just not mention a finding, so an agent's is fixed only when its code is gone. */
  byAgent?: boolean;
  /** How the scanner's settings for a file have changed since the last scan. */
  settingsOf(path: string | null): SettingsChange;
}

type StillThere = Fate & { is: "unreported" };
type Silencer = Pick<KeptFinding, "reason" | "settingsBefore">;

export function whenUnreported(
  old: KeptFinding,
  fate: Fate | undefined,
  lastCommit: string | null,
  scan: Scanned,
): KeptFinding {
  const { tree, byAgent } = scan;
  const since = scan.now.toISOString();
  const code = fate?.is === "unreported" && (byAgent ? !fate.isEdited : fate.isSure) ? fate : undefined;
  const asLastSeen = { ...old, commit: old.commit === undefined ? lastCommit : old.commit };
  const path = tree.changes?.get(old.path)?.to ?? old.path;
  const now = code?.at ? movedTo(old, code.at, tree) : path === old.path ? asLastSeen : { ...old, path, commit: null };
  const silencer = code && !byAgent ? silencerOf(old, now, code, scan) : undefined;
  const status = old.status === "new" ? "open" : old.status;

  if (!scan.covers(now)) {
    // An edit is judged by the scan that does cover it, which needs the old anchor for that.
    const held = code?.isEdited && !silencer ? { ...asLastSeen, path } : now;
    const anchor = held.anchor === NO_CODE ? undefined : held.anchor;
    return { ...held, status, anchor, pendingReason: silencer?.reason, settingsBefore: silencer?.settingsBefore };
  }
  if (byAgent && (code || (!old.anchor && (path === null || tree.has(path))))) return { ...now, status };
  const settled = { reason: undefined, pendingReason: undefined, settingsBefore: undefined };
  if (!silencer) return { ...asLastSeen, ...settled, status: "fixed", since };
  return { ...now, ...settled, ...silencer, status: "suppressed", since: status === "suppressed" ? old.since : since };
}

/** What keeps the scanner from reporting a finding whose code is still there, if anything does. */
function silencerOf(
  old: KeptFinding,
  now: KeptFinding,
  { at, isEdited }: StillThere,
  scan: Scanned,
): Silencer | undefined {
  const [before, after] = [readAnchor(old.anchor ?? ""), readAnchor(now.anchor ?? "")];
  const hasLostComment = after.ignoreCount < before.ignoreCount;
  const comment = at && !hasLostComment && after.ignores !== before.ignores && commentAt(at, old.rule, scan.tree);
  const settings = scan.settingsOf(now.path);
  const reason = old.reason ?? old.pendingReason;
  const isLifted = old.settingsBefore ? old.settingsBefore === settings.after : hasLostComment;
  if (reason && !isLifted) return { reason, settingsBefore: old.settingsBefore };
  if (comment) return { reason: comment };
  if (isEdited || (reason && old.settingsBefore)) return undefined;
  if (settings.changed.length > 0) {
    return { reason: `A change to ${settings.changed.join(" and ")}`, settingsBefore: settings.before };
  }
  const wasOnlyRenamed = now.path !== old.path && scan.tree.changes?.get(old.path)?.hunks?.length === 0;
  return wasOnlyRenamed ? { reason: `A move from ${old.path} to where the scanner does not report it` } : undefined;
}

function movedTo(old: KeptFinding, { path, span }: Location, tree: Tree): KeptFinding {
  const source = tree.sourceOf(path);
  if (!source) return old;
  const line = lineOfToken(source, span.start + span.offset) + 1;
  return { ...old, path, line, anchor: anchorOf(source, span), commit: undefined };
}

/** Of several comments it names one that mentions the rule, or else the nearest. */
function commentAt({ path, span }: Location, rule: string, tree: Tree): string | undefined {
  const source = tree.sourceOf(path);
  const comments = source ? ignoreCommentsOf(source, span) : [];
  const shortName = rule.match(/[\w-]+/g)?.at(-1) ?? rule;
  const comment = comments.find(({ text }) => text.includes(shortName)) ?? comments[0];
  return comment && `An ignore comment: ${comment.shown}`;
}

/** For a result that its report lists, and marks as suppressed. */
export function reasonOfMarked(one: Reported, tree: Tree): string {
  const source = tree.sourceOf(one.path);
  const span = source && spanOf(source, one);
  const comment = span && commentAt({ path: one.path ?? "", span }, one.rule, tree);
  return comment ?? "The scanner's report marks it as suppressed";
}
