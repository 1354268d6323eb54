// Pairs the findings of an earlier scan with those of a later one. Each pass takes what the surer ones have left:
//
// 1. the same code in the same surroundings, in the same file or the one that git says it was renamed to;
// 2. findings with no code of their own, by their message;
// 3. the same code in that file, where its surroundings or git's line mapping vouch for the place;
// 4. the same code in another file, where its surroundings came along;
// 5. the scanner's own fingerprints;
// 6. in doubt: the same code anywhere in the file, or an edited line at the same place.
//
// Fingerprints come late because many scanners number the lines that have the same text, and such a fingerprint passes
// to a copy that is added above. Git's line mapping has the same fault where two functions swap places.

import { groupBy } from "../../host/group-by.ts";
import { anchorOf, likeness, readAnchor, spanOf } from "./anchor.ts";
import { ignoreCommentsIn } from "./ignore-comments.ts";
import { type Current, type Earlier, type Fate, type Location, nearest, Pairing, type Tree } from "./pairing.ts";
import { assign, placesInOtherFiles, placesInOwnFile } from "./places.ts";
import { surroundingsAt } from "./same-code.ts";

export type { Current, Earlier, Fate, Location, Tree };

/** An edited line is still the finding's where it has kept this share of its words. */
const LEAST_LIKENESS = 0.6;
/** Code with fewer tokens around it says too little of where it came from. */
const LEAST_SURROUNDINGS = 8;

export interface Followed<E, C> {
  /** What became of each earlier finding. One that has no entry is gone, and so is its code. */
  fates: Map<E, Fate<C>>;
  /** The later findings that continue no earlier one. */
  unpaired: C[];
}

export function follow<E extends Earlier, C extends Current>(
  earlier: readonly E[],
  current: readonly C[],
  tree: Tree,
): Followed<E, C> {
  const pairing = new Pairing(earlier, current, tree);
  pairUntouched(pairing);
  pairByMessage(pairing);
  const ownPlaces = placesInOwnFile(pairing);
  assign(pairing, ownPlaces, (place) => place.isVouchedFor);
  pairMovedUntouched(pairing);
  assign(pairing, placesInOtherFiles(pairing), (place) => place.isVouchedFor);
  pairByFingerprint(pairing);
  assign(pairing, ownPlaces, (place) => place.reported.some((one) => pairing.isFree(one)));
  pairEdited(pairing);
  findSilencedEdits(pairing);
  assign(pairing, ownPlaces, () => true);
  for (const old of pairing.unpaired()) {
    const path = pairing.pathOf(old);
    if (old.line === null && (path === null || tree.has(path)))
      pairing.fates.set(old, { is: "unreported", isSure: true });
  }
  return { fates: pairing.fates, unpaired: pairing.free() } as Followed<E, C>;
}

/** Calls `pair` with the unpaired findings that share a key. One without a key takes no part. */
function forEachKey(
  pairing: Pairing,
  keyOf: (finding: Earlier | Current, path: string | null) => string | undefined,
  pair: (olds: Earlier[], news: Current[]) => void,
): void {
  const olds = groupBy(pairing.unpaired(), (old) => keyOf(old, pairing.pathOf(old)));
  olds.delete(undefined);
  if (olds.size === 0) return;
  for (const [key, news] of groupBy(pairing.free(), (one) => keyOf(one, one.path))) {
    const group = olds.get(key);
    if (group) pair(group, news);
  }
}

function pairInOrder(pairing: Pairing, olds: readonly Earlier[], news: readonly Current[], isSure: boolean): void {
  for (const [index, old] of olds.entries()) {
    const one = news[index];
    if (one) pairing.pair(old, one, isSure);
  }
}

function pairUntouched(pairing: Pairing): void {
  const isSame = (old?: Earlier, one?: Current): boolean =>
    !!old?.anchor && old.anchor === one?.anchor && old.rule === one.rule && old.message === one.message;
  const byPath = groupBy(pairing.earlier, (old) => pairing.pathOf(old));
  // Most findings stand before a file's first edit or after its last, and are paired without building a key.
  for (const [path, news] of groupBy(pairing.current, (one) => one.path)) {
    const olds = byPath.get(path) ?? [];
    while (isSame(olds.at(-1), news.at(-1))) pairing.pair(olds.pop() as Earlier, news.pop() as Current, true);
    for (let at = 0; isSame(olds[at], news[at]); at++) pairing.pair(olds[at] as Earlier, news[at] as Current, true);
  }
  forEachKey(
    pairing,
    ({ rule, message, anchor }, path) => anchor && `${rule}\0${path}\0${message}\0${anchor}`,
    (olds, news) => olds.length === news.length && pairInOrder(pairing, olds, news, true),
  );
}

