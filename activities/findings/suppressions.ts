import { isDamage } from "../host/damage.ts";
import { inspectRecord, putRecord, type Store } from "../store/store.ts";
import type { FindingCounts, KeptFinding } from "./finding.ts";
import { type LastScan, loadFindings, type RepoScope } from "./repo-findings.ts";

// Each suppression is a record of its own, which only people write. Scans write only findings, and the two meet when
// they are read, so neither can undo the other.

export interface Suppression {
  reason: string;
  /** Unknown where the record is damaged. */
  since?: string;
  /** The finding as it stood, by which it is known where no stored scan has it: in a gate, or when it comes back. */
  finding?: KeptFinding;
}

const LOST_REASON = "The reason is lost: its record is damaged.";

const folderOf = ({ fleet, scan, key }: RepoScope): string => `suppressions/${fleet}/${scan}/${key}`;

export function saveSuppression(store: Store, scope: RepoScope, id: string, suppression: Suppression): Promise<void> {
  return putRecord(store, `${folderOf(scope)}/${id}`, suppression);
}

export function removeSuppression(store: Store, scope: RepoScope, id: string): Promise<void> {
  return store.remove(`${folderOf(scope)}/${id}`);
}

/** By the finding's id. A damaged one holds, since its name alone says what a person decided. */
export async function loadSuppressions(store: Store, scope: RepoScope): Promise<Map<string, Suppression>> {
  const suppressions = new Map<string, Suppression>();
  for (const id of await store.list(folderOf(scope))) {
    const suppression = await inspectRecord<Suppression>(store, `${folderOf(scope)}/${id}`);
    if (suppression) suppressions.set(id, isDamage(suppression) ? { reason: LOST_REASON } : suppression);
  }
  return suppressions;
}

/** The counts of a repository's last scan, less what is suppressed now. */
export async function unsuppressedCounts(store: Store, scope: RepoScope, last: LastScan): Promise<FindingCounts> {
  const ids = new Set(await store.list(folderOf(scope)));
  if (ids.size === 0) return last.counts;
  const findings = (await loadFindings(store, scope))?.findings;
  if (!findings) return last.counts;
  const counted = findings.filter(({ id, status }) => status !== "fixed" && !ids.has(id));
  return { ...last.counts, total: counted.length, new: counted.filter(({ status }) => status === "new").length };
}
