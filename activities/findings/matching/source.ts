import { type Scope, scopesOf } from "./scopes.ts";
import { type Tokenized, tokenize } from "./tokens.ts";

export interface Source extends Tokenized {
  /** By the index of the line. */
  scopes: readonly Scope[];
}

export function parseSource(path: string, lines: readonly string[]): Source {
  const file = tokenize(path, lines);
  return { ...file, scopes: scopesOf(path, file) };
}

export const splitLines = (text: string): string[] => text.replace(/^\uFEFF/, "").split(/\r\n?|\n/);

/** The magics whose cells are still Python. */
const OTHER_LANGUAGE = /^\s*%%(?!(capture|debug|ipytest|prun|pypy|python3?|time|timeit)\b)/;

/** A Jupyter notebook's code as ruff numbers it: the lines of its Python cells, one after another. */
export function linesOfNotebook(json: string): string[] | undefined {
  try {
    const { cells }: { cells: { cell_type: string; source: string | string[] }[] } = JSON.parse(json);
    const texts = cells.filter((cell) => cell.cell_type === "code").map((cell) => [cell.source].flat().join(""));
    return splitLines(texts.filter((text) => !OTHER_LANGUAGE.test(text)).join("\n"));
  } catch {
    return undefined;
  }
}
