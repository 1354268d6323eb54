import { escapeInvisibleChars, stripControls } from "../../../activities/platform/index.ts";
import type { Finding } from "../../index.ts";

/** Add new columns at the end, because scripts read them by position. */
const COLUMNS = [
  "id",
  "scan",
  "repo",
  "rule",
  "level",
  "message",
  "path",
  "line",
  "status",
  "since",
  "reason",
  "severity",
  "cwe",
  "title",
  "helpUri",
  "tool",
  "commit",
  "url",
  "by",
  "until",
  "pullRequest",
] as const;

/**
 * Matches where a spreadsheet could see a formula begin. Some spreadsheets also start a cell after a semicolon or a
 * tab.
 */
const FORMULA_START = /(^|[;\t\n])(?=[ "]*[=+\-@＝＋－＠])/g;

export function findingsCsv(findings: readonly Finding[]): string {
  const rows = findings.map((finding) => COLUMNS.map((column) => [finding[column] ?? ""].flat().join(" ")));
  return toCsv([COLUMNS, ...rows]);
}

export const toCsv = (rows: readonly (readonly string[])[]): string =>
  rows.map((row) => row.map(escapeCell).join(",")).join("\n");

function escapeCell(value: string): string {
  const text = escapeInvisibleChars(stripControls(value).trim()).replace(FORMULA_START, "$1'");
  return /[",;\t\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
