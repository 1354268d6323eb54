import { randomUUID } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { appendFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { RepoEntry } from "../../../workflows/contract/config.ts";
import { hasCode } from "../../host/atomic-file.ts";
import { removeTree } from "../../host/folder.ts";
import { makePrivateDir } from "../../host/home.ts";
import { cloneInto } from "../../repos/clone.ts";
import { gitFor } from "../../repos/git.ts";
import { nameRepos } from "../../repos/repo-names.ts";
import { withoutCredentials } from "../../repos/repo-url.ts";
import type { Sandbox } from "../sandbox.ts";
import type { SessionPaths } from "../session-paths.ts";
import { configValue } from "./settings.ts";

const CLONE_LIMIT_MS = 3_600_000;

/** Names the commit that the clone began at, which the source has whatever becomes of the seat. */
export const BASE_REF = "refs/holdfast/base";

/** Whatever is in the workspace counts: an agent that has moved or deleted `.git` still has its work there. */
export const hasClone = ({ workspace }: SessionPaths): boolean =>
  existsSync(workspace) && readdirSync(workspace).length > 0;

/** Gives a `repo` seat its clone, once. It appears whole or not at all, and nothing ever replaces it. */
export async function ensurePrivateClone(sandbox: Sandbox): Promise<void> {
  const { config, paths } = sandbox;
  if (config.kind !== "seat" || !config.repo || hasClone(paths) || existsSync(paths.tombstone)) return;
  // A killed worker's git may still be writing, so no two attempts share a draft.
  const draft = join(paths.root, `clone-${randomUUID()}`);
  try {
    for (const folder of [draft, paths.sandbox]) makePrivateDir(folder);
    await cloneOnBranch(draft, config.repo, sandbox);
    // After a power cut, files that were never flushed would look like changes of the agent's.
    await execa("sync", ["-f", draft], { reject: false });
    // Setup ran on files that are gone, if it ran.
    if (!hasClone(paths)) await removeTree(join(paths.sandbox, "identity"));
    await rename(draft, paths.workspace);
  } catch (error) {
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  } finally {
    await removeTree(draft);
  }
}

async function cloneOnBranch(folder: string, entry: RepoEntry, { host, config, ref }: Sandbox): Promise<void> {
  const [repo = { ...entry, name: ref.name, key: ref.sessionId }] = nameRepos([entry]);
  const git = gitFor(repo.url, { ...config, timeoutMs: CLONE_LIMIT_MS });
  const commit = await cloneInto(folder, repo, git, host.home);

  // The id keeps it apart from a branch that an earlier seat of this name has pushed.
  const branch = `refs/heads/holdfast/${ref.name.replaceAll(".", "-")}-${ref.sessionId.slice(0, 6)}`;
  const gitDir = join(folder, ".git");
  for (const name of commit ? [branch, BASE_REF] : []) {
    await git(folder, ["update-ref", name, "HEAD"], { GIT_DIR: gitDir });
  }
  await writeFile(join(gitDir, "HEAD"), `ref: ${branch}\n`);
  const origin = [`url = ${configValue(remoteUrl(repo.url))}`, "fetch = +refs/heads/*:refs/remotes/origin/*"];
  await appendFile(join(gitDir, "config"), `[remote "origin"]\n\t${origin.join("\n\t")}\n`);
}

/** Over SSH the user's name is no secret, and a push needs it. */
function remoteUrl(url: string): string {
  return /^ssh:\/\/[^:@/]+@[^@]*$/.test(url) ? url : withoutCredentials(url);
}
