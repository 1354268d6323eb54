// Brings a seat's branch into the user's repository. The seat's git packs the new objects, inside a sandbox. The host
// checks them into the mirror, where only what the seat could read anyway can complete them, and copies to the user's
// repository just those that the branch reaches.

import { randomBytes } from "node:crypto";
import { closeSync, existsSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { BranchExport } from "../../workflows/contract/clones.ts";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import { recordBranchPaths } from "../approval/index.ts";
import { cancellation, explainIfSlow } from "../host/attempt.ts";
import { withLock } from "../host/lock.ts";
import { isObjectId, ownRepository } from "../repos/git.ts";
import { alsoReading, type LocalRepository, openLocal, revisions } from "../repos/local-repository.ts";
import { realPath } from "../sandbox/git/repository.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { NOT_FOUND, runInClone } from "./in-clone.ts";
import { copyLfsFiles, lfsPointers, lfsStoreOf, ownLfsStore, shareLfsFiles } from "./lfs.ts";
import { moveBranch } from "./move-branch.ts";
import { exportedBranch, hasClone } from "./names.ts";
import { claimMirror, cloneRecordOf, seatGit } from "./source.ts";
import { tipsOf, withSourceMirror } from "./source-mirror.ts";

const PACK_LIMIT_MS = 300_000;
const PACK_LIMIT_GIB = 8;

/** It never throws: a seat works on whether or not its work can come out. */
export async function exportBranch(sandbox: Sandbox): Promise<BranchExport> {
  const { paths, ref } = sandbox;
  const { source } = cloneRecordOf(sandbox);
  if (source === undefined || !hasClone(paths)) return { is: "nothing" };
  const branch = exportedBranch(ref.name);
  try {
    return await explainIfSlow(`It waits for git to copy its branch to ${source}.`, () =>
      withLock(join(paths.root, "export.lock"), () => exportTo(source, branch, sandbox)),
    );
  } catch (error) {
    cancellation()?.throwIfAborted();
    const cause = messageOf(error).replace(/^Cannot get [^\n]*?: /, "");
    return { is: "failed", cause: `Its branch has not reached ${source} as ${branch}. ${cause}` };
  }
}

async function exportTo(path: string, branch: string, sandbox: Sandbox): Promise<BranchExport> {
  const { paths } = sandbox;
  const source = await openLocal(seatGit(sandbox, path), path);
  const mirror = await claimMirror(sandbox, path);
  const known = await withSourceMirror(mirror, source, async () => tipsOf(mirror.repository));

  const [pack, lastFile] = [join(paths.root, "export.pack"), join(paths.root, "exported")];
  try {
    // Outside the mirror's lock, so that a slow clone holds up no other seat.
    const tip = await packInClone(sandbox, known, pack);
    if (tip === undefined) return { is: "nothing" };
    const wasExported = existsSync(lastFile) && readFileSync(lastFile, "utf8") === tip;
    const result = await withSourceMirror(mirror, source, async (refresh) => {
      if (!tipsOf(mirror.repository).has(tip)) await copyCommits(sandbox, source, mirror.repository, { tip, pack });
      const moved = await moveBranch(source, branch, tip, { wasExported });
      await refresh();
      return moved;
    });
    writeFileSync(lastFile, tip);
    return result;
  } finally {
    await rm(pack, { force: true });
  }
}

/** Gives the commit that the pack leads up to. Nothing where the clone has no commit, or its sandbox no git. */
async function packInClone(sandbox: Sandbox, known: Set<string>, file: string): Promise<string | undefined> {
  const fd = openSync(file, "w", 0o600);
  let firstLine = "";
  let room = PACK_LIMIT_GIB * 2 ** 30;
  let fault: unknown;
  function onOutput(chunk: Buffer): boolean {
    const lineEnd = firstLine.endsWith("\n") ? 0 : chunk.indexOf("\n") + 1 || chunk.length;
    firstLine += chunk.toString("latin1", 0, lineEnd);
    room -= chunk.length;
    try {
      if (room < 0) throw new Error(`Its new commits hold more than ${PACK_LIMIT_GIB} GiB.`);
      writeFileSync(fd, chunk.subarray(lineEnd));
    } catch (error) {
      fault = error;
    }
    return fault === undefined && firstLine.length < 100;
  }
  const request = { args: () => ["pack"], input: revisions(known), onOutput, limitMs: PACK_LIMIT_MS };
  const { code, cause } = await runInClone(sandbox, request).finally(() => closeSync(fd));
  if (fault) throw fault;
  if (code === NOT_FOUND || (code === 0 && firstLine === "")) return undefined;
  if (code === 0 && isObjectId(firstLine.trim())) return firstLine.trim();
  throw new HoldfastError("repository-failed", `Git cannot read its clone: ${cause}`);
}

async function copyCommits(
  { host, paths }: Sandbox,
  source: LocalRepository,
  mirror: string,
  { tip, pack }: { tip: string; pack: string },
): Promise<void> {
  const git = ownRepository(source.hostGit, mirror);
  const received = join(mirror, "objects", "pack", `pack-${randomBytes(tip.length / 2).toString("hex")}`);
  const revs = revisions([tip], tipsOf(mirror));
  try {
    await copyFile(pack, `${received}.pack`);
    // Git sees a pack only once it has an index, and writes none for objects that are malformed or incomplete.
    await git(["index-pack", "--strict", `${received}.pack`]);
    if ((await git(["cat-file", "-t", tip])).trim() !== "commit") throw new Error(`${tip} is no commit.`);

    const log = ["log", "--format=", "--name-only", "--no-renames", "-m", "--root", "-z", "--stdin"];
    const touched = new Set((await git(log, revs)).split("\0").filter(Boolean));
    await recordBranchPaths(host, { commonDir: realPath("/", source.commonDir) ?? source.commonDir }, [...touched]);

    const cloneStore = ownLfsStore(join(paths.workspace, ".git"));
    if (existsSync(cloneStore)) {
      const [oids, store] = await Promise.all([lfsPointers(git, revs), lfsStoreOf(source)]);
      await copyLfsFiles(oids, cloneStore, store, paths.workspace);
      await shareLfsFiles(oids, store, ownLfsStore(mirror));
    }
    const objects = join(source.commonDir, "objects");
    const write = [
      "pack-objects",
      "--quiet",
      "--revs",
      "--non-empty",
      "--delta-base-offset",
      join(objects, "pack/pack"),
    ];
    await git(write, revs, { ...alsoReading(mirror), GIT_OBJECT_DIRECTORY: objects });
  } finally {
    // The mirror gets these objects with its next refresh, and so never keeps what the branch does not reach.
    for (const ending of ["idx", "rev", "pack"]) await rm(`${received}.${ending}`, { force: true });
  }
}
