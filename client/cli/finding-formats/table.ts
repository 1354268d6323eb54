import type { Finding } from "../../index.ts";
import { colors } from "../output.ts";
import { byRepo, tally } from "./grouping.ts";
import { oneLine, placeOf } from "./one-line.ts";

const LEVEL_COLORS = { error: colors.red, warning: colors.yellow, note: colors.dim };
const SHORT_ID = 8;
const MARGIN = " ".repeat(SHORT_ID + 4);
const MOST_MESSAGE_LINES = 3;

/** A pipe has no width, and `grep` wants a message whole. */
const terminalWidth = (): number => process.stdout.columns || Number(process.env.COLUMNS) || Number.POSITIVE_INFINITY;

/** Each message stands below its finding, since no terminal is wide enough for a place, a rule and a sentence. */
export function findingsTable(findings: readonly Finding[], width: number = terminalWidth()): string {
  const statusWidth = findings.reduce((most, { status }) => Math.max(most, status.length), 0);
  const room = Math.max(width - MARGIN.length, 20);

  function linesOf(finding: Finding): string[] {
    const { id, level, status, message, reason } = finding;
    const [rule, place] = [oneLine(finding.rule), placeOf(finding)];
    const labels = `${LEVEL_COLORS[level](level.padEnd(7))}  ${status.padEnd(statusWidth)}`;
    const lines = [`  ${colors.dim(id.slice(0, SHORT_ID))}  ${labels}`];
    let used = 9 + statusWidth;
    // Neither is ever cut: people click on the one, and search for the other.
    for (const part of [place, rule].filter(Boolean)) {
      const fits = used + 2 + part.length <= room;
      lines.push(fits ? `${lines.pop()}  ${part}` : MARGIN + part);
      used = part.length + (fits ? used + 2 : 0);
    }
    const texts = reason === undefined ? [message] : [message, `Suppressed: ${reason}`];
    return [...lines, ...texts.flatMap((text) => wrap(oneLine(text), room)).map((line) => MARGIN + line)];
  }

  const groups = byRepo(findings).map(([title, group]) =>
    [colors.bold(oneLine(title)), ...group.flatMap(linesOf)].join("\n"),
  );
  return [...groups, tally(findings)].join("\n\n");
}

function wrap(text: string, room: number): string[] {
  const lines: string[] = [];
  let rest = text;
  while (rest.length > room) {
    if (lines.length === MOST_MESSAGE_LINES - 1) return [...lines, `${rest.slice(0, room - 1)}…`];
    const space = rest.lastIndexOf(" ", room);
    const end = space > 0 ? space : room;
    lines.push(rest.slice(0, end));
    rest = rest.slice(end).trimStart();
  }
  return rest ? [...lines, rest] : lines;
}
