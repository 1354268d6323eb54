// Exports a seat's branch to the user's repository, in three steps:
//
//   1. `packInClone`   The seat's git packs the new objects, inside a sandbox.
//   2. `copyCommits`   The host checks the pack against the mirror, so that only objects which the seat could read
//                      anyway can complete it. It copies just the objects that the branch reaches to the repository.
//   3. `moveBranch`    The host updates the branch there, without losing a commit or changing what is checked out.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BranchExport, messageOf } from "../../workflows/contract/index.ts";
import { recordBranchPaths } from "../approval/index.ts";
import {
  alternateObjectsEnv,
  bindOwnRepository,
  formatRevisions,
  type LocalRepository,
  nonEmptyLines,
  openLocalRepository,
  type RepoGit,
  readGitFile,
  tryRealPath,
} from "../git/index.ts";
import {
  currentAbortSignal,
  listFolderNames,
  makePrivateDir,
  removeTree,
  reportIfSlow,
  withLock,
} from "../platform/index.ts";
import { forgetLastExport, isChild, saveLastExport } from "./child-record.ts";
import { copyLfsFiles, findLfsStore, lfsStoreOfClone, listLfsIds } from "./lfs.ts";
import { claimMirror, readTips, withSourceMirror } from "./mirror.ts";
import { packInClone } from "./pack.ts";
import { type CloneOwner, exportedBranchOf, gitForSeat, hasClone, readCloneRecord } from "./record.ts";

/** A failure is returned and not thrown, since a seat carries on whether or not its work can be exported. */
export async function exportBranch(session: CloneOwner): Promise<BranchExport> {
  const { paths } = session;
  const { source } = readCloneRecord(session);
  if (source === undefined || !hasClone(paths)) return { is: "nothing" };
  const branch = exportedBranchOf(session);
  try {
    return await reportIfSlow(`It waits for git to copy its branch to ${source}.`, () =>
      withLock(join(paths.root, "export.lock"), () => exportTo(source, branch, session)),
    );
  } catch (error) {
    await forgetLastExport(paths).catch(() => {});
    currentAbortSignal()?.throwIfAborted();
    const cause = messageOf(error).replace(/^Cannot get [^\n]*?: /, "");
    return { is: "failed", cause: `Its branch has not reached ${source} as ${branch}. ${cause}` };
  }
}

async function exportTo(path: string, branch: string, session: CloneOwner): Promise<BranchExport> {
  const { paths } = session;
  const source = await openLocalRepository(gitForSeat(session, path), path);
  const mirror = await claimMirror(session, path);
  const known = await withSourceMirror(mirror, source, async () => readTips(mirror.repository));

  const [quarantine, lastTipFile] = [join(paths.root, "export"), join(paths.root, "exported")];
  const pack = join(quarantine, "objects", "pack", "pack-received.pack");
  try {
    await removeTree(quarantine);
    makePrivateDir(dirname(pack));
    // The pack is made outside the mirror's lock, so that a slow clone delays no other seat.
    const packed = await packInClone(session, known, pack);
    if (packed === undefined) {
      await forgetLastExport(paths);
      return { is: "nothing" };
    }
    const { tip } = packed;
    const wasExported = existsSync(lastTipFile) && readFileSync(lastTipFile, "utf8") === tip;
    const result = await withSourceMirror(mirror, source, async (refresh) => {
      if (!readTips(mirror.repository).has(tip))
        await copyCommits(session, source, mirror.repository, { tip, quarantine, pack });
      const moved = await moveBranch(source, branch, tip, { wasExported });
      await refresh();
      return moved;
    });
    writeFileSync(lastTipFile, tip);
    if (isChild(session.config))
      saveLastExport(paths, { ...packed, branch: "branch" in result ? result.branch : branch });
    return result;
  } finally {
    await removeTree(quarantine);
  }
}

/** `quarantine` holds the pack, and is deleted afterwards. The mirror gets the commits from the user's repository. */
async function copyCommits(
  session: CloneOwner,
  source: LocalRepository,
  mirror: string,
  { tip, quarantine, pack }: { tip: string; quarantine: string; pack: string },
): Promise<void> {
  const { host, paths } = session;
  const received = { ...alternateObjectsEnv(mirror), GIT_OBJECT_DIRECTORY: join(quarantine, "objects") };
  const git: RepoGit = (args, input, env = received) => bindOwnRepository(source.hostGit, mirror)(args, input, env);
  const revs = formatRevisions([tip], readTips(mirror));
  // Git sees a pack only once it has an index, and writes none for objects that are malformed or incomplete.
  await git(["index-pack", "--strict", pack]);
  if ((await git(["cat-file", "-t", tip])).trim() !== "commit") throw new Error(`${tip} is no commit.`);

  const { base } = readCloneRecord(session);
  const commits = await git(["rev-list", "--boundary", "--stdin"], revs);
  const sharesHistory = commits === "" || /^-/m.test(commits);
  if (base && !sharesHistory && (await source.git(["cat-file", "--batch-check"], `${base}\n`)).includes("missing")) {
    throw new Error("That is another repository than the one that was cloned: the two share no commit.");
  }

  const log = ["log", "--format=", "--name-only", "--no-renames", "-m", "--root", "-z", "--stdin"];
  const touched = new Set((await git(log, revs)).split("\0").filter(Boolean));
  await recordBranchPaths(host, { commonDir: tryRealPath("/", source.commonDir) ?? source.commonDir }, [...touched]);

  const cloneStore = lfsStoreOfClone(paths.workspace);
  if (existsSync(cloneStore)) {
    await copyLfsFiles(await listLfsIds(git, revs), cloneStore, await findLfsStore(source), paths.workspace);
  }
  const objects = join(source.commonDir, "objects");
  const write = ["pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset"];
  const env = { ...alternateObjectsEnv(quarantine, mirror), GIT_OBJECT_DIRECTORY: objects };
  await git([...write, join(objects, "pack", "pack")], revs, env);
}

