// Turns a patch into a commit, on the host, in a checkout that no sandbox has had. The commit depends only on the base,
// the patch and a stored time. So each check, and at last the push, builds it anew, on any host, and gets the same id.

import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type FixRecord, HoldfastError } from "../../workflows/contract/index.ts";
import { withForgeLogin } from "../forges/index.ts";
import {
  bindOwnRepository,
  createGit,
  initRepository,
  isGitRepository,
  type Repo,
  type RepoGit,
} from "../git/index.ts";
import { makePrivateDir, removeTree } from "../platform/index.ts";
import { fillFolder } from "../scans/index.ts";
import type { FixContext } from "./context.ts";
import { loadPatch } from "./records.ts";

const AUTHOR = { name: "Holdfast", email: "holdfast@noreply.invalid" };
/** The time of the commit that stands for a plain folder. It is fixed, so that the same files give the same id. */
const FOLDER_COMMITTED_AT = "2000-01-01T00:00:00Z";

/** A checkout that only the host has had. */
export interface OwnCheckout {
  folder: string;
  git: RepoGit;
  /** The commit that the patch applies to. */
  base: string;
}

/** Returns the repository to check out: at `base` if that is given, and with its forge's current token. */
export async function repoAt({ host, config, repo }: FixContext, base?: string): Promise<Repo> {
  const source = await withForgeLogin(host, config, repo);
  return base !== undefined && isGitRepository(repo.url) ? { ...source, ref: base } : source;
}

/** Opens a folder that was just filled. A copy of a plain folder becomes a repository with one commit. */
export async function openCheckout({ config, repo }: FixContext, folder: string, base?: string): Promise<OwnCheckout> {
  const gitDir = join(folder, ".git");
  const git = bindOwnRepository(createGit(repo.url, config), gitDir, folder);
  if (!isGitRepository(repo.url)) {
    await removeTree(gitDir);
    await initRepository(gitDir, { bare: false });
    await git(["add", "--all"]);
    await setHead(folder, await commitIndex(git, { message: "The folder as it was", at: FOLDER_COMMITTED_AT }));
  }
  const head = (await git(["rev-parse", "--verify", "HEAD"])).trim();
  if (head === (base ?? head)) return { folder, git, base: head };
  throw new HoldfastError("repository-failed", `${repo.url} was changed during the fix. Run it again.`);
}

/** Checks out the base in `folder`, calls `use`, and deletes the folder. */
export async function withTemporaryCheckout<T>(
  context: FixContext,
  folder: string,
  base: string,
  use: (checkout: OwnCheckout) => Promise<T>,
): Promise<T> {
  await removeTree(folder);
  makePrivateDir(folder);
  try {
    await fillFolder(folder, context.host, await repoAt(context, base), context.config);
    return await use(await openCheckout(context, folder, base));
  } finally {
    await removeTree(folder);
  }
}

/** Commits a patch on top of the base, without its changes to `except`. The checkout's files stay as they are. */
export async function commitPatch(
  { folder, git, base }: OwnCheckout,
  patch: Buffer,
  { scan, committedAt, except = [] }: { scan: string; committedAt: string; except?: readonly string[] },
): Promise<string> {
  const [file, index] = [join(folder, ".git", "fix.patch"), join(folder, ".git", "fix.index")];
  const withOwnIndex: RepoGit = (args, input, env) => git(args, input, { ...env, GIT_INDEX_FILE: index });
  try {
    await writeFile(file, patch);
    await withOwnIndex(["read-tree", base]);
    await withOwnIndex(["apply", "--cached", "--whitespace=nowarn", file]);
    // `except` comes from a scanner's report, so git gets only those of its paths that the patch has.
    const changed = except.length > 0 ? await withOwnIndex(["diff-index", "--cached", "--name-only", "-z", base]) : "";
    const dropped = changed.split("\0").filter((path) => path !== "" && except.includes(path));
    const reset = ["reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", base];
    if (dropped.length > 0) await withOwnIndex(reset, dropped.join("\0"), { GIT_LITERAL_PATHSPECS: "1" });
    return await commitIndex(withOwnIndex, {
      message: `Fix findings of the scan ${scan}`,
      at: committedAt,
      parent: base,
    });
  } finally {
    for (const path of [file, index]) await rm(path, { force: true });
  }
}

/** Builds the commit of a fix's stored patch, and returns it. */
export async function rebuildCommit(
  { host, target, config }: FixContext,
  checkout: OwnCheckout,
  { patch }: FixRecord,
): Promise<string> {
  if (!patch) throw new HoldfastError("not-found", "The fix has no patch. Run it again.");
  const bytes = await loadPatch(host, target.repo, patch.commit);
  const commit = await commitPatch(checkout, bytes, { scan: config.name, committedAt: patch.committedAt });
  if (commit === patch.commit) return commit;
  throw new HoldfastError("repository-failed", `The stored patch gives the commit ${commit}, and not ${patch.commit}.`);
}

export async function switchToCommit({ folder, git }: OwnCheckout, commit: string): Promise<void> {
  await git(["read-tree", "--reset", "-u", commit]);
  await setHead(folder, commit);
}

const setHead = (folder: string, commit: string): Promise<void> =>
  writeFile(join(folder, ".git", "HEAD"), `${commit}\n`);

async function commitIndex(
  git: RepoGit,
  { message, at, parent }: { message: string; at: string; parent?: string },
): Promise<string> {
  const date = `${Math.floor(Date.parse(at) / 1000)} +0000`;
  const identity = ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, AUTHOR.name],
    [`GIT_${role}_EMAIL`, AUTHOR.email],
    [`GIT_${role}_DATE`, date],
  ]);
  const tree = (await git(["write-tree"])).trim();
  const args = ["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree];
  return (await git(args, `${message}\n`, Object.fromEntries(identity))).trim();
}
