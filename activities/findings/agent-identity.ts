import { existsSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as yieldToOthers } from "node:timers/promises";
import { digest } from "../host/digest.ts";
import type { KeptFinding, Reported } from "./finding.ts";
import { byPlace, type Identified } from "./identity.ts";
import { readSourceText } from "./source-tree.ts";

/** A file's lines by the digest of their text. It is null where there is nothing at that path. */
type Source = { markOf: readonly string[]; linesWith: ReadonlyMap<string, readonly number[]> } | null;

/**
 * All that stands after an agent's scan: what it reported, and each earlier finding whose line is still there. A model
 * may just not mention one, so of several like lines it matters which it names, and not in what order.
 */
export async function standingFindings(
  reported: readonly Reported[],
  before: readonly KeptFinding[],
  scope: string,
  folder: string,
): Promise<Identified[]> {
  const open: Identified[] = before
    .filter(({ status }) => status !== "fixed")
    .map(({ status: _, since: __, ...finding }) => finding);
  const [reportedIn, openIn] = [groupBy(reported.toSorted(byPlace), (f) => f.path), groupBy(open, (f) => f.path)];
  const standing: Identified[] = [];
  for (const path of new Set([...reportedIn.keys(), ...openIn.keys()])) {
    // Reading is synchronous, and the worker has heartbeats to send.
    await yieldToOthers();
    const source = path === null ? null : readSource(folder, path);
    const kindOf = ({ rule, message }: Reported, mark?: string): string =>
      digest(scope, rule, path, mark ?? { message });
    const now = groupBy(reportedIn.get(path) ?? [], (f) => kindOf(f, anchorAt(source, f.line)?.mark));
    const earlier = groupBy(openIn.get(path) ?? [], (f) => kindOf(f, f.anchor?.mark));
    for (const kind of new Set([...now.keys(), ...earlier.keys()])) {
      const findings = reconcile(kind, now.get(kind) ?? [], earlier.get(kind) ?? [], source);
      for (const finding of findings) standing.push({ ...finding, anchor: anchorAt(source, finding.line) });
    }
  }
  return standing.sort(byPlace);
}

/** For findings of one kind: the same rule, path and line of text. */
function reconcile(
  kind: string,
  now: readonly Reported[],
  earlier: readonly Identified[],
  source: Source,
): Identified[] {
  const moved = followLines(earlier, now, source);
  const unclaimed = [...now];
  const standing = earlier.flatMap((old): Identified[] => {
    const line = old.anchor ? moved.get(old.line) : old.line;
    if (line === undefined) return [];
    const at = unclaimed.findIndex((finding) => !old.anchor || finding.line === line);
    const [again] = at < 0 ? [] : unclaimed.splice(at, 1);
    if (again) return [{ ...again, id: old.id }];
    if (old.anchor) return [{ ...old, line }];
    // With no line of its own, it lasts as long as its file.
    return old.path === null || source ? [{ ...old, line: null }] : [];
  });

  const taken = new Set(earlier.map(({ id }) => id));
  for (let occurrence = 0; unclaimed.length > 0; occurrence++) {
    const id = digest(kind, occurrence).slice(0, 16);
    if (!taken.has(id)) standing.push(...unclaimed.splice(0, 1).map((finding) => ({ ...finding, id })));
  }
  return standing;
}

/** Where each earlier finding's line now is. One that is gone has no entry. */
function followLines(earlier: readonly Identified[], now: readonly Reported[], source: Source) {
  const moved = new Map<number | null, number | undefined>();
  const anchor = earlier[0]?.anchor;
  const lines: readonly number[] = (anchor && source?.linesWith.get(anchor.mark)) || [];
  if (lines.length === anchor?.among) {
    for (const old of earlier) moved.set(old.line, lines[old.anchor?.nth ?? 0]);
    return moved;
  }
  // Like lines came or went. Those that the agent names are the likeliest, and then the nearest.
  const named = new Set(now.map(({ line }) => line));
  const pairs = earlier
    .flatMap(({ line: from }) => lines.map((to) => ({ from, to, distance: Math.abs(to - (from ?? 0)) })))
    .sort((a, b) => Number(named.has(b.to)) - Number(named.has(a.to)) || a.distance - b.distance);
  const free = new Set(lines);
  for (const { from, to } of pairs) if (!moved.has(from) && free.delete(to)) moved.set(from, to);
  return moved;
}

function anchorAt(source: Source, line: number | null): Identified["anchor"] {
  const mark = line === null ? undefined : source?.markOf[line - 1];
  const lines = (mark && source?.linesWith.get(mark)) || [];
  return mark && line ? { mark, nth: lines.indexOf(line), among: lines.length } : undefined;
}

function readSource(folder: string, path: string): Source {
  const text = readSourceText(folder, path);
  if (text === undefined) return existsSync(join(folder, path)) ? { markOf: [], linesWith: new Map() } : null;
  const markOf = text.split(/\r\n?|\n/).map((text) => digest(text.trim()));
  const numbers = markOf.map((_, index) => index + 1);
  return { markOf, linesWith: groupBy(numbers, (line) => markOf[line - 1] ?? "") };
}

function groupBy<T, Key>(items: readonly T[], keyOf: (item: T) => Key): Map<Key, T[]> {
  const groups = new Map<Key, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
