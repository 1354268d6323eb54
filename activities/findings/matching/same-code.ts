// Finds where the code of earlier findings now stands, and weighs each such place by what surrounds it.

import { countBelow } from "../../host/count-below.ts";
import { type Anchor, edgeOf, hashAbove, hashBelow, scopeAt, WINDOWS } from "./anchor.ts";
import { hashOf, lineOfToken, type Source } from "./source.ts";

/** How far the code around a place agrees with what an anchor remembers. */
export interface Surroundings {
  /** How many of the windows above it agree, from the nearest. */
  above: number;
  below: number;
  sameScope: boolean;
}

/** Things by the length of their code, and then by its hash. */
export type ByCode<T> = Map<number, Map<number, T[]>>;

export function byCode<T extends { anchor: Anchor }>(items: Iterable<T>): ByCode<T> {
  const index: ByCode<T> = new Map();
  for (const item of items) {
    const { length, text } = item.anchor;
    if (length === 0) continue;
    const byText = index.get(length) ?? new Map<number, T[]>();
    if (!byText.get(text)?.push(item)) byText.set(text, [item]);
    index.set(length, byText);
  }
  return index;
}

/** For each group of things with the same code, the tokens at which that code starts. It must touch `from` to `to`. */
export function findCode<T>(source: Source, index: ByCode<T>, from = 0, to = source.tokens.length): Map<T[], number[]> {
  const starts = new Map<T[], number[]>();
  for (const [length, byText] of index) {
    const last = Math.min(to - 1, source.tokens.length - length);
    for (let start = Math.max(from - length + 1, 0); start <= last; start++) {
      const group = byText.get(hashOf(source, start, start + length));
      if (group && !starts.get(group)?.push(start)) starts.set(group, [start]);
    }
  }
  return starts;
}

/** Beyond the edge of a file all windows are the same, so only the first that reaches it counts. */
function agreeing(available: number, agrees: (window: number, index: number) => boolean): number {
  let count = 0;
  for (const window of WINDOWS) {
    if (!agrees(window, count)) break;
    count++;
    if (window > available) break;
  }
  return count;
}

export function surroundingsAt(source: Source, anchor: Anchor, start: number, length = anchor.length): Surroundings {
  return {
    above: agreeing(start, (window, index) => hashAbove(source, start, window) === anchor.above[index]),
    below: agreeing(
      source.tokens.length - start - length,
      (window, index) => hashBelow(source, start + length, window) === anchor.below[index],
    ),
    sameScope: scopeAt(source, start) === anchor.scope,
  };
}

/**
 * Whether the code at `start` is all there is to it. `eval(code)` is not found in `eval(code + input)`, but it is found
 * in a line that a formatter has joined with the next.
 */
export function standsAlone(source: Source, { length, before, after }: Anchor, start: number): boolean {
  const startsLine = (token: number): boolean =>
    token === source.tokens.length || source.lineStarts[lineOfToken(source, token)] === token;
  return (
    (edgeOf(source, start - 1) === before || startsLine(start)) &&
    (edgeOf(source, start + length) === after || startsLine(start + length))
  );
}

const shortRanges = new WeakMap<Source, Int32Array>();

/** Whether the tokens that stood right above the code are still anywhere in the file, so that it only moved. */
export function hasOldNeighbours(source: Source, { above: [, neighbours = 0] }: Anchor): boolean {
  const [{ length }, longest] = [source.tokens, WINDOWS[1]];
  // Near the start of a file the window was shorter, so the ranges of each length up to its own count.
  const hashes =
    shortRanges.get(source) ??
    Int32Array.from({ length: length * longest }, (_, at) => {
      const start = Math.floor(at / longest);
      return hashOf(source, start, Math.min(start + 1 + (at % longest), length));
    }).sort();
  shortRanges.set(source, hashes);
  return neighbours === 0 || hashes[countBelow(hashes, Number, neighbours)] === neighbours;
}

/** The number of tokens in the windows that agree. The edge of a file agrees with any other edge, and is no token. */
export function agreeingTokens(windows: number, available: number): number {
  return Math.min(WINDOWS[windows - 1] ?? 0, available);
}
