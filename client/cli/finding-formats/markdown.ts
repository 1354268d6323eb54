import type { Finding } from "../../index.ts";
import { byRepo, tally } from "./grouping.ts";
import { oneLine, placeOf } from "./one-line.ts";

const COLUMNS = ["Level", "Status", "Place", "Rule", "Message", "Id"];
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "&#92;" };
const WORD_JOINER = "&#8288;";

/** Forges link addresses, mentions and issue numbers after they have undone escapes, so these need breaking up. */
const LINK_START = /:(?=\/\/|[\w+-]+:)|www(?=\.)|@|#(?=\d)|\bGH(?=-\d)/;
const SPECIAL = new RegExp(`(${LINK_START.source})|[&<>\\\\\`*_~[\\]()|$#]`, "gi");

export function findingsMarkdown(findings: readonly Finding[]): string {
  const sections = byRepo(findings).map(([title, group]) => {
    const rows = [COLUMNS, COLUMNS.map(() => "---"), ...group.map(cellsOf)];
    return `## ${literal(title)}\n\n${rows.map((cells) => `| ${cells.join(" | ")} |`).join("\n")}`;
  });
  return [tally(findings), ...sections].join("\n\n");
}

function cellsOf(finding: Finding): string[] {
  const { level, status, reason, rule, message, id } = finding;
  return [level, reason === undefined ? status : `${status}: ${reason}`, placeOf(finding), rule, message, id].map(
    literal,
  );
}

function literal(text: string): string {
  return oneLine(text).replace(SPECIAL, (match, linkStart?: string) =>
    linkStart ? match + WORD_JOINER : (ENTITIES[match] ?? `\\${match}`),
  );
}
