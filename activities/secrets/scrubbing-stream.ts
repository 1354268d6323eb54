import { Transform } from "node:stream";
import { patternOf, REDACTED, SHORTEST_PART, spellingsOf } from "./scrubber.ts";

/** Whoever types at a terminal, or speaks a protocol, is waiting for the bytes that are held back. */
const HOLD_MS = 50;

/** One character for each byte, so that what is not text passes through as it came. */
const BYTES = "latin1";

/**
 * Replaces the values wherever they stand, also across chunks, and changes no other byte. `values` is asked for each
 * chunk, since a conversation may get a new token while a command runs.
 */
export function scrubbingStream(values: () => Promise<readonly string[]>, onRedaction: () => void): Transform {
  /** The end of the output so far, where that may be the start of a value. */
  let held = "";
  /** How much of `held` has been let through. */
  let shown = 0;
  let spellings: string[] = [];
  let timer: NodeJS.Timeout | undefined;

  function show(text: string): void {
    if (text) stream.push(Buffer.from(text, BYTES));
  }

  /** Shows `held` up to `end`, and to the end of a value that starts before it. */
  function release(end: number): void {
    let done = 0;
    for (const { 0: value, index } of spellings.length > 0 ? held.matchAll(patternOf(spellings)) : []) {
      if (index >= end) break;
      show(held.slice(Math.max(done, shown), index) + REDACTED);
      onRedaction();
      done = index + value.length;
    }
    show(held.slice(Math.max(done, shown), end));
    done = Math.max(done, end);
    held = held.slice(done);
    shown = Math.max(0, shown - done);
  }

  function showShortStart(): void {
    if (held.length >= SHORTEST_PART || spellings.some((spelling) => held.includes(spelling))) return;
    show(held.slice(shown));
    shown = held.length;
  }

  const stream: Transform = new Transform({
    transform(chunk: Buffer, _, done) {
      clearTimeout(timer);
      values().then((current) => {
        spellings = spellingsOf(current).map((spelling) => Buffer.from(spelling).toString(BYTES));
        held += chunk.toString(BYTES);
        release(Math.min(held.length, ...spellings.map((spelling) => cutStart(held, spelling))));
        if (held) timer = setTimeout(showShortStart, HOLD_MS);
        done();
      }, done);
    },
    flush(done) {
      clearTimeout(timer);
      if (held.length >= SHORTEST_PART) spellings = [held];
      release(held.length);
      done();
    },
  });
  return stream;
}

/** Where a value starts that the text's end cuts short, or else the text's length. */
function cutStart(text: string, value: string): number {
  let at = text.indexOf(value.charAt(0), text.length - value.length + 1);
  while (at >= 0 && !value.startsWith(text.slice(at))) at = text.indexOf(value.charAt(0), at + 1);
  return at < 0 ? text.length : at;
}
