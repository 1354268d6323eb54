import { escapeControlChars } from "../../../activities/platform/index.ts";
import type { Changes } from "../../index.ts";
import { colors } from "../output/print.ts";
import { table } from "../output/table.ts";

export function changedFilesTable({ files }: Pick<Changes, "files">): string {
  const rows = files.map(({ path, from, added, removed }) => [
    added === null ? "binary" : `+${added}`,
    removed === null ? "" : `-${removed}`,
    escapeControlChars(from === null ? path : `${from} => ${path}`),
  ]);
  return table(["ADDED", "REMOVED", "FILE"], rows);
}

export function highlightPatch(patch: string): string {
  const highlight = (line: string): string => {
    if (/^(diff |index |--- |\+\+\+ )/.test(line)) return colors.bold(line);
    if (line.startsWith("@@")) return colors.cyan(line);
    return line.startsWith("+") ? colors.green(line) : line.startsWith("-") ? colors.red(line) : line;
  };
  return escapeControlChars(patch).replace(/\n$/, "").split("\n").map(highlight).join("\n");
}
