import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import { explainIfSlow } from "../host/attempt.ts";
import type { Home } from "../host/home.ts";
import { type Git, layOutRepository } from "./git.ts";
import { FETCH, withMirror } from "./mirror.ts";
import type { Repo } from "./repo-names.ts";
import { isUrl, withoutCredentials } from "./repo-url.ts";

/** The repository's attributes could otherwise call on the user's filters, and the user's settings change its bytes. */
export const NO_USER_SETTINGS = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

/**
 * Fills `folder` with the repository as committed, with its history, and gives the commit: nothing where it has none.
 * The clone shares no file with its source and has no remote, so a sandbox can neither harm nor find that.
 */
export async function cloneInto(folder: string, repo: Repo, git: Git, home: Home): Promise<string | undefined> {
  const { url, ref = "HEAD" } = repo;
  if (/^[-+^]|[:*\s]/.test(ref)) {
    throw new HoldfastError("repository-failed", `"${ref}" is not a ref. Give a branch, a tag or a whole commit id.`);
  }
  const gitDir = join(folder, ".git");
  const fetchFrom = (source: string, name: string): Promise<string> =>
    git(folder, [...FETCH, "--keep", "--no-auto-gc", "--", source, name], { GIT_DIR: gitDir });
  const fetch = (name: string): Promise<unknown> =>
    explainIfSlow<unknown>(`It waits for git to fetch ${withoutCredentials(url)}.`, () =>
      isUrl(url) ? withMirror(home, { ...repo, ref: name }, git, fetchFrom) : fetchFrom(url, name),
    );

  await layOutRepository(gitDir, { bare: false });
  if (repo.base) await fetch(repo.base);
  try {
    await fetch(ref);
  } catch (error) {
    const lacksHead = messageOf(error).includes("couldn't find remote ref HEAD");
    if (lacksHead && (await git("/", ["ls-remote", "--heads", "--", url])) === "") return undefined;
    throw error;
  }
  await git(folder, ["checkout", "--quiet", "--detach", "FETCH_HEAD"], { ...NO_USER_SETTINGS, GIT_DIR: gitDir });
  await rm(join(gitDir, "FETCH_HEAD"));
  return (await readFile(join(gitDir, "HEAD"), "utf8")).trim();
}
