// A person approves a patch as it is shown, so masking must never hide what the patch does. A fixer could otherwise
// put its code between the first and last lines of a private key.

import { escapeControlChars } from "../platform/index.ts";
import { findSecrets, maskSpans, type Span } from "../secrets/index.ts";

/** A word with no space, bracket or quote, which can hold a credential but not a statement. */
const SINGLE_WORD = /^[\w.+/=-]+$/;

/** Returns a patch for a person to read. Secrets are masked, but every line and its mark stay, as does added code. */
export function showPatch(patch: Buffer): string {
  const hunks = patch.toString().split(/(?<=\n)(?=@@ |diff --git )/);
  return escapeControlChars(hunks.map((text) => (text.startsWith("@@ ") ? maskHunk(text) : text)).join(""));
}

function maskHunk(hunk: string): string {
  const lines = hunk.split("\n");
  // The hunk's header quotes a line of the old file too.
  const before = findSecretsByLine(lines.map((line) => (line.startsWith("+") ? undefined : line.slice(1))));
  const after = findSecretsByLine(lines.map((line) => (line.startsWith("-") ? undefined : line.slice(1))));
  const textOf = (index: number, [start, end]: Span): string => lines[index]?.slice(start + 1, end + 1) ?? "";
  const known = new Set(before.flatMap((spans, index) => spans.map((span) => textOf(index, span))));
  const mayMask = (text: string): boolean => known.has(text) || SINGLE_WORD.test(text.replace(/\r$/, ""));
  return lines
    .map((line, index) => {
      const spans = line.startsWith("+") ? after[index]?.filter((span) => mayMask(textOf(index, span))) : before[index];
      return line.charAt(0) + maskSpans(line.slice(1), spans ?? []);
    })
    .join("\n");
}

/** Finds the secrets in the text that the defined lines make up. Returns each line's parts of them. */
function findSecretsByLine(lines: readonly (string | undefined)[]): Span[][] {
  const spans = findSecrets(lines.filter((line) => line !== undefined).join("\n")).sort(([a], [b]) => b - a);
  let [offset, open] = [0, [] as Span[]];
  return lines.map((line) => {
    if (line === undefined) return [];
    const [from, to] = [offset, offset + line.length];
    offset = to + 1;
    while ((spans.at(-1)?.[0] ?? to) < to) open.push(spans.pop() as Span);
    open = open.filter(([, end]) => end > from);
    return line ? open.map(([start, end]): Span => [Math.max(start, from) - from, Math.min(end, to) - from]) : [];
  });
}
