import { createColors } from "picocolors";
import { stripControls } from "../../../activities/platform/index.ts";

export const colors = createColors(
  Boolean(process.stdout.isTTY) && !process.env.NO_COLOR && process.env.TERM !== "dumb",
);

/** Prints data on standard output. Text that came from a sandbox must first go through `plainText`. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

export function printJson(data: unknown): void {
  print(JSON.stringify(data, null, 2));
}

/** Prints anything that is not data, on standard error. */
export function warn(text: string): void {
  process.stderr.write(`${wrap(stripControls(text), process.stderr.columns ?? 0)}\n`);
}

export const indent = (text: string): string => text.replace(/^(?=.)/gm, "  ");

/** Formats a remark for a terminal, with every line but the first indented. */
export const hangingIndent = (text: string): string => wrap(indent(stripControls(text)).trimStart());

/**
 * Breaks long lines between words, and keeps their indentation. A command that follows a colon is never broken, so that
 * it can be copied; wrap-ansi cannot do that. A pipe has no `columns`, and gets the lines unchanged.
 */
export function wrap(
  text: string,
  columns: number | undefined = process.stdout.columns,
  widthOf = (part: string): number => part.length,
): string {
  if (!columns) return text;
  return text.replace(/^( *)(.+)$/gm, (line, margin: string, rest: string) => {
    if (widthOf(line) <= columns) return line;
    const lines: string[] = [];
    let current = "";
    for (const word of rest.match(/ *(?:(?<=: +)(?:holdfast|sudo|npm) .*|\S+)/g) ?? []) {
      const fits = current === "" || margin.length + widthOf(current + word) <= columns;
      if (!fits) lines.push(current);
      current = fits ? current + word : word.trimStart();
    }
    return [...lines, current].map((part) => margin + part).join("\n");
  });
}
