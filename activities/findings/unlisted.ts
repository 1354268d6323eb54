import { getRecord, putRecord, type Store } from "../store/store.ts";
import { listKeys, type RepoScope, removeFindings } from "./repo-findings.ts";

// Nobody fixed the findings of a repository that has left its scan's list, and nobody can. They are set aside for a
// while, since a list that a command gives may miss a repository for one night.

const KEEP_UNLISTED_MS = 30 * 24 * 3_600_000;

type ScanScope = Omit<RepoScope, "key">;

const folderOf = ({ fleet, scan }: ScanScope): string => `unlisted/${fleet}/${scan}`;

export const unlistedKeys = (store: Store, scan: ScanScope): Promise<string[]> => store.list(folderOf(scan));

/** Takes note of a run's repositories. Only a `whole` list tells which have left. */
export async function noteListed(
  store: Store,
  scan: ScanScope,
  repos: readonly { key: string }[],
  { whole, now = new Date() }: { whole: boolean; now?: Date },
): Promise<void> {
  const listed = new Set(repos.map(({ key }) => key));
  const markOf = (key: string): string => `${folderOf(scan)}/${key}`;
  for (const key of await unlistedKeys(store, scan)) if (listed.has(key)) await store.remove(markOf(key));
  if (!whole) return;
  for (const key of (await listKeys(store, scan)).filter((kept) => !listed.has(kept))) {
    const mark = await getRecord<{ since: string }>(store, markOf(key));
    if (!mark) await putRecord(store, markOf(key), { since: now.toISOString() });
    else if (now.getTime() - Date.parse(mark.since) >= KEEP_UNLISTED_MS) {
      await removeFindings(store, { ...scan, key });
      await store.remove(markOf(key));
    }
  }
}
