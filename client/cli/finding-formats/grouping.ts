import { FINDING_STATUSES } from "../../../activities/findings/finding.ts";
import type { Finding } from "../../index.ts";

/** The findings under each `SCAN/REPO`, in the order given. */
export function byRepo(findings: readonly Finding[]): [title: string, findings: Finding[]][] {
  const groups = new Map<string, Finding[]>();
  for (const finding of findings) {
    const title = `${finding.scan}/${finding.repo}`;
    const group = groups.get(title) ?? [];
    group.push(finding);
    groups.set(title, group);
  }
  return [...groups];
}

export function tally(findings: readonly Finding[]): string {
  if (findings.length === 0) return "No findings.";
  const parts = FINDING_STATUSES.flatMap((status) => {
    const { length } = findings.filter((finding) => finding.status === status);
    return length > 0 ? [`${length} ${status}`] : [];
  });
  return `${findings.length} ${findings.length === 1 ? "finding" : "findings"}: ${parts.join(", ")}.`;
}
