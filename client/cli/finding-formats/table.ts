import wrapAnsi from "wrap-ansi";
import { escapeInvisibleChars, groupBy, stripControls } from "../../../activities/platform/index.ts";
import type { Finding } from "../../index.ts";
import { findMostSevere, formatRepoTitle } from "../../scans/finding-groups.ts";
import { colors, indent } from "../output/print.ts";
import { displayWidth } from "../output/table.ts";
import type { FormatOptions } from "./options.ts";
import { oneLine, placeOf, safeAddress, summarizeCounts, suppressionOf } from "./text.ts";

const SEVERITY_COLORS = {
  critical: colors.red,
  high: colors.red,
  medium: colors.yellow,
  low: String,
  info: colors.dim,
};
const LEVEL_COLORS = { error: colors.red, warning: colors.yellow, note: colors.dim };
const SHORT_ID_LENGTH = 8;
const MARGIN = " ".repeat(SHORT_ID_LENGTH + 4);
const MAX_MESSAGE_LINES = 3;

/** A pipe has no width, so messages stay on one line for `grep`. */
const terminalWidth = (): number => process.stdout.columns || Number(process.env.COLUMNS) || Number.POSITIVE_INFINITY;

/** Puts each message below its finding, because no terminal is wide enough for a place, a rule and a sentence. */
export function findingsTable(findings: readonly Finding[], { width, filters }: FormatOptions = {}): string {
  const showsHelp = Boolean(filters?.rules?.length);
  const rules = [...groupBy(findings, ({ rule }) => rule).values()].flatMap((group) => describeRule(group, showsHelp));
  const legend = rules.length > 0 ? [rules.join(showsHelp ? "\n\n" : "\n")] : [];
  return [...listByRepo(findings, width), ...legend, summarizeCounts(findings)].join("\n\n");
}

/** Returns a paragraph for each repository. */
export function listByRepo(findings: readonly Finding[], width: number = terminalWidth()): string[] {
  const statusWidth = findings.reduce((max, { status }) => Math.max(max, status.length), 0);
  const maxWidth = Math.max(width - MARGIN.length, 20);

  function linesOf(finding: Finding): string[] {
    const { id, severity, level, status, message } = finding;
    const [rule, place, url] = [oneLine(finding.rule), placeOf(finding), safeAddress(finding.url)];
    const labels = `${LEVEL_COLORS[level](level.padEnd(7))}  ${status.padEnd(statusWidth)}`;
    const lines = [`  ${colors.dim(id.slice(0, SHORT_ID_LENGTH))}  ${labels}`];
    let used = 9 + statusWidth;
    // A place or a rule is never cut, because people click on places and search for rules.
    for (const part of [place, rule, severity].filter(Boolean)) {
      const fits = used + 2 + displayWidth(part) <= maxWidth;
      const text = part === severity ? SEVERITY_COLORS[severity](part) : part;
      lines.push(fits ? `${lines.pop()}  ${text}` : MARGIN + text);
      used = displayWidth(part) + (fits ? used + 2 : 0);
    }
    const texts = [message, suppressionOf(finding) ?? ""].flatMap((text) => wrapMessage(oneLine(text), maxWidth));
    const pullRequest = safeAddress(finding.pullRequest);
    const links = [...(url ? [colors.dim(url)] : []), ...(pullRequest ? [`Pull request: ${pullRequest}`] : [])];
    return [...lines, ...[...texts, ...links].map((line) => MARGIN + line)];
  }

  return [...groupBy(findings, formatRepoTitle)].map(([title, group]) =>
    [colors.bold(oneLine(title)), ...group.flatMap(linesOf)].join("\n"),
  );
}

/** Returns a rule's entry in the legend, or none if the report has only the rule's name. */
function describeRule(findings: readonly [Finding, ...Finding[]], showsHelp: boolean): string[] {
  const { rule, title, help, helpUri, cwe } = findMostSevere(findings);
  const facts = [showsHelp && title, cwe.join(" "), safeAddress(helpUri)].flatMap((fact) =>
    fact ? oneLine(fact) : [],
  );
  const paragraphs = showsHelp && help ? [indent(escapeInvisibleChars(stripControls(help)).trim())] : [];
  if (facts.length + paragraphs.length === 0) return [];
  return [[[colors.bold(oneLine(rule)), ...facts].join("  "), ...paragraphs].join("\n")];
}

/** Wraps a message into a few lines at most. A message that needs more ends in an ellipsis. */
function wrapMessage(text: string, width: number): string[] {
  if (displayWidth(text) <= width) return text ? [text] : [];
  // wrap-ansi is slow, so it is spared the part of a long message that cannot be shown.
  const lines = wrapAnsi(text.slice(0, 2 * MAX_MESSAGE_LINES * width), width, { hard: true }).split("\n");
  if (lines.length <= MAX_MESSAGE_LINES) return lines;
  const rest = lines.splice(MAX_MESSAGE_LINES - 1).join(" ");
  const [last] = wrapAnsi(rest, width - 1, { hard: true, wordWrap: false }).split("\n");
  return [...lines, `${last}…`];
}
