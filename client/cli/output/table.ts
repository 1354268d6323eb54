import stringWidth from "string-width";
import { stripControls } from "../../../activities/platform/index.ts";
import { colors, wrap } from "./print.ts";

export type Cell = string | { text: string; color?(text: string): string; indent?: number };

/** The narrowest last column that is worth wrapping. */
const MIN_WRAP_WIDTH = 12;

/**
 * Formats aligned columns under a header. Control characters are removed from each cell. In a terminal, the last column
 * wraps.
 */
export function table(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const cells = [header.map((text) => ({ text, color: colors.dim })), ...rows].map((row) =>
    row.map((cell) => {
      const {
        text,
        color = String,
        indent = 0,
      }: Exclude<Cell, string> = typeof cell === "string" ? { text: cell } : cell;
      return { text: " ".repeat(indent) + stripControls(text).replace(/\s+/g, " "), color };
    }),
  );
  const widths = header.map((_, column) =>
    cells.reduce((max, row) => Math.max(max, displayWidth(row[column]?.text ?? "")), 0),
  );
  const padded = ({ text, color }: { text: string; color(text: string): string }, column: number): string =>
    color(text) + " ".repeat((widths[column] ?? 0) - displayWidth(text));
  const margin = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const lastWidth = (process.stdout.columns || Number.POSITIVE_INFINITY) - margin;
  const lineOf = (row: (typeof cells)[number]): string => {
    const { text, color } = row.at(-1) ?? { text: "", color: String };
    const last =
      lastWidth < MIN_WRAP_WIDTH
        ? text
        : wrap(text, lastWidth, displayWidth).replaceAll("\n", `\n${" ".repeat(margin)}`);
    return [...row.slice(0, -1).map(padded), color(last)].join("  ").trimEnd();
  };
  return cells.map(lineOf).join("\n");
}

/** The columns that a text takes in a terminal: two for a CJK character. ASCII skips string-width, which is slow. */
export const displayWidth = (text: string): number => (/^[ -~]*$/.test(text) ? text.length : stringWidth(text));
