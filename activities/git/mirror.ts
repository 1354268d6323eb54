// A mirror is a bare repository in the home that caches a remote one, so that each later fetch gets only what changed.

import { readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../workflows/contract/index.ts";
import type { Home } from "../home/index.ts";
import { digest, withLock } from "../platform/index.ts";
import { type Git, initRepository } from "./git.ts";
import { classifyGitError, isObjectId, isTransientGitError } from "./output.ts";
import type { Repo } from "./repo-names.ts";

const FETCH_ARGS = [
  ...["fetch", "--quiet", "--no-tags", "--no-recurse-submodules"],
  ...["--update-shallow", "--no-write-fetch-head"],
];
const ALL_REFSPECS = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];

/** A repository's hash algorithm is fixed when it is created, and only the server's error says that it is wrong. */
const HASH_MISMATCH = /mismatched algorithms|does not support (this repository's object format|algorithm)/;

const RETRY_DELAYS_MS = [1000, 3000];

export const mirrorPath = (home: Home, { key }: Pick<Repo, "key">): string => join(home.mirrors, key);

/**
 * Updates the repository's mirror and, under its lock, calls `use` with its path and the name that the ref has there.
 * A damaged mirror is created anew, and `use` is then called again. With `whole`, every branch and tag is fetched too.
 */
export async function withMirror<T>(
  home: Home,
  repo: Repo,
  git: Git,
  use: (mirror: string, ref: string) => Promise<T>,
  { whole = false } = {},
): Promise<T> {
  const { url, ref = "HEAD" } = repo;
  const mirror = mirrorPath(home, repo);
  // Each branch gets a ref of its own, so that its next fetch is small. Commit ids would pile up, so they share one.
  const mirrorRef = `refs/mirrored-${isObjectId(ref) ? "commit" : digest(ref)}`;
  const fetch = (name: string): Promise<void> => {
    const refspecs = [`+${name}:${mirrorRef}`, ...(whole ? ALL_REFSPECS : [])];
    const args = [...FETCH_ARGS, ...(whole ? ["--prune"] : []), "--", url, ...refspecs];
    return retryTransientErrors(() => git(mirror, args, { GIT_DIR: mirror }));
  };
  const updateAndUse = async (isSha256: boolean): Promise<T> => {
    await initRepository(mirror, { bare: true, isSha256 });
    await removeLeftovers(mirror);
    // Given a short name, git would prefer a tag to a branch.
    const mayBeBranch = ref !== "HEAD" && !isObjectId(ref) && !ref.startsWith("refs/");
    await fetch(mayBeBranch ? `refs/heads/${ref}` : ref).catch((error: unknown) => {
      if (!mayBeBranch || !messageOf(error).includes("couldn't find remote ref")) throw error;
      return fetch(ref);
    });
    return use(mirror, mirrorRef);
  };
  return withLock(`${mirror}.lock`, async () => {
    const isSha256 = (await readFile(join(mirror, "config"), "utf8").catch(() => "")).includes("sha256");
    return updateAndUse(isSha256).catch(async (error: unknown) => {
      const isHashMismatch = HASH_MISMATCH.test(messageOf(error));
      if (!isHashMismatch && classifyGitError(messageOf(error)).kind !== "damaged") throw error;
      await rm(mirror, { recursive: true, force: true });
      return updateAndUse(isHashMismatch ? !isSha256 : isSha256);
    });
  });
}

/** Removes what a killed git left behind: its locks, and packs that were half received. */
async function removeLeftovers(mirror: string): Promise<void> {
  for (const folder of [mirror, ...["refs", "objects", "objects/pack"].map((name) => join(mirror, name))]) {
    const names = await readdir(folder, { recursive: folder.endsWith("/refs") }).catch(() => []);
    for (const name of names.filter((name) => /^tmp_|\.(lock|keep)$/.test(name))) {
      await rm(join(folder, name), { recursive: true, force: true });
    }
  }
}

async function retryTransientErrors(work: () => Promise<unknown>): Promise<void> {
  for (const delayMs of RETRY_DELAYS_MS) {
    try {
      await work();
      return;
    } catch (error) {
      if (!isTransientGitError(messageOf(error))) throw error;
    }
    await sleep(delayMs);
  }
  await work();
}
