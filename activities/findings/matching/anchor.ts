// An anchor is what a finding keeps of its code: hashes of its own tokens and of those around it. It holds no source
// text, and needs no earlier commit, so it serves a plain folder and a rewritten history as well as any other.

import { ignoreCommentsAt } from "./ignore-comments.ts";
import { hashOf, hashText, lineOfToken, MOST_TOKENS, type Source } from "./source.ts";

/** A finding's place as a report gives it, from 1. */
export interface Place {
  line: number | null;
  column: number | null;
  endLine?: number;
}

/** A finding's tokens: those of its lines. */
export interface Span {
  start: number;
  length: number;
  /** The token that the finding points at, counted from `start`. */
  offset: number;
  /** The hash of the comment at the end of the line, where the finding points into that. Otherwise 0. */
  comment: number;
  /** How many more lines it has, where it has too many to be known by them all. */
  moreLines: number;
}

export interface Anchor extends Omit<Span, "start"> {
  text: number;
  scope: number;
  /** The tokens right before and after it. */
  before: number;
  after: number;
  /** The number and the hash of the ignore comments that may apply to it. */
  ignoreCount: number;
  ignores: number;
  /** Two Bloom filters of 32 bits, over its words. */
  words: readonly number[];
  /** The hash of each window that ends where its tokens start. */
  above: readonly number[];
  /** The hash of each window that starts where its tokens end. */
  below: readonly number[];
}

/** The sizes of the windows, in tokens. A window is cut short at the start or the end of the file. */
export const WINDOWS = [2, 4, 8, 16, 64] as const;

/** A longer finding, as of a whole function, is known by its first line, so that not every edit changes it. */
const MOST_LINES = 8;
const FIELDS = 11 + 2 * WINDOWS.length;
const scratch = Buffer.alloc(4 * FIELDS);
const fields = new DataView(scratch.buffer, scratch.byteOffset, scratch.length);

export const UNKNOWN_SCOPE = -1;

/** Stands for code of which nothing is known, and that is found nowhere. */
export const NO_CODE = Buffer.alloc(4 * FIELDS).toString("base64");

/** Nothing, where the file has no such line or no token. A line without tokens goes with the nearest that has some. */
export function spanOf(source: Source, { line, column, endLine }: Place): Span | undefined {
  const { lineStarts, tokens, ends } = source;
  if (line === null || line > source.lines.length || tokens.length === 0) return undefined;
  const further =
    Math.min(Math.max((endLine ?? line) - line, 0), source.lines.length - line) || linesOfCall(source, line - 1);
  const moreLines = further < MOST_LINES ? 0 : further;
  let [start = 0, end = 0] = [lineStarts[line - 1], lineStarts[line + further - moreLines]];
  let [at, lineEnd = 0] = [start, lineStarts[line]];
  while (at < lineEnd - 1) {
    const middle = (at + lineEnd - 1) >>> 1;
    if ((ends[middle] ?? 0) < (column ?? 0)) at = middle + 1;
    else lineEnd = middle + 1;
  }
  if (start === end) {
    const nearest = lineOfToken(source, Math.min(start, tokens.length - 1));
    [at = 0, start = 0, end = 0] = [lineStarts[nearest], lineStarts[nearest], lineStarts[nearest + 1]];
  }
  // In a minified file it is known by the tokens near it.
  if (end - start > MOST_TOKENS) [start, end] = [Math.max(start, at - 8), Math.min(end, at + 24)];
  const commentStart = source.comments.get(line - 1) ?? Number.POSITIVE_INFINITY;
  const comment = (column ?? 0) > commentStart ? hashText(source.lines[line - 1] ?? "", commentStart) : 0;
  return { start, length: end - start, offset: at - start, comment, moreLines };
}

