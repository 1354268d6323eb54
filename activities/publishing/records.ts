// What the store keeps of a repository's branch and pull requests. The forge has the truth, and this record adds what
// the forge cannot say: which commits are Holdfast's own. Only the repository's fix writes it, and there is never more
// than one such fix.

import type { RepoScope } from "../findings/index.ts";
import type { PullRequest } from "../forges/index.ts";
import { getRecord, putRecord, type Store, storeKeys } from "../store/index.ts";

/** A fix as its pull request proposes it. `selected` and `fixed` are findings' ids. */
export interface Proposal {
  commit: string;
  base: string;
  selected: string[];
  fixed: string[];
  /** The files that it changes. Absent if the proposal is known only from a pull request's body. */
  paths?: string[];
}

export interface KnownPull extends Pick<PullRequest, "number" | "url" | "state" | "base"> {
  branch: string;
  /** The fix that its text describes. Absent if Holdfast has not written that text. */
  proposal?: Proposal;
}

export interface PullsRecord {
  /** The repository's URL, without credentials. */
  url: string;
  /** The branch's usual name, which stays the same when the repository is renamed. */
  branch: string;
  /** The commits that Holdfast has pushed, or has begun to push. The newest is first. */
  pushed: string[];
  /** The fix whose publishing has begun, and has not ended. */
  pending?: Proposal;
  /** When the forge was asked to create a pull request, if its answer is still unknown. */
  creatingAt?: number;
  /** The newest is first. */
  pulls: KnownPull[];
}

const pullsKey = ({ fleet, scan, key }: RepoScope): string => storeKeys.pulls(fleet, scan, key);

export const loadPulls = (store: Store, scope: RepoScope): Promise<PullsRecord | undefined> =>
  getRecord(store, pullsKey(scope));

export const savePulls = (store: Store, scope: RepoScope, record: PullsRecord): Promise<void> =>
  putRecord(store, pullsKey(scope), record);

/** Returns a function that gives the URL of the newest pull request that fixes a finding. Only the store is read. */
export async function loadPullRequests(store: Store, scope: RepoScope): Promise<(findingId: string) => string | null> {
  const urls = mapFindingsToUrls((await loadPulls(store, scope))?.pulls ?? []);
  return (findingId) => urls.get(findingId) ?? null;
}

/** Maps the id of each finding that these pull requests fix to the URL of the first that does. */
export const mapFindingsToUrls = (pulls: readonly KnownPull[]): Map<string, string> =>
  new Map(pulls.toReversed().flatMap(({ url, proposal }) => proposal?.fixed.map((id) => [id, url] as const) ?? []));
