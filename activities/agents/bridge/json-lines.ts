import { closeSync, openSync, readSync } from "node:fs";
import { sizeOf } from "./home-files.ts";

// biome-ignore lint/suspicious/noExplicitAny: another program's JSON
export type Json = any;

const CHUNK_BYTES = 4 * 1024 * 1024;

/**
 * Calls `visit` with each JSON object that stands on a whole line from the offset on, and gives the offset after the
 * last such line. A transcript can be larger than a string may be, so it is read in chunks.
 */
export function visitJsonLines(path: string, from: number, visit: (entry: Json) => void): number {
  const size = sizeOf(path);
  if (size <= from) return size;
  const file = openSync(path, "r");
  let [offset, rest] = [from, Buffer.alloc(0)];
  try {
    while (offset < size) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - offset));
      const length = readSync(file, chunk, 0, chunk.length, offset);
      if (length === 0) break;
      offset += length;
      const data = Buffer.concat([rest, chunk.subarray(0, length)]);
      const whole = data.lastIndexOf("\n") + 1;
      for (const entry of data.toString("utf8", 0, whole).split("\n").map(parseJson)) if (entry) visit(entry);
      rest = data.subarray(whole);
    }
  } finally {
    closeSync(file);
  }
  return offset - rest.length;
}

export function readJsonLines(path: string, from = 0): Json[] {
  const entries: Json[] = [];
  visitJsonLines(path, from, (entry) => entries.push(entry));
  return entries;
}

/** Gives nothing for a text that is absent, or that a kill has torn. */
export function parseJson(text: string | undefined): Json {
  try {
    return JSON.parse(text ?? "");
  } catch {
    return undefined;
  }
}
