import type { FixConfig, FixRecord, RepoEnding, ScanConfig } from "../../workflows/contract/index.ts";
import type { RepoScope } from "../findings/index.ts";
import type { Repo } from "../git/index.ts";
import type { Host, Store } from "../store/index.ts";

/** A scan that has `fix`, and one repository of its list. */
export interface PublishTarget {
  host: Host;
  config: ScanConfig & { fix: FixConfig };
  repo: Repo;
}

/** What the forge and the store say about a repository's branch and pull requests. */
export type Publication =
  /** `cause` is a sentence. It is absent if the repository is simply on no declared forge. */
  | { is: "impossible"; cause?: string }
  | {
      is: "possible";
      isPublic: boolean;
      /** The open pull request, and the fix that Holdfast last put in it. */
      open?: { url: string; base?: string; selected: string[]; paths: string[] };
      /** Returns the URL of a pull request that fixed this finding, and was closed unmerged. */
      declinedIn(findingId: string): string | undefined;
      /** A sentence that says why the branch may not be written, such as that a person has added to it. */
      blocked?: string;
      /** `max_open` pull requests of the scan are open, and this repository has none. Judged from the store alone. */
      isFull: boolean;
    };

export async function inspectPublication(_target: PublishTarget): Promise<Publication> {
  return { is: "impossible" };
}

/**
 * Pushes the fix's verified commit from `gitDir`, and opens or updates its pull request. The caller holds the scan's
 * lock. The outcome is `published`, `deferred`, `discarded` or `verified`, and `note` says why for the last three.
 */
export async function publishCommit(
  _target: PublishTarget,
  _fix: FixRecord,
  _gitDir: string,
): Promise<RepoEnding & { pullRequest?: string; note?: string }> {
  return { outcome: "verified", error: null };
}

/** Asks the forges which of the scan's pull requests are still open. A fix run does so once, as it opens. */
export async function refreshPullRequests(_host: Host, _config: ScanConfig): Promise<void> {}

/** Returns a function that gives the URL of the newest pull request that fixes a finding. Only the store is read. */
export async function loadPullRequests(
  _store: Store,
  _scope: RepoScope,
): Promise<(findingId: string) => string | null> {
  return () => null;
}
