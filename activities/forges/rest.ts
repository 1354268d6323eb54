// What Gitea's and GitHub's REST APIs have in common: the fields of a repository and of a pull request, and lists that
// come in pages.

import * as z from "zod";
import { type HoldfastError, Unreachable } from "../../workflows/contract/index.ts";
import { type ForgeApi, forgeError } from "./api.ts";
import type { ForgeRepo, PullRequest } from "./forge.ts";
import { cloneUrlOf, isFullName } from "./locate.ts";

/** This only ends a list that never does. */
export const MAX_PAGES = 5000;
const MAX_PASSES = 5;

export const restRepo = z.object({
  full_name: z.string().refine(isFullName),
  default_branch: z.string().default(""),
  private: z.boolean(),
  archived: z.boolean().default(false),
  fork: z.boolean(),
  mirror: z.boolean().default(false),
  has_pull_requests: z.boolean().default(true),
});

/** The repository is null once a fork has been deleted. */
const restBranch = z.object({ ref: z.string(), label: z.string(), repo: z.object({ id: z.number() }).nullish() });

export const restPull = z.object({
  number: z.int(),
  html_url: z.url({ protocol: /^https?$/ }),
  state: z.enum(["open", "closed"]),
  merged_at: z.string().nullish(),
  title: z.string(),
  body: z.string().nullish(),
  head: restBranch,
  base: restBranch,
});

export type RestPull = z.infer<typeof restPull>;

/** The forge's own `clone_url` is not used, since it may name another host. */
export function toForgeRepo({ forgeUrl }: ForgeApi, repo: z.infer<typeof restRepo>): ForgeRepo {
  return {
    fullName: repo.full_name,
    cloneUrl: cloneUrlOf(forgeUrl, repo.full_name),
    defaultBranch: repo.default_branch,
    isPublic: !repo.private,
    isArchived: repo.archived,
    isFork: repo.fork,
    takesPulls: repo.has_pull_requests && !repo.mirror,
  };
}

export function toPullRequest({ number, html_url, state, merged_at, title, body, base }: RestPull): PullRequest {
  return { number, url: html_url, state: merged_at ? "merged" : state, title, body: body ?? "", base: base.ref };
}

/** Returns the pull requests that do not come from a fork, each once, and the newest first. */
export function toOwnPullRequests(pulls: readonly RestPull[]): PullRequest[] {
  const own = pulls.filter(({ head, base }) => head.repo && head.repo.id === base.repo?.id);
  return [...new Map(own.map((pull) => [pull.number, toPullRequest(pull)])).values()].sort(
    (a, b) => b.number - a.number,
  );
}

/**
 * Returns the repositories of all pages, each once. If one leaves a page that has been read, a later one moves
 * onto that page and is missed. So a list of several pages is read until a pass has all that the pass before it had.
 */
export async function readSettledList(api: ForgeApi, readPages: () => Promise<ForgeRepo[][]>): Promise<ForgeRepo[]> {
  let earlier: string[] | undefined;
  for (let pass = 0; pass < MAX_PASSES; pass++) {
    const pages = await readPages();
    const byName = new Map(pages.flat().map((repo) => [repo.fullName, repo]));
    if (pages.length <= 1 || earlier?.every((name) => byName.has(name))) return [...byName.values()];
    earlier = [...byName.keys()];
  }
  throw listChangedError(api);
}

export const listChangedError = ({ forgeUrl }: ForgeApi): HoldfastError =>
  new Unreachable(new URL(forgeUrl).host, `A list of ${forgeUrl} keeps changing while its pages are read.`);

export const endlessListError = ({ forgeUrl }: ForgeApi): HoldfastError =>
  forgeError(`A list of ${forgeUrl} has not ended after ${MAX_PAGES} pages.`);

export const publicOnlyError = ({ forgeUrl, tokenName }: ForgeApi, cure: string): HoldfastError =>
  forgeError(
    `The token ${tokenName} is limited to public repositories, so the list of ${forgeUrl} may be incomplete.\n  ${cure}`,
  );
