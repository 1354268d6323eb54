// The paths that seats' commits touch, by the repository of the user's that was given those commits. A branch may be
// merged at any later time, so a path is never forgotten.

import { isDamage } from "../host/damage.ts";
import { digest } from "../host/digest.ts";
import type { Host } from "../host/host.ts";
import { inspectRecord, putRecord, type Store } from "../store/store.ts";

/** Stands for every path of a repository. */
export const WHOLE_TREE = "";

const folderOf = (commonDir: string): string => `branch-paths/${digest(commonDir)}`;

/** Call it before the commits reach the repository. `commonDir` is a real path, and `paths` count from the tree's top. */
export async function recordBranchPaths(
  { store }: Host,
  { commonDir }: { commonDir: string },
  paths: readonly string[],
): Promise<void> {
  const known = await loadBranchPaths(store, commonDir);
  const added = [...new Set(paths)].filter((path) => !known.has(path)).sort();
  if (added.length > 0) await putRecord(store, `${folderOf(commonDir)}/${digest(added)}`, { paths: added });
}

/** A damaged record may have named any path. */
export async function loadBranchPaths(store: Store, commonDir: string): Promise<Set<string>> {
  const paths = new Set<string>();
  for (const name of await store.list(folderOf(commonDir))) {
    const record = await inspectRecord<{ paths: string[] }>(store, `${folderOf(commonDir)}/${name}`);
    for (const path of isDamage(record) ? [WHOLE_TREE] : (record?.paths ?? [])) paths.add(path);
  }
  return paths;
}
