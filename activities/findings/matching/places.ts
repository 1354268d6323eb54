// The places at which an earlier finding's code now stands, and which of them is the finding's own. All such places
// count, reported or not: where the real one has been silenced, a copy of it must not take its place.

import { groupBy } from "../../host/group-by.ts";
import { type Anchor, readAnchor, type Span, spanOf, UNKNOWN_SCOPE } from "./anchor.ts";
import { type Current, candidatesForEach, type Earlier, nearest, type Pairing } from "./pairing.ts";
import {
  agreeingTokens,
  byCode,
  findCode,
  hasOldNeighbours,
  type Surroundings,
  standsAlone,
  surroundingsAt,
} from "./same-code.ts";
import { lineOfToken, type Source } from "./source.ts";

interface Sought {
  old: Earlier;
  anchor: Anchor;
}

export interface Place extends Sought, Surroundings {
  path: string;
  start: number;
  /** The same for all findings of one rule that could be here. */
  key: string;
  /** The findings there that could be this one, the likeliest first. */
  reported: Current[];
  /** Those of its rule that point into this code. */
  within: Current[];
  /** More than its text says that it is the finding's own. */
  isVouchedFor: boolean;
  /** It may be the finding's own. A place that is not even that is a copy. */
  isPlausible: boolean;
  score: number;
}

interface File {
  path: string;
  source: Source;
  /** The later scan's findings, under each block of tokens that they touch. */
  byBlock: Map<number, { one: Current; span: Span }[]>;
}

const keyOf = ({ rule }: Earlier, path: string, start: number): string => `${rule}\0${path}\0${start}`;

const soughtOf = (olds: readonly Earlier[]): Sought[] =>
  olds.flatMap((old) => (old.anchor ? [{ old, anchor: readAnchor(old.anchor) }] : []));

/** A file is looked up by blocks of 16 tokens and not by lines, since a minified file has only one. */
function blocksOf(start: number, length: number): number[] {
  const blocks: number[] = [];
  for (let block = start >> 4; block <= (start + length - 1) >> 4; block++) blocks.push(block);
  return blocks;
}

function fileOf(path: string, source: Source, current: readonly Current[]): File {
  const byBlock: File["byBlock"] = new Map();
  for (const one of current) {
    const span = spanOf(source, one);
    if (!span) continue;
    for (const block of blocksOf(span.start, span.length)) {
      if (!byBlock.get(block)?.push({ one, span })) byBlock.set(block, [{ one, span }]);
    }
  }
  return { path, source, byBlock };
}

function placeAt({ path, source, byBlock }: File, sought: Sought, start: number): Place | undefined {
  const { old, anchor } = sought;
  if (!standsAlone(source, anchor, start)) return undefined;
  const around = surroundingsAt(source, anchor, start);
  const end = start + anchor.length;
  const here = new Map<Current, number>();
  for (const block of blocksOf(start, anchor.length)) {
    for (const { one, span } of byBlock.get(block) ?? []) {
      const overlaps = span.start < end && start < span.start + span.length;
      if (overlaps && one.rule === old.rule && span.comment === anchor.comment) here.set(one, span.start + span.offset);
    }
  }
  const distanceOf = (one: Current): number => Math.abs((here.get(one) ?? 0) - start - anchor.offset);
  const rankOf = (one: Current): number => distanceOf(one) + (one.message === old.message ? 0 : 0.5);
  const reported = [...here.keys()]
    .filter((one) => distanceOf(one) === 0 || one.message === old.message)
    .sort((a, b) => rankOf(a) - rankOf(b));
  const within = [...here].filter(([, token]) => token >= start && token < end).map(([one]) => one);
  const [best] = reported;
  const sameFingerprint = !!old.fingerprint && best?.fingerprint === old.fingerprint;
  // What stands above a line is what feeds it, so that counts for more than what stands below.
  const score = 100 * Number(around.sameScope) + 3 * around.above + 2 * around.below + Number(sameFingerprint);
  const fit = best ? 0.5 / (1 + rankOf(best)) : 0;
  const { above, below, sameScope } = around;
  const key = keyOf(old, path, start);
  return {
    old,
    anchor,
    above,
    below,
    sameScope,
    key,
    path,
    start,
    reported,
    within,
    isVouchedFor: false,
    isPlausible: false,
    score: score + fit,
  };
}

export function placesInOwnFile(pairing: Pairing): Place[] {
  const places: Place[] = [];
  const olds = groupBy(soughtOf(pairing.unpaired()), ({ old }) => pairing.pathOf(old));
  const most = candidatesForEach(pairing.unpaired().length);
  const current = groupBy(olds.size > 0 ? pairing.current : [], ({ path }) => path);
  for (const [path, sought] of olds) {
    const source = pairing.tree.sourceOf(path);
    if (!source || path === null) continue;
    const rules = new Set(sought.map(({ old }) => old.rule));
    const file = fileOf(path, source, current.get(path)?.filter(({ rule }) => rules.has(rule)) ?? []);
    const lineOf = (token: number): number => lineOfToken(source, token) + 1;
    for (const [group, starts] of findCode(source, byCode(sought))) {
      for (const each of group) {
        const weighed = nearest(starts, lineOf, pairing.expectedLine(each.old), most);
        const found = weighed.flatMap((start) => placeAt(file, each, start) ?? []);
        const mapping = pairing.mappingOf(each.old);
        for (const place of found) {
          const isMapped = !!mapping?.isUnchanged && mapping.first === lineOf(place.start + each.anchor.offset);
          judge(place, source, { isMapped, isOnlyOne: found.length === 1, sawAll: weighed.length === starts.length });
          places.push(place);
        }
      }
    }
  }
  return places;
}

