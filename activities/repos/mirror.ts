import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../../workflows/contract/errors.ts";
import { digest } from "../host/digest.ts";
import type { Home } from "../host/home.ts";
import { withLock } from "../host/lock.ts";
import { type Git, layOutRepository } from "./git.ts";
import { diagnose } from "./git-faults.ts";
import type { Repo } from "./repo-names.ts";

export const FETCH = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow"];

const RETRY_PAUSES_MS = [1000, 3000];

/**
 * Brings the repository's mirror up to date, and lends it to `use` with the name under which it holds the ref. A
 * mirror is only a cache: a damaged one is made anew, and `use` is then called again.
 */
export async function withMirror(
  home: Home,
  repo: Repo,
  git: Git,
  use: (mirror: string, ref: string) => Promise<unknown>,
): Promise<void> {
  const { url, key, ref = "HEAD" } = repo;
  const mirror = join(home.mirrors, key);
  // Each branch is remembered, so that its next fetch is small. Commit ids are endless, and share one name.
  const kept = `refs/mirrored-${/^[0-9a-f]{40}$/.test(ref) ? "commit" : digest(ref)}`;
  const attempt = async (): Promise<void> => {
    await layOutRepository(mirror, { bare: true });
    await sweep(mirror);
    const fetch = [...FETCH, "--no-write-fetch-head", "--", url, `+${ref}:${kept}`];
    await retryingPassingFaults(() => git(mirror, fetch, { GIT_DIR: mirror }));
    await use(mirror, kept);
  };
  await withLock(`${mirror}.lock`, () =>
    attempt().catch(async (error: unknown) => {
      if (diagnose(messageOf(error)).kind !== "damaged") throw error;
      await rm(mirror, { recursive: true, force: true });
      await attempt();
    }),
  );
}

/** Removes what a killed git left: its locks, and packs that were half received. */
async function sweep(mirror: string): Promise<void> {
  for (const folder of [mirror, join(mirror, "refs"), join(mirror, "objects"), join(mirror, "objects", "pack")]) {
    const names = await readdir(folder).catch(() => []);
    for (const name of names.filter((name) => /^tmp_|\.(lock|keep)$/.test(name))) {
      await rm(join(folder, name), { recursive: true, force: true });
    }
  }
}

async function retryingPassingFaults(work: () => Promise<unknown>): Promise<void> {
  for (const pause of RETRY_PAUSES_MS) {
    try {
      await work();
      return;
    } catch (error) {
      if (diagnose(messageOf(error)).kind !== "passing") throw error;
    }
    await delay(pause);
  }
  await work();
}
