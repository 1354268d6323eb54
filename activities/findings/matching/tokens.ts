// Turns a source file into a stream of tokens that formatters do not change. The stream omits line breaks, spacing,
// brackets, commas, semicolons, the kind of quote, and comments at the end of a line, so code that was only reformatted
// has the same stream. The tokenizer knows no language and needs none, because tokens are only compared.

import { countBelow } from "../../platform/index.ts";

/** The length of the longest range that `hashRange` accepts. */
export const MAX_TOKENS = 256;

const PRIME = 0x01000193;
const POWERS = [1];
while (POWERS.length <= MAX_TOKENS) POWERS.push(Math.imul(POWERS.at(-1) ?? 1, PRIME));

const [PUNCTUATION, WORD, LAYOUT, QUOTE] = [0, 1, 2, 3];
/** The kind of each ASCII character. Any other character is part of a word. */
const KINDS = Uint8Array.from({ length: 128 }, (_, code) => {
  const character = String.fromCharCode(code);
  if (/[\w$]/.test(character)) return WORD;
  return /["']/.test(character) ? QUOTE : /[\s(){},;\\]/.test(character) ? LAYOUT : PUNCTUATION;
});
/** The token for the start of a string. The string's end, and the quotes inside it, are not tokens. */
const QUOTE_TOKEN = hashText('"') & ~1;
const COMMA = ",".charCodeAt(0);

/** The files whose comments start with `#`. */
const HASH_COMMENTS = /(\.(pyi?|ipynb|rb|r|pl|(ba|z)?sh|ya?ml|toml|tf|hcl|cfg|ini|mk|ex|exs|nix|ps1)|(^|\/)[^./]+)$/i;

export interface TokenizedSource {
  lines: readonly string[];
  /** The hash of each token. A word's hash is odd, and any other token's is even. */
  tokens: readonly number[];
  /** The column, from 0, at which each token ends in its line. */
  ends: readonly number[];
  /** The index of each line's first token, followed by the total number of tokens. */
  lineStarts: readonly number[];
  /** The column at which a line's trailing comment begins, by the line's index. */
  comments: ReadonlyMap<number, number>;
  /** Prefix hashes, from which `hashRange` computes the hash of any range in constant time. */
  sums: Int32Array;
}

interface TokenStream {
  tokens: number[];
  ends: number[];
  /** The number of tokens at the moment when a string last ended. */
  afterString: number;
}

export function tokenize(path: string, lines: readonly string[]): TokenizedSource {
  const commentStarts = HASH_COMMENTS.test(path) ? ["#"] : ["//", "/*"];
  const stream: TokenStream = { tokens: [], ends: [], afterString: -1 };
  const lineStarts: number[] = [];
  const comments = new Map<number, number>();
  for (const [index, line] of lines.entries()) {
    lineStarts.push(stream.tokens.length);
    const comment = addTokens(stream, line, commentStarts);
    if (comment !== undefined) comments.set(index, comment);
  }
  lineStarts.push(stream.tokens.length);
  const sums = new Int32Array(stream.tokens.length + 1);
  for (let at = 0; at < stream.tokens.length; at++) {
    sums[at + 1] = mixHash(sums[at] ?? 0, stream.tokens[at] ?? 0);
  }
  return { tokens: stream.tokens, ends: stream.ends, lines, lineStarts, comments, sums };
}

/** Appends one line's tokens. Returns the start of the comment that follows the line's code, if there is one. */
function addTokens(stream: TokenStream, line: string, commentStarts: readonly string[]): number | undefined {
  let [openQuote, inTemplate, hasCode] = [0, false, false];
  for (let at = 0; at < line.length; ) {
    const start = at;
    const code = line.charCodeAt(at++);
    const kind = KINDS[code] ?? WORD;
    let token: number | undefined;
    if (kind === WORD) {
      while (at < line.length && (KINDS[line.charCodeAt(at)] ?? WORD) === WORD) at++;
      const isPrefix = at === start + 1 && !openQuote && KINDS[line.charCodeAt(at)] === QUOTE;
      // Formatters drop the `u` before a Python string, and join adjacent strings.
      const isDropped = isPrefix && (line[start] === "u" || stream.afterString === stream.tokens.length);
      if (!isDropped) token = hashText(line, start, at) | 1;
    } else if (kind === PUNCTUATION) {
      if (line[start] === "`" && !openQuote) inTemplate = !inTemplate;
      if (hasCode && !openQuote && !inTemplate && isTrailingComment(line, start, commentStarts)) return start;
      // The dash of a YAML list item is dropped, because it moves to whichever key comes first.
      if (hasCode || !line.startsWith("- ", start)) token = hashText(line, start, at) & ~1;
    } else if (kind === QUOTE && line[start - 1] !== "\\") {
      if (!openQuote && line.charCodeAt(at) === code && line.charCodeAt(at + 1) === code) {
        at += 2;
        token = QUOTE_TOKEN;
      } else if (!openQuote) {
        openQuote = code;
        if (stream.afterString !== stream.tokens.length) token = QUOTE_TOKEN;
      } else if (openQuote === code) {
        openQuote = 0;
        stream.afterString = stream.tokens.length;
      }
    } else if (code === COMMA && !openQuote) stream.afterString = -1;
    if (token !== undefined) {
      stream.tokens.push(token);
      stream.ends.push(at);
    }
    hasCode ||= code > 32;
  }
  return undefined;
}

function isTrailingComment(line: string, at: number, commentStarts: readonly string[]): boolean {
  if (!commentStarts.some((start) => line.startsWith(start, at)) || !/[\s;,)]/.test(line[at - 1] ?? "")) return false;
  // A block comment that is closed before the end of the line may be followed by code.
  const trimmed = line.trimEnd();
  return !line.startsWith("/*", at) || (trimmed.endsWith("*/") && line.indexOf("*/", at) === trimmed.length - 2);
}

/** Returns the index of the line that holds a token. */
export function findTokenLine({ lineStarts }: TokenizedSource, token: number): number {
  return Math.min(countBelow(lineStarts, Number, token + 1), lineStarts.length - 1) - 1;
}

/** Returns the hash of the tokens from `from` up to `to`. The hash of an empty range is 0. */
export function hashRange({ sums }: Pick<TokenizedSource, "sums">, from: number, to: number): number {
  return ((sums[to] ?? 0) - Math.imul(sums[from] ?? 0, POWERS[to - from] ?? 0)) | 0;
}

export function hashText(text: string, from = 0, to = text.length): number {
  let hash = 0x811c9dc5;
  for (let at = from; at < to; at++) hash = Math.imul(hash ^ text.charCodeAt(at), PRIME);
  return Math.imul(hash ^ (hash >>> 15), 0x85ebca6b) ^ (hash >>> 13);
}

export const mixHash = (hash: number, value: number): number => (Math.imul(hash, PRIME) + value) | 0;
