import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import type { Home } from "../host/home.ts";
import { makePrivateDir } from "../host/home.ts";
import { withLock } from "../host/lock.ts";
import { type Git, layOutRepository } from "./git.ts";
import type { Repo } from "./repo-names.ts";
import { isUrl } from "./repo-url.ts";

const FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow"];
const MIRRORED = "refs/mirrored";

/** The repository's attributes could otherwise call on the user's filters, and the user's settings change its bytes. */
const NO_USER_SETTINGS = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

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

  await layOutRepository(gitDir, { bare: false });
  try {
    if (isUrl(url)) await withMirror(home, repo, git, (mirror) => fetchFrom(mirror, MIRRORED));
    else await fetchFrom(url, ref);
  } catch (error) {
    const lacksHead = messageOf(error).includes("couldn't find remote ref HEAD");
    if (lacksHead && (await git("/", ["ls-remote", "--", url])) === "") return undefined;
    throw error;
  }
  await git(folder, ["checkout", "--quiet", "--detach", "FETCH_HEAD"], { ...NO_USER_SETTINGS, GIT_DIR: gitDir });
  await rm(join(gitDir, "FETCH_HEAD"));
  return (await readFile(join(gitDir, "HEAD"), "utf8")).trim();
}

async function withMirror(home: Home, repo: Repo, git: Git, use: (mirror: string) => Promise<unknown>): Promise<void> {
  const mirror = join(home.mirrors, repo.key);
  makePrivateDir(home.mirrors);
  await withLock(`${mirror}.lock`, async () => {
    // Both repair what a killed worker left: a half-made mirror, and git's own locks.
    await layOutRepository(mirror, { bare: true });
    for (const name of [MIRRORED, "shallow", "packed-refs"]) await rm(join(mirror, `${name}.lock`), { force: true });
    const refspec = `+${repo.ref ?? "HEAD"}:${MIRRORED}`;
    await git(mirror, [...FETCH, "--no-write-fetch-head", "--", repo.url, refspec], { GIT_DIR: mirror });
    await use(mirror);
  });
}