/** What is known of a place in the finding's own file, beside its surroundings. */
interface Evidence {
  /** Git says that the finding's line is now this one. */
  isMapped: boolean;
  isOnlyOne: boolean;
  /** No place with the same code was passed over for lack of time. */
  sawAll: boolean;
}

function judge(place: Place, source: Source, { isMapped, isOnlyOne, sawAll }: Evidence): void {
  const { anchor, above, below, sameScope } = place;
  const hasNeighbours = sameScope
    ? above > 0 || below > 0 || isMapped
    : above > 1 || (above > 0 && (below > 0 || isMapped));
  const onlyMoved = !hasNeighbours && sameScope && (anchor.scope !== 0 || hasOldNeighbours(source, anchor));
  place.score += 3 * Number(isMapped);
  place.isVouchedFor = sawAll ? hasNeighbours || (onlyMoved && isOnlyOne) : above > 2 || (hasNeighbours && isMapped);
  place.isPlausible = hasNeighbours || onlyMoved || below + Number(isMapped) > 1 || anchor.scope === UNKNOWN_SCOPE;
}

export function placesInOtherFiles(pairing: Pairing): Place[] {
  const places: Place[] = [];
  const olds = groupBy(soughtOf(pairing.unpaired()), ({ old }) => old.rule);
  const indexes = new Map([...olds].map(([rule, sought]) => [rule, byCode(sought)]));
  const free = (olds.size > 0 ? pairing.free() : []).filter(({ rule }) => olds.has(rule));
  const most = candidatesForEach(free.length);
  for (const [path, current] of groupBy(free, (one) => one.path)) {
    const source = pairing.tree.sourceOf(path);
    if (!source || path === null) continue;
    const file = fileOf(path, source, current);
    for (const one of current) {
      const [span, index] = [spanOf(source, one), indexes.get(one.rule)];
      if (!span || !index) continue;
      for (const [group, starts] of findCode(source, index, span.start, span.start + span.length)) {
        const others = group.slice(0, 4 * most).filter(({ old }) => pairing.pathOf(old) !== path);
        for (const place of others.flatMap((each) => starts.flatMap((start) => placeAt(file, each, start) ?? []))) {
          place.isVouchedFor = place.reported[0] === one && cameAlong(pairing, source, place);
          if (place.isVouchedFor) places.push(place);
        }
      }
    }
  }
  return places;
}

/** Whether enough of the code around a finding has moved to another file with it. */
function cameAlong({ tree }: Pairing, source: Source, { old, anchor, start, above, below, sameScope }: Place): boolean {
  const tokensAbove = agreeingTokens(above, start);
  const tokensBelow = agreeingTokens(below, source.tokens.length - start - anchor.length);
  if (!sameScope) return tokensAbove >= 8;
  if (anchor.scope !== 0) return tokensAbove >= 2;
  const wasRenamed = old.path !== null && !tree.has(old.path);
  return tokensAbove + tokensBelow >= 4 || (wasRenamed && above > 0 && below > 0);
}

const shareLine = (a: Earlier, b: Earlier): boolean => a.path === b.path && a.line === b.line;

/** Gives each unpaired finding the best of its `wanted` places that no other has. */
export function assign(pairing: Pairing, all: readonly Place[], wanted: (place: Place) => boolean): void {
  const { fates, partners } = pairing;
  const places = all.filter(({ old }) => !fates.has(old));
  const holders = new Map<string, Earlier>();
  for (const [old, fate] of places.length > 0 ? fates : []) {
    if (fate.is === "unreported" && fate.at) holders.set(keyOf(old, fate.at.path, fate.at.span.start), old);
  }
  const isOpen = (place: Place): boolean =>
    [holders.get(place.key), ...place.within.map((one) => partners.get(one))].every(
      (holder) => !holder || shareLine(holder, place.old),
    );

  const chosen: Place[] = [];
  for (const place of places.filter(wanted).sort((a, b) => b.score - a.score)) {
    const { old, anchor, path, start, isVouchedFor } = place;
    if (fates.has(old) || !isOpen(place)) continue;
    const one = place.reported.find((each) => pairing.isFree(each));
    if (one) pairing.pair(old, one, isVouchedFor);
    else fates.set(old, { is: "unreported", at: { path, span: { ...anchor, start } }, isSure: isVouchedFor });
    holders.set(place.key, old);
    chosen.push(place);
  }

  // A choice is in doubt where a place or a finding that was left over would have done as well.
  const [ofOld, atPlace] = [groupBy(places, ({ old }) => old), groupBy(places, ({ key }) => key)];
  for (const place of chosen) {
    const rivals = [
      ...(ofOld.get(place.old) ?? []).filter((other) => other.key !== place.key && isOpen(other)),
      ...(atPlace.get(place.key) ?? []).filter(({ old }) => !fates.has(old) && !shareLine(old, place.old)),
    ];
    const fate = fates.get(place.old);
    const isAsGood = ({ above, score }: Place): boolean => above > place.above || score > place.score - 1;
    if (fate?.is === "reported" && rivals.some(isAsGood)) fate.isSure = false;
  }
}
