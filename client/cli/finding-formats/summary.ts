import { SEVERITIES, type Severity } from "../../../activities/findings/finding.ts";
import type { Finding } from "../../index.ts";
import { table } from "../output.ts";
import { asCsv } from "./csv.ts";
import { groupBy, tally, titleOf, worstOf } from "./grouping.ts";
import { asJson } from "./json.ts";
import { link, markdownTable } from "./markdown.ts";
import { oneLine } from "./one-line.ts";

export const GROUPINGS = ["rule", "repo"] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** The findings of one rule, or of one repository of one scan. */
type Summary = ({ rule: string; title: string | null; helpUri: string | null } | { scan: string; repo: string }) & {
  /** That of the worst. */
  severity: Severity;
  count: number;
  new: number;
  findings: readonly Finding[];
};

/** The worst first, and of those the largest. */
function summarize(all: readonly Finding[], by: Grouping): Summary[] {
  const groups = groupBy(all, by === "rule" ? ({ rule }) => rule : titleOf);
  const summaries = [...groups.values()].map((findings): Summary => {
    const { rule, title, helpUri, scan, repo, severity } = worstOf(findings);
    const counts = { count: findings.length, new: findings.filter(({ status }) => status === "new").length };
    return { ...(by === "rule" ? { rule, title, helpUri } : { scan, repo }), severity, ...counts, findings };
  });
  return summaries.sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.count - a.count);
}

const HEADERS = {
  rule: ["Rule", "Severity", "Count", "New", "Repos", "Title"],
  repo: ["Repo", "Severity", "Count", "New", "Rules"],
};

function cellsOf(summary: Summary): string[] {
  const { severity, count, findings } = summary;
  const counts = [severity, String(count), String(summary.new)];
  return "rule" in summary
    ? [summary.rule, ...counts, String(groupBy(findings, titleOf).size), summary.title ?? ""]
    : [titleOf(summary), ...counts, String(groupBy(findings, ({ rule }) => rule).size)];
}

function summaryTable(findings: readonly Finding[], by: Grouping): string {
  const rows = summarize(findings, by).map((summary) => cellsOf(summary).map(oneLine));
  const header = HEADERS[by].map((name) => name.toUpperCase());
  return [...(rows.length > 0 ? [table(header, rows)] : []), tally(findings)].join("\n\n");
}

function summaryMarkdown(findings: readonly Finding[], by: Grouping): string {
  const rows = summarize(findings, by).map((summary) =>
    cellsOf(summary).map((cell, column) => link(cell, column === 0 && "rule" in summary ? summary.helpUri : null)),
  );
  return [tally(findings), ...(rows.length > 0 ? [markdownTable(HEADERS[by], rows)] : [])].join("\n\n");
}

/** The formats of `--group-by`. SARIF has a shape of its own. */
export const SUMMARY_FORMATS = {
  table: summaryTable,
  json: (findings, by) => asJson(summarize(findings, by)),
  csv: (findings, by) =>
    asCsv([HEADERS[by].map((name) => name.toLowerCase()), ...summarize(findings, by).map(cellsOf)]),
  markdown: summaryMarkdown,
} satisfies Record<string, (findings: readonly Finding[], by: Grouping) => string>;
