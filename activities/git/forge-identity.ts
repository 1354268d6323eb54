// Finds out, with git alone, whether two URLs name one repository. Over HTTP, a forge redirects the old URL of a
// repository that it has renamed or transferred. Over SSH it serves both URLs and says nothing, so the refs of their
// pull requests are compared, or their histories.

import { isUnreachable, type ScanConfig } from "../../workflows/contract/index.ts";
import type { Home } from "../home/index.ts";
import { currentAbortSignal, digest, reportIfSlow } from "../platform/index.ts";
import { rethrowUnlessEmpty } from "./clone.ts";
import { createGit } from "./git.ts";
import { withMirror } from "./mirror.ts";
import { nonEmptyLines } from "./output.ts";
import type { Repo } from "./repo-names.ts";
import { canonicalRepoLocation, isHttp, parseGitRedirect, repoHostname } from "./repo-url.ts";

const LIST_TIMEOUT_MS = 30_000;
const FETCH_TIMEOUT_MS = 5 * 60_000;

/** What a forge answers at a URL. */
interface RepoIdentity {
  /** The hostname and the path, after any redirect. */
  location: string;
  head?: string;
  /** Over SSH, a digest of the refs of the repository's pull requests, if it has any. A fork does not inherit them. */
  pullRequests?: string;
}

export function isSameRepository(a: RepoIdentity, b: RepoIdentity): boolean {
  if (a.location === b.location || (a.pullRequests !== undefined && a.pullRequests === b.pullRequests)) return true;
  // A forge ignores case, so it does not redirect a name that differs only in case.
  return a.location.toLowerCase() === b.location.toLowerCase() && a.head === b.head;
}

export type ForgeProbe = ReturnType<typeof createForgeProbe>;

/**
 * Each query returns `undefined` if git fails. A server that was unreachable once is not asked again. `addLogin`
 * returns the URL by which git is to reach a repository.
 */
export function createForgeProbe(home: Home, config: ScanConfig, addLogin: (url: string) => Promise<string>) {
  const unreachable = new Set<string>();
  const identities = new Map<string, Promise<RepoIdentity | undefined>>();

  async function tryQuery<T>(url: string, query: (gitUrl: string) => Promise<T>): Promise<T | undefined> {
    if (unreachable.has(repoHostname(url))) return undefined;
    // A token that cannot be read must stop the run, or a renamed repository would lose its findings.
    const gitUrl = await addLogin(url);
    const cause = `It asks ${repoHostname(url)} whether a repository was renamed.`;
    return reportIfSlow(cause, () => query(gitUrl)).catch((error: unknown) => {
      currentAbortSignal()?.throwIfAborted();
      if (isUnreachable(error)) unreachable.add(repoHostname(url));
      return undefined;
    });
  }

  async function fetchIdentity(url: string): Promise<RepoIdentity> {
    let redirect: string | undefined;
    const onStderr = (text: string): void => {
      redirect = parseGitRedirect(text, url);
    };
    const refs = ["HEAD", ...(isHttp(url) ? [] : ["refs/pull/*", "refs/merge-requests/*"])];
    const list = (): Promise<string> =>
      createGit(url, { ...config, timeoutMs: LIST_TIMEOUT_MS, onStderr })("/", ["ls-remote", "--", url, ...refs]);
    const lines = nonEmptyLines(
      await list().catch((error: unknown) => (isUnreachable(error) ? list() : Promise.reject(error))),
    );
    const pulls = lines.filter((line) => /\trefs\/(pull|merge-requests)\//.test(line));
    const head = lines.find((line) => line.endsWith("\tHEAD"));
    return {
      location: canonicalRepoLocation(redirect ?? url),
      head,
      pullRequests: pulls.length > 0 ? digest(pulls) : undefined,
    };
  }

  /** Fetches the repository into its mirror, where its scan will find it, and lets `use` run git there. */
  function inMirror<T>(
    repo: Repo,
    use: (git: (args: string[], input?: string) => Promise<string[]>, ref: string) => Promise<T>,
  ): Promise<T> {
    const git = createGit(repo.url, { ...config, timeoutMs: FETCH_TIMEOUT_MS });
    return withMirror(home, repo, git, (mirror, ref) =>
      use(async (args, input) => nonEmptyLines(await git(mirror, args, { GIT_DIR: mirror }, input)), ref),
    );
  }

  return {
    isAway: (url: string): boolean => unreachable.has(repoHostname(url)),

    identify(url: string): Promise<RepoIdentity | undefined> {
      const identity = identities.get(url) ?? tryQuery(url, fetchIdentity);
      identities.set(url, identity);
      return identity;
    },

    /** Maps each of the commits that the repository has to the root commits of its history. */
    historiesIn: (repo: Repo, commits: () => Promise<string[]>): Promise<Map<string, string[]> | undefined> =>
      tryQuery(repo.url, (url) =>
        inMirror({ ...repo, url }, async (git) => {
          const input = (await commits()).map((commit) => `${commit}\n`).join("");
          const objects = await git(["cat-file", "--batch-check=%(objectname)"], input);
          const roots = new Map<string, string[]>();
          for (const commit of objects.filter((line) => !line.endsWith(" missing"))) {
            roots.set(commit, await git(["rev-list", "--max-parents=0", commit]));
          }
          return roots;
        }),
      ),

    /** Returns the root commits of the repository's history. An empty repository has none. */
    rootsOf: (repo: Repo): Promise<string[] | undefined> =>
      tryQuery(repo.url, (url) =>
        inMirror({ ...repo, url }, (git, ref) => git(["rev-list", "--max-parents=0", ref])).catch(
          async (error: unknown) =>
            (await rethrowUnlessEmpty(error, createGit(url, { ...config, timeoutMs: LIST_TIMEOUT_MS }), url)) ?? [],
        ),
      ),
  };
}
