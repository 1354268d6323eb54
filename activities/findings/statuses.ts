import type { FindingCounts, KeptFinding } from "./finding.ts";
import type { Identified } from "./identity.ts";

const KEEP_FIXED_MS = 30 * 24 * 3_600_000;
/** Where a scanner's wording changes each night, every night fixes all that it reported before. */
const MOST_FIXED_EARLIER = 1000;

/**
 * A repository's findings after a scan that reported `seen`. Only a `complete` scan, one that could have seen
 * everything, fixes what it did not report.
 */
export function applyScan(
  before: readonly KeptFinding[],
  seen: readonly Identified[],
  { complete, now }: { complete: boolean; now: Date },
): { findings: KeptFinding[]; counts: FindingCounts } {
  const since = now.toISOString();
  const unseen = new Map(before.map((finding) => [finding.id, finding]));
  const findings = seen.map((finding): KeptFinding => {
    const known = unseen.get(finding.id);
    unseen.delete(finding.id);
    if (!known || known.status === "fixed") return { ...finding, status: "new", since };
    return { ...finding, status: "open", since: known.since };
  });
  let fixed = 0;
  const fixedEarlier: KeptFinding[] = [];
  for (const finding of unseen.values()) {
    if (finding.status === "fixed") {
      if (now.getTime() - Date.parse(finding.since) < KEEP_FIXED_MS) fixedEarlier.push(finding);
    } else if (complete) {
      findings.push({ ...finding, status: "fixed", since });
      fixed++;
    } else findings.push(finding);
  }
  findings.push(...fixedEarlier.sort((a, b) => Date.parse(b.since) - Date.parse(a.since)).slice(0, MOST_FIXED_EARLIER));
  const count = (status: KeptFinding["status"]): number => findings.filter((f) => f.status === status).length;
  return { findings, counts: { total: count("new") + count("open"), new: count("new"), fixed } };
}
