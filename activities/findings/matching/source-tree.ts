// The repository's files as matching sees them: read on demand, parsed into tokens and scopes, and cached.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { readUntrusted } from "../../platform/index.ts";
import type { FileChange } from "./git-changes.ts";
import { findScopes, type Scope } from "./scopes.ts";
import { type TokenizedSource, tokenize } from "./tokens.ts";

const MAX_SOURCE_BYTES = 32 * 2 ** 20;
/** A large repository's sources do not all fit in memory. Each pass goes file by file, so a cache suffices. */
const MAX_CACHED_LINES = 500_000;

/** A notebook cell that begins with a magic command, other than those whose cells are still Python. */
const OTHER_LANGUAGE = /^\s*%%(?!(capture|debug|ipytest|prun|pypy|python3?|time|timeit)\b)/;

/** The repository as the current scan saw it. */
export interface SourceTree {
  has(path: string): boolean;
  getLines(path: string | null): readonly string[] | undefined;
  getSource(path: string | null): ParsedSource | undefined;
  /** The files that differ from the last scan's, by their old path. Known only if both scans were of commits. */
  changesByOldPath?: ReadonlyMap<string | null, FileChange>;
  /** The same files, by their current path. */
  changesByNewPath?: ReadonlyMap<string | null, FileChange>;
}

export interface ParsedSource extends TokenizedSource {
  /** The scope of each line, by the line's index. */
  scopes: readonly Scope[];
}

interface SourceFiles {
  has(path: string): boolean;
  read(path: string): string | undefined;
  /** In a notebook, the scanner's line numbers count the code of the cells, and not the lines of the JSON. */
  countsCells?: boolean;
}

interface CacheEntry {
  lines?: readonly string[];
  source?: ParsedSource;
}

export function createSourceTree({ has, read, countsCells }: SourceFiles, changes?: readonly FileChange[]): SourceTree {
  const cache = new Map<string, CacheEntry>();
  let cachedLines = 0;
  const isNotebook = (path: string | null): boolean => !!countsCells && !!path?.endsWith(".ipynb");
  // A notebook's hunks are dropped, because git counts the lines of the JSON.
  const usable = changes?.map((change) => (isNotebook(change.to) ? { ...change, hunks: null } : change));
  const loadEntry = (path: string): CacheEntry => {
    const cached = cache.get(path);
    if (cached) return cached;
    for (const [oldest, { lines }] of cachedLines > MAX_CACHED_LINES ? cache : []) {
      cache.delete(oldest);
      cachedLines -= lines?.length ?? 0;
      if (cachedLines <= MAX_CACHED_LINES) break;
    }
    const text = read(path);
    const entry = { lines: text === undefined ? undefined : splitLines(text) };
    cache.set(path, entry);
    cachedLines += entry.lines?.length ?? 0;
    return entry;
  };
  return {
    has,
    getLines: (path) => (path === null ? undefined : loadEntry(path).lines),
    getSource(path) {
      if (path === null) return undefined;
      const entry = loadEntry(path);
      if (!entry.lines || entry.source) return entry.source;
      const cells = isNotebook(path) ? readNotebookLines(entry.lines.join("\n")) : undefined;
      entry.source = parseSource(path, cells ?? entry.lines);
      return entry.source;
    },
    changesByOldPath:
      usable && new Map(usable.flatMap((change) => (change.from === null ? [] : [[change.from, change]]))),
    changesByNewPath: usable && new Map(usable.flatMap((change) => (change.to === null ? [] : [[change.to, change]]))),
  };
}

/** Opens the files of a folder that a sandbox may have written. */
export const openSourceFiles = (folder: string): SourceFiles => ({
  has: (path) => existsSync(join(folder, path)),
  read: (path) =>
    path.includes("\0")
      ? undefined
      : readUntrusted(join(folder, path), { limit: MAX_SOURCE_BYTES, under: folder })?.data.toString(),
});

export const parseText = (path: string, text: string): ParsedSource => parseSource(path, splitLines(text));

function parseSource(path: string, lines: readonly string[]): ParsedSource {
  const file = tokenize(path, lines);
  return { ...file, scopes: findScopes(path, file) };
}

const splitLines = (text: string): string[] => text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);

/** Returns a Jupyter notebook's code as ruff numbers it: the lines of its Python cells, one cell after another. */
function readNotebookLines(json: string): string[] | undefined {
  try {
    const { cells }: { cells: { cell_type: string; source: string | string[] }[] } = JSON.parse(json);
    const texts = cells.filter((cell) => cell.cell_type === "code").map((cell) => [cell.source].flat().join(""));
    return splitLines(texts.filter((text) => !OTHER_LANGUAGE.test(text)).join("\n"));
  } catch {
    return undefined;
  }
}
