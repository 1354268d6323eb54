import { FINDING_STATUSES, isAsSevere } from "../../../activities/findings/finding.ts";
import type { Finding } from "../../index.ts";

export type Group = readonly [Finding, ...Finding[]];

/** The findings under each key, in the order given. */
export function groupBy(findings: readonly Finding[], keyOf: (finding: Finding) => string): Map<string, Group> {
  const groups = new Map<string, [Finding, ...Finding[]]>();
  for (const finding of findings) {
    const key = keyOf(finding);
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  return groups;
}

export const titleOf = ({ scan, repo }: Pick<Finding, "scan" | "repo">): string => `${scan}/${repo}`;

/** The first of the most severe. */
export const worstOf = (findings: Group): Finding =>
  findings.reduce((worst, finding) => (isAsSevere(worst.severity, finding.severity) ? worst : finding));

export function tally(findings: readonly Finding[]): string {
  if (findings.length === 0) return "No findings.";
  const parts = FINDING_STATUSES.flatMap((status) => {
    const { length } = findings.filter((finding) => finding.status === status);
    return length > 0 ? [`${length} ${status}`] : [];
  });
  return `${findings.length} ${findings.length === 1 ? "finding" : "findings"}: ${parts.join(", ")}.`;
}
