// An anchor is what a finding keeps of its code: hashes of its own tokens and of those around it. It holds no source
// text, and needs no earlier commit, so it serves a plain folder and a rewritten history as well as any other.

import { type IgnoreComment, ignoreCommentsAt } from "./ignore-comments.ts";
import { type Scope, TOP_LEVEL } from "./scopes.ts";
import type { Source } from "./source.ts";
import { hashOf, hashText, lineOfToken, MOST_TOKENS } from "./tokens.ts";

/** A finding's place as a report gives it, from 1. */
export interface Region {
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
  /** Of its scope: the whole name, its own name alone, its decorators, and its tokens above the finding. */
  scope: number;
  ownName: number;
  decorators: number;
  body: number;
  /** The token that it points at. */
  target: number;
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
const FIELDS = 15 + 2 * WINDOWS.length;
const scratch = Buffer.alloc(4 * FIELDS);
const fields = new DataView(scratch.buffer, scratch.byteOffset, scratch.length);

export const UNKNOWN_SCOPE = -1;

/** Stands for code of which nothing is known, and that is found nowhere. */
export const NO_CODE = Buffer.alloc(4 * FIELDS).toString("base64");

/** Nothing, where the file has no such line or no token. A line without tokens goes with the nearest that has some. */
export function spanOf(source: Source, { line, column, endLine }: Region): Span | undefined {
  const { lineStarts, tokens, ends } = source;
  if (line === null || line > source.lines.length || tokens.length === 0) return undefined;
  const first = startOfCall(source, line - 1, column);
  const last = Math.max(Math.min(endLine ?? line, source.lines.length) - 1, endOfCall(source, first), line - 1);
  const moreLines = last - first < MOST_LINES ? 0 : last - line + 1;
  let [start = 0, end = 0] =
    moreLines > 0 ? [lineStarts[line - 1], lineStarts[line]] : [lineStarts[first], lineStarts[last + 1]];
  let [at, lineEnd = 0] = [lineStarts[line - 1] ?? 0, lineStarts[line]];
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
  return { start, length: end - start, offset: Math.min(at, end - 1) - start, comment, moreLines };
}

const codeOf = ({ lines, comments }: Source, index: number): string =>
  lines[index]?.slice(0, Math.min(comments.get(index) ?? 1000, 1000)).trimEnd() ?? "";

function openParentheses(code: string): number {
  let open = 0;
  for (let at = 0; at < code.length; at++) open += Number(code[at] === "(") - Number(code[at] === ")");
  return open;
}

/** Whether a line leaves a call open, other than for the body of a callback. */
const opensCall = (code: string): boolean => openParentheses(code) > 0 && !/[{:]$/.test(code);

/** The first line of the call that a finding is about, where its scanner names only the line of an argument. */
function startOfCall(source: Source, index: number, column: number | null): number {
  const indentOf = (at: number): number => source.lines[at]?.search(/\S|$/) ?? 0;
  if ((column ?? 0) > indentOf(index)) return index;
  let above = index - 1;
  while (above >= 0 && index - above < MOST_LINES && indentOf(above) >= indentOf(index)) above--;
  return indentOf(above) < indentOf(index) && opensCall(codeOf(source, above)) && endOfCall(source, above) >= index
    ? above
    : index;
}

/** The last line of a short call that begins on this one. Many scanners name only its first. */
function endOfCall(source: Source, first: number): number {
  if (!source.lines[first]?.includes("(") || !opensCall(codeOf(source, first))) return first;
  for (let [index, open] = [first, 0]; index < first + MOST_LINES; index++) {
    open += openParentheses(codeOf(source, index));
    if (open <= 0) return index;
  }
  return first;
}

export function ignoreCommentsOf(source: Source, { start, length, moreLines }: Span): IgnoreComment[] {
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
  const scope = scopeAt(source, start);
  return writeAnchor({
    length,
    offset: span.offset,
    comment: span.comment,
    moreLines: span.moreLines,
    text: hashOf(source, start, end),
    scope: scope.name,
    ownName: scope.shorterNames.at(-1) ?? scope.name,
    decorators: scope.decorators,
    body: bodyHash(source, scope, start),
    target: source.tokens[start + span.offset] ?? 0,
    before: shortHashAt(source, start - 1),
    after: shortHashAt(source, end),
    ignoreCount: ignores.length,
    ignores: ignores.reduce((sum, { text }) => (sum + hashText(text)) | 0, 0),
    words,
    above: WINDOWS.map((window) => hashAbove(source, start, window)),
    below: WINDOWS.map((window) => hashBelow(source, end, window)),
  });
}

// The order of the fields is a stored format.
function writeAnchor(anchor: Anchor): string {
  let size = 0;
  const put = (value: number): void => fields.setInt32(4 * size++, value);
  put(anchor.length);
  put(anchor.offset);
  put(anchor.comment);
  put(anchor.moreLines);
  put(anchor.text);
  put(anchor.scope);
  put(anchor.ownName);
  put(anchor.decorators);
  put(anchor.body);
  put(anchor.target);
  put((anchor.after << 16) | anchor.before);
  put(anchor.ignoreCount);
  put(anchor.ignores);
  for (const value of anchor.words) put(value);
  for (const value of anchor.above) put(value);
  for (const value of anchor.below) put(value);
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
    ownName: next(),
    decorators: next(),
    body: next(),
    target: next(),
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
  const unknown = WINDOWS.map(() => -1);
  return writeAnchor({ ...readAnchor(stored), scope: UNKNOWN_SCOPE, body: -1, above: unknown, below: unknown });
}

export const shortHashAt = ({ tokens }: Source, token: number): number => (tokens[token] ?? 0) >>> 16;

export const scopeAt = (source: Source, token: number): Scope => source.scopes[lineOfToken(source, token)] ?? TOP_LEVEL;

export function bodyHash(source: Source, { name, bodyStart }: Scope, start: number): number {
  return name === 0 ? 0 : hashOf(source, Math.min(Math.max(bodyStart, start - MOST_TOKENS), start), start);
}

export const hashAbove = (source: Source, start: number, window: number): number =>
  hashOf(source, Math.max(start - window, 0), start);

export const hashBelow = (source: Source, end: number, window: number): number =>
  hashOf(source, end, Math.min(end + window, source.tokens.length));

/** The share of the shorter one's words that the other has too, from 0 to 1. */
export function likeness({ words: [a = 0, b = 0] }: Anchor, { words: [c = 0, d = 0] }: Anchor): number {
  return (bitsIn(a & c) + bitsIn(b & d)) / Math.max(Math.min(bitsIn(a) + bitsIn(b), bitsIn(c) + bitsIn(d)), 1);
}

const bitsIn = (number: number): number => (number === 0 ? 0 : 1 + bitsIn(number & (number - 1)));
