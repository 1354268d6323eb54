import { createColors } from "picocolors";
import { plainText } from "../../activities/host/plain-text.ts";

export const colors = createColors(
  Boolean(process.stdout.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb",
);

/** Data, on standard output. Text that came from a sandbox must have gone through `plainText`. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(data: unknown): void {
  print(JSON.stringify(data, null, 2));
}

/** All that is not data, on standard error. */
export function warn(text: string): void {
  process.stderr.write(`${plainText(text)}\n`);
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, "  ");

export type Cell = string | { text: string; color(text: string): string };

/** Aligned columns under a header. A cell is one line of plain text, whatever it held. */
export function table(header: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const cells = [header.map((text) => ({ text, color: colors.dim })), ...rows].map((row) =>
    row.map((cell) => {
      const { text, color } = typeof cell === "string" ? { text: cell, color: String } : cell;
      return { text: plainText(text).replace(/\s+/g, " "), color };
    }),
  );
  const widths = header.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column]?.text.length ?? 0), 0),
  );
  const padded = ({ text, color }: { text: string; color(text: string): string }, column: number): string =>
    color(text) + " ".repeat((widths[column] ?? 0) - text.length);
  return cells.map((row) => row.map(padded).join("  ").trimEnd()).join("\n");
}
