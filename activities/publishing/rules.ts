// The rules of publishing, as pure functions of what the forge and the store say about one repository.

import type { PullRequest } from "../forges/index.ts";
import { parseMarker } from "./marker.ts";
import { type KnownPull, mapFindingsToUrls, type Proposal, type PullsRecord } from "./records.ts";

/** The state of the scan's branch in one repository. */
export interface BranchState extends Pick<PullsRecord, "pushed" | "pulls"> {
  branch: string;
  /** Absent if the branch does not exist. */
  tip?: string;
  /** The branch that a pull request is to be merged into. */
  base: string;
  /** The last commit that the newest merged pull request had when it was merged. */
  mergedTip?: string;
}

export type Step =
  | { do: "push" | "create" }
  | { do: "update"; pull: KnownPull }
  | { do: "end"; outcome: "published" | "deferred" | "discarded"; pullRequest?: string; note?: string };

/** Returns the next step in publishing a fix. Whatever was cut off, the state alone says where to continue. */
export function nextStep(state: BranchState, proposal: Proposal): Step {
  const { commit } = proposal;
  const open = findOpenPull(state);
  const merged = findMergedPull(state, commit);
  if (merged) return { do: "end", outcome: "published", pullRequest: merged.url };

  const blocked = describeBlock(state, commit);
  // A person may have added to the branch since this commit was published.
  const isPublished = open?.proposal?.commit === commit && (state.tip === commit || blocked !== undefined);
  if (isPublished) return { do: "end", outcome: "published", pullRequest: open.url };

  const declinedIn = findDecliningPull(state, proposal);
  if (declinedIn) {
    const note = `Its findings were declined when ${declinedIn} was closed without a merge. To undo that, reopen it.`;
    return { do: "end", outcome: "discarded", pullRequest: open?.url, note };
  }
  if (blocked) return { do: "end", outcome: "deferred", pullRequest: open?.url, note: blocked };
  if (state.tip !== commit) return { do: "push" };
  return open ? { do: "update", pull: open } : { do: "create" };
}

export const findOpenPull = ({ pulls }: Pick<BranchState, "pulls">): KnownPull | undefined =>
  pulls.find(({ state }) => state === "open");

/** A pull request may have been merged after the commit was pushed to it, and before its text was updated. */
function findMergedPull({ pulls, mergedTip }: BranchState, commit: string): KnownPull | undefined {
  const merged = pulls.filter(({ state }) => state === "merged");
  return mergedTip === commit ? merged[0] : merged.find(({ proposal }) => proposal?.commit === commit);
}

/** Maps the id of each declined finding to the URL of the pull request that was closed without a merge. */
export const mapDeclinedFindings = ({ pulls }: Pick<BranchState, "pulls">): Map<string, string> =>
  mapFindingsToUrls(pulls.filter(({ state }) => state === "closed"));

/** A fix is declined if every selected finding that it fixes is. */
function findDecliningPull(state: BranchState, { selected, fixed }: Proposal): string | undefined {
  const [declined, isSelected] = [mapDeclinedFindings(state), new Set(selected)];
  const urls = fixed.filter((id) => isSelected.has(id)).map((id) => declined.get(id));
  return urls.includes(undefined) ? undefined : urls[0];
}

export const isOwnCommit = ({ pushed, pulls }: BranchState, commit: string): boolean =>
  pushed.includes(commit) || pulls.some(({ proposal }) => proposal?.commit === commit);

/** Says why the branch may not be written, and what to do. `commit` is the one that is to be pushed. */
export function describeBlock(state: BranchState, commit?: string): string | undefined {
  const { branch, tip, base, mergedTip, pulls } = state;
  const stray = pulls.find((pull) => pull.state === "open" && (pull.base !== base || pull.branch !== branch));
  if (stray) {
    return `${stray.url} is still open, and is not from ${branch} into ${base}. Merge or close it, or change its base.`;
  }
  if (tip === undefined || tip === commit || tip === mergedTip || isOwnCommit(state, tip)) return undefined;
  const open = findOpenPull(state);
  const remedy = open ? `Merge ${open.url}, or close it and delete the branch.` : "Rename or delete the branch.";
  return `The branch ${branch} has a commit that Holdfast did not push, so it was left as it is. ${remedy}`;
}

/** Joins what the forge says about a pull request with what the store knows of its fix. */
export function recognizePull(
  { number, url, state, base, body }: PullRequest,
  branch: string,
  { pending, pulls }: Pick<PullsRecord, "pending" | "pulls">,
): KnownPull {
  const stored = pulls.find((pull) => pull.number === number && pull.branch === branch)?.proposal;
  const marked = parseMarker(body);
  // The store's version is complete. It is also all that is left if a person has removed the marker.
  const proposal = marked ? ([pending, stored].find((each) => each?.commit === marked.commit) ?? marked) : stored;
  return { number, url, state, base, branch, ...(proposal && { proposal }) };
}
