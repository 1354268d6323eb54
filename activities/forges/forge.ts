// What Holdfast needs of a forge. Each kind of forge implements this, and all pass one contract suite.
//
// A method throws `Unreachable` for a cause that may pass, and `repository-failed` for any other. No error holds the
// token.

import type { ForgeApi } from "./api.ts";

/** What the file of a kind of forge exports. */
export interface ForgeKind {
  apiUrlOf(forgeUrl: string): string;
  createForge(api: ForgeApi): Forge;
}

/** `fullName` is always `OWNER/NAME`. */
export interface Forge {
  /** Throws if the forge refuses or ignores the token. */
  checkToken(): Promise<void>;
  /** Lists all repositories of an organisation or a user that the token can see, through every page. */
  listRepos(owner: string): Promise<ForgeRepo[]>;
  /** Follows a rename. */
  getRepo(fullName: string): Promise<ForgeRepo>;
  /**
   * Lists the pull requests, in any state, that come from this branch of the repository itself. The newest is first.
   */
  listPulls(fullName: string, branch: string): Promise<PullRequest[]>;
  /** Returns undefined if the pull request or its repository has been deleted. */
  getPull(fullName: string, number: number): Promise<PullRequest | undefined>;
  /** If the branch already has an open pull request into `base`, returns that one unchanged. */
  createPull(fullName: string, pull: PullText & { head: string; base: string }): Promise<PullRequest>;
  updatePull(fullName: string, number: number, text: PullText): Promise<void>;
  /** Waits until the next write may go. The methods above do so themselves, so call this only before a push. */
  paceWrite(): Promise<void>;
}

export interface ForgeRepo {
  fullName: string;
  /** On the forge's configured origin, and without a token. */
  cloneUrl: string;
  defaultBranch: string;
  isPublic: boolean;
  isArchived: boolean;
  isFork: boolean;
  /** False for a mirror, and where pull requests are turned off. */
  takesPulls: boolean;
}

export interface PullText {
  title: string;
  body: string;
}

export interface PullRequest extends PullText {
  number: number;
  /** Its page. */
  url: string;
  /** `closed` means closed without a merge. */
  state: "open" | "closed" | "merged";
  /** The branch that it is to be merged into. */
  base: string;
}

/** A repository of a scan, on one of the fleet's forges. */
export interface ForgeLocation {
  forge: Forge;
  fullName: string;
  /** The repository's HTTP URL with the token as it is now. Pass it to `createGit`, which keeps the token secret. */
  gitUrl: string;
  token: string;
}
