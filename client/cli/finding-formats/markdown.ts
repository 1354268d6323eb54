import { groupBy } from "../../../activities/platform/index.ts";
import type { Finding } from "../../index.ts";
import { formatRepoTitle } from "../../scans/finding-groups.ts";
import { oneLine, placeOf, safeAddress, summarizeCounts, suppressionOf } from "./text.ts";

const COLUMNS = ["Severity", "Level", "Status", "Place", "Rule", "Message", "Id"];
const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "\\": "&#92;" };
const WORD_JOINER = "&#8288;";

/** Forges link URLs, mentions and issue numbers after they have undone escapes, so a word joiner breaks these up. */
const LINK_START = /:(?=\/\/|[\w+-]+:)|www(?=\.)|@|#(?=\d)|\bGH(?=-\d)/;
const SPECIAL = new RegExp(`(${LINK_START.source})|[&<>\\\\\`*_~[\\]()|$#]`, "gi");

export function findingsMarkdown(findings: readonly Finding[]): string {
  const sections = [...groupBy(findings, formatRepoTitle)].map(
    ([title, group]) => `## ${escapeMarkdown(title)}\n\n${markdownTable(COLUMNS, group.map(cellsOf))}`,
  );
  return [summarizeCounts(findings), ...sections].join("\n\n");
}

export const markdownTable = (header: readonly string[], rows: readonly (readonly string[])[]): string =>
  [header, header.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n");

function cellsOf(finding: Finding): string[] {
  const { severity, level, status, rule, message, id, url, helpUri } = finding;
  const suppression = suppressionOf(finding)?.replace(/^S/, status === "suppressed" ? "s" : `${status}, and s`);
  const [place, ruleLink] = [markdownLink(placeOf(finding), url), markdownLink(rule, helpUri)];
  const pullRequest = safeAddress(finding.pullRequest) ? ` (${markdownLink("pull request", finding.pullRequest)})` : "";
  return [
    severity,
    level,
    escapeMarkdown(suppression ?? status) + pullRequest,
    place,
    ruleLink,
    escapeMarkdown(message),
    id,
  ];
}

/** Returns a Markdown link, or only its text if the address is not safe. */
export function markdownLink(text: string, address: string | null): string {
  const [label, target] = [escapeMarkdown(text), safeAddress(address)];
  return label && target ? `[${label}](${target.replaceAll("&", "&amp;")})` : label;
}

function escapeMarkdown(text: string): string {
  return oneLine(text).replace(SPECIAL, (match, linkStart?: string) =>
    linkStart ? match + WORD_JOINER : (ENTITIES[match] ?? `\\${match}`),
  );
}