/** How many more lines the arguments of a call take. Many scanners name only its first. */
function linesOfCall({ lines, comments }: Source, first: number): number {
  let depth = 0;
  for (let more = 0; more < MOST_LINES; more++) {
    const code = lines[first + more]?.slice(0, comments.get(first + more)).trimEnd() ?? "";
    if (more === 0 && !code.endsWith("(") && !code.endsWith(",")) return 0;
    if (code.length > 1000) return 0;
    depth += code.split("(").length - code.split(")").length;
    if (depth <= 0) return more;
  }
  return 0;
}

export function ignoreCommentsOf(source: Source, { start, length, moreLines }: Span): string[] {
  const last = lineOfToken(source, start + length - 1) + moreLines;
  // Brackets are no tokens, and a comment may follow the one that closes a call.
  const closing = /^\s*[)\]}]/.test(source.lines[last + 1] ?? "") ? 1 : 0;
  return ignoreCommentsAt(source, lineOfToken(source, start), last + closing);
}

/** The anchor of a span, as it is stored. */
export function anchorOf(source: Source, span: Span): string {
  const { start, length } = span;
  const end = start + length;
  const words = [0, 0];
  for (let at = start; at < end; at++) {
    const token = source.tokens[at] ?? 0;
    if (token & 1) words[(token >>> 6) & 1] = (words[(token >>> 6) & 1] ?? 0) | (1 << (token >>> 1));
  }
  const ignores = ignoreCommentsOf(source, span);
  let size = 0;
  const put = (value = 0): void => fields.setInt32(4 * size++, value);
  put(length);
  put(span.offset);
  put(span.comment);
  put(span.moreLines);
  put(hashOf(source, start, end));
  put(scopeAt(source, start));
  put(edgeOf(source, start - 1) | (edgeOf(source, end) << 16));
  put(ignores.length);
  put(ignores.length > 0 ? hashText(ignores.join()) : 0);
  for (const half of words) put(half);
  for (const window of WINDOWS) put(hashAbove(source, start, window));
  for (const window of WINDOWS) put(hashBelow(source, end, window));
  return scratch.toString("base64");
}

export function readAnchor(stored: string): Anchor {
  scratch.fill(0).write(stored, "base64");
  let size = 0;
  const next = (): number => fields.getInt32(4 * size++);
  return {
    length: Math.min(Math.max(next(), 0), MOST_TOKENS),
    offset: next(),
    comment: next(),
    moreLines: next(),
    text: next(),
    scope: next(),
    before: fields.getUint16(4 * size + 2),
    after: next() >>> 16,
    ignoreCount: next(),
    ignores: next(),
    words: [next(), next()],
    above: WINDOWS.map(next),
    below: WINDOWS.map(next),
  };
}

/** The same code, with nothing known of what stood around it. */
export function withoutSurroundings(stored: string): string {
  scratch.write(stored, "base64");
  return scratch
    .fill(0xff, 4 * 5, 4 * 7)
    .fill(0xff, 4 * 11)
    .toString("base64");
}

export const edgeOf = ({ tokens }: Source, token: number): number => (tokens[token] ?? 0) >>> 16;

export const scopeAt = (source: Source, token: number): number => source.scopes[lineOfToken(source, token)] ?? 0;

export const hashAbove = (source: Source, start: number, window: number): number =>
  hashOf(source, Math.max(start - window, 0), start);

export const hashBelow = (source: Source, end: number, window: number): number =>
  hashOf(source, end, Math.min(end + window, source.tokens.length));

/** The share of the shorter one's words that the other has too, from 0 to 1. */
export function likeness({ words: [a = 0, b = 0] }: Anchor, { words: [c = 0, d = 0] }: Anchor): number {
  return (bitsIn(a & c) + bitsIn(b & d)) / Math.max(Math.min(bitsIn(a) + bitsIn(b), bitsIn(c) + bitsIn(d)), 1);
}

const bitsIn = (number: number): number => (number === 0 ? 0 : 1 + bitsIn(number & (number - 1)));
