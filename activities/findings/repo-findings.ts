import { getRecord, putRecord, type Store } from "../store/store.ts";
import type { FindingCounts, KeptFinding } from "./finding.ts";

/** Names one repository of one scan. */
export interface RepoScope {
  fleet: string;
  scan: string;
  key: string;
}

/**
 * All that is known of one repository, in one record, so that a scan takes effect whole or not at all. Only the
 * repository's session writes it, and there is never more than one.
 */
export interface RepoFindings {
  repo: string;
  /** The session that wrote this. */
  sessionId: string;
  commit: string | null;
  /** A digest of all that the result rests on. Null where the next run must scan again in any case. */
  basis: string | null;
  counts: FindingCounts;
  findings: KeptFinding[];
}

const keyOf = ({ fleet, scan, key }: RepoScope): string => `findings/${fleet}/${scan}/${key}`;

export function loadFindings(store: Store, scope: RepoScope): Promise<RepoFindings | undefined> {
  return getRecord<RepoFindings>(store, keyOf(scope));
}

export function saveFindings(store: Store, scope: RepoScope, findings: RepoFindings): Promise<void> {
  return putRecord(store, keyOf(scope), findings);
}

/** Every repository that a scan of the fleet has findings kept for. */
export async function listScopes(store: Store, fleet: string): Promise<RepoScope[]> {
  const scans = await store.list(`findings/${fleet}`);
  const scopes = scans.map(async (scan) =>
    (await store.list(`findings/${fleet}/${scan}`)).map((key) => ({ fleet, scan, key })),
  );
  return (await Promise.all(scopes)).flat();
}