function pairByMessage(pairing: Pairing): void {
  forEachKey(
    pairing,
    ({ rule, message }, path) => `${rule}\0${path}\0${message}`,
    (allOlds, allNews) => {
      const news = allNews.filter((one) => one.isAboutFile || !one.anchor);
      const olds = allOlds.filter((old) => !old.anchor || news.some((one) => one.isAboutFile && one.line === old.line));
      pairInOrder(pairing, olds, news, olds.length === news.length);
    },
  );
}

function pairMovedUntouched(pairing: Pairing): void {
  const { tree } = pairing;
  const hasSurroundings = ({ path, anchor = "" }: Current): boolean =>
    (tree.sourceOf(path)?.tokens.length ?? 0) - readAnchor(anchor).length >= LEAST_SURROUNDINGS;
  forEachKey(
    pairing,
    ({ rule, anchor }) => anchor && `${rule}\0${anchor}`,
    (olds, news) => {
      if (olds.length !== news.length) return;
      const haveMoved = olds.every(({ path }) => path !== null && !tree.has(path)) || news.every(hasSurroundings);
      if (haveMoved) pairInOrder(pairing, olds, news, true);
    },
  );
}

function pairByFingerprint(pairing: Pairing): void {
  forEachKey(
    pairing,
    ({ rule, fingerprint }) => fingerprint && `${rule}\0${fingerprint}`,
    ([old, ...otherOlds], [one, ...otherNews]) => {
      if (!old || !one || otherOlds.length + otherNews.length > 0) return;
      const textOf = ({ anchor }: Earlier): number | undefined => (anchor ? readAnchor(anchor).text : undefined);
      // The same text in the same file, at a place that nothing else vouches for, may be a copy.
      const mayBeCopy = pairing.pathOf(old) === one.path && !!old.anchor && textOf(old) === textOf(one);
      pairing.pair(old, one, !mayBeCopy && pairing.isOnlyOneWith(old.fingerprint));
    },
  );
}

/** How well a line would do as an earlier finding's, now edited. It is 0 where it is at another place. */
function placeScore(
  pairing: Pairing,
  old: Earlier,
  one: Pick<Current, "path" | "line" | "column" | "endLine">,
): number {
  const source = pairing.tree.sourceOf(one.path);
  const span = source && spanOf(source, one);
  if (!source || !span) return 0;
  const { above, below } = surroundingsAt(source, readAnchor(old.anchor ?? ""), span.start, span.length);
  const mapping = pairing.mappingOf(old);
  const isMapped = !!mapping && (one.line ?? 0) >= mapping.first && (one.line ?? 0) <= mapping.last;
  return above + below + Number(isMapped);
}

function pairEdited(pairing: Pairing): void {
  forEachKey(
    pairing,
    // Numbers in a message are often lengths, counts or lines.
    ({ rule, message, anchor }, path) => anchor && `${rule}\0${path}\0${message.replace(/\d+/g, "")}`,
    (olds, news) => {
      const isOnlyPair = olds.length === 1 && news.length === 1;
      const candidates = olds.flatMap((old) =>
        nearest(news, (one) => one.line ?? 0, pairing.expectedLine(old)).flatMap((one) => {
          const alike = likeness(readAnchor(old.anchor ?? ""), readAnchor(one.anchor ?? ""));
          const score = alike >= LEAST_LIKENESS ? placeScore(pairing, old, one) + Number(isOnlyPair) : 0;
          return score > 0 ? [{ old, one, score: score + alike }] : [];
        }),
      );
      for (const { old, one } of candidates.sort((a, b) => b.score - a.score)) {
        if (!pairing.fates.has(old) && pairing.isFree(one)) pairing.pair(old, one, false);
      }
    },
  );
}

/** A line that was edited as it gained an ignore comment is no longer reported, and is not gone. */
function findSilencedEdits(pairing: Pairing): void {
  for (const old of pairing.unpaired()) {
    const path = pairing.pathOf(old);
    const source = old.anchor ? pairing.tree.sourceOf(path) : undefined;
    if (!source || path === null) continue;
    const ignored = [...ignoreCommentsIn(source).forLines.keys()].map(
      (index) => index + (source.comments.has(index) ? 1 : 2),
    );
    for (const line of nearest(ignored, Number, pairing.expectedLine(old))) {
      const place = { path, line, column: null };
      const span = spanOf(source, place);
      if (!span || placeScore(pairing, old, place) === 0) continue;
      if (likeness(readAnchor(old.anchor ?? ""), readAnchor(anchorOf(source, span))) < LEAST_LIKENESS) continue;
      pairing.fates.set(old, { is: "unreported", at: { path, span }, isSure: true });
      break;
    }
  }
}