// No seat's name has an `@`, so neither of these names can be another seat's branch.
/** Holds commits that the branch would otherwise lose, as after a rebase. */
const backupBranch = (branch: string, commit: string): string => `${branch}@${commit.slice(0, 8)}`;
/** Holds the new work while the user has the branch itself checked out. */
const pendingBranch = (branch: string): string => `${branch}@next`;

interface Branch {
  commit: string;
  /** The working tree that has the branch checked out, or an empty string. */
  worktree: string;
}

/** Points a branch of the user's repository at `commit`. `wasExported` means that the last export had that commit. */
async function moveBranch(
  source: LocalRepository,
  branch: string,
  commit: string,
  { wasExported }: { wasExported: boolean },
): Promise<BranchExport> {
  const { git } = source;
  const branches = await readSeatBranches(source);
  if (branches.has("holdfast")) {
    throw new Error("Your branch holdfast is in its way. Rename that: git branch --move holdfast NEW-NAME");
  }
  /** Whether the commit `id` can be reached from `alsoIn`, or from a branch or tag that this export leaves alone. */
  const isReachable = async (id: string, alsoIn: readonly string[]): Promise<boolean> => {
    const others = [`--exclude=${branch}`, `--exclude=${pendingBranch(branch)}`, "--branches", "--tags"];
    return (await git(["rev-list", "--max-count=1", id, "--not", ...alsoIn, ...others])) === "";
  };

  const [current, pending] = [branches.get(branch), branches.get(pendingBranch(branch))];
  // The user has merged and deleted the branch, and the seat has nothing new.
  if (!current && wasExported && (await isReachable(commit, []))) return { is: "unchanged", commit };
  // The user has added commits to the branch, and the seat has nothing new.
  if (
    current &&
    wasExported &&
    !pending &&
    (await git(["rev-list", "--max-count=1", commit, "--not", current.commit])) === ""
  ) {
    return { is: "unchanged", commit };
  }

  // Moving a branch that is checked out would change the user's HEAD under their index and files.
  const isCheckedOut = Boolean(current?.worktree) && current?.commit !== commit;
  const target = isCheckedOut ? pendingBranch(branch) : branch;
  const old = branches.get(target);
  if (old?.worktree && old.commit !== commit) throw new Error(`Both it and ${target} are checked out. Switch away.`);

  const isMoved = old?.commit !== commit;
  const dropped = !isCheckedOut && pending && !pending.worktree ? pending : undefined;
  const kept: string[] = [];
  const updates = [
    ...(isMoved
      ? [old ? `update refs/heads/${target} ${commit} ${old.commit}` : `create refs/heads/${target} ${commit}`]
      : []),
    ...(dropped ? [`delete refs/heads/${pendingBranch(branch)} ${dropped.commit}`] : []),
  ];
  for (const id of new Set([old?.commit, dropped?.commit])) {
    if (id === undefined || id === commit || (await isReachable(id, [commit]))) continue;
    kept.push(backupBranch(branch, id));
    updates.unshift(`create refs/heads/${backupBranch(branch, id)} ${id}`);
  }
  if (updates.length > 0) {
    const lockTimeouts = ["-c", "core.filesRefLockTimeout=3000", "-c", "core.packedRefsTimeout=3000"];
    await git([...lockTimeouts, "update-ref", "--no-deref", "-m", "holdfast", "--stdin"], `${updates.join("\n")}\n`);
  }

  if (isCheckedOut) {
    const cause = `${branch} is in use in ${current?.worktree}, so its newer work is in ${target} until you switch away.`;
    return { is: "deferred", branch: target, commit, kept, isMoved, cause };
  }
  return isMoved ? { is: "moved", branch, commit, kept } : { is: "unchanged", commit };
}

/** Returns the branches under `holdfast/` in the user's repository, by name. */
async function readSeatBranches(source: LocalRepository): Promise<Map<string, Branch>> {
  const format = "--format=%(refname:strip=2) %(objectname) %(worktreepath)";
  const busy = listBranchesInProgress(source);
  const branches = new Map<string, Branch>();
  for (const line of nonEmptyLines(await source.git(["for-each-ref", format, "refs/heads/holdfast"]))) {
    const [name = "", id = "", ...path] = line.split(" ");
    branches.set(name, { commit: id, worktree: path.join(" ") || (busy.includes(name) ? source.path : "") });
  }
  return branches;
}

/** Lists the branches that are being rebased or bisected. Git shows them as not checked out for the time being. */
function listBranchesInProgress({ commonDir }: LocalRepository): string[] {
  const worktrees = join(commonDir, "worktrees");
  return [commonDir, ...listFolderNames(worktrees).map((name) => join(worktrees, name))]
    .flatMap((gitDir) =>
      ["rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"].map((name) => join(gitDir, name)),
    )
    .map((file) => readGitFile(file).trim().replace("refs/heads/", ""));
}
