// Begins a child's clone at its parent's HEAD, in two steps. The host's git reads nothing of the parent's in either.
//
//   1. `captureHead`      During the `spawn` call, the parent's git packs what its HEAD adds to the host's mirror. The
//                         mirror's objects are hard-linked beside that pack, so no later rebase or push can lose any.
//   2. `buildChildClone`  At the child's first boot, the host clones the repository as for any seat. The child's git
//                         then moves that clone to the parent's commit, inside a sandbox.

import { linkSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { HoldfastError, isUnreachable, messageOf } from "../../workflows/contract/index.ts";
import { bindOwnRepository, formatRevisions, isObjectId, mirrorPath, nameRepos, nonEmptyLines } from "../git/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import { makePrivateDir, removeTree, stripControls } from "../platform/index.ts";
import { buildClone } from "./build-clone.ts";
import { type ChildStart, handOverFolder, readChildRecord } from "./child-record.ts";
import { EXIT_NOT_FOUND, readCloneScript } from "./clone-script.ts";
import { copyLfsFiles, lfsStoreOfClone } from "./lfs.ts";
import { readTips, sourceMirrorPaths } from "./mirror.ts";
import { type CloneOwner, type CloneRecord, gitForSeat, readCloneRecord, repoOf } from "./record.ts";

const CAPTURE_TIMEOUT_MS = 300_000;
const CHECKOUT_TIMEOUT_MS = 3_600_000;
const MAX_NAMED_SUBMODULES = 10;

/** Returns nothing if the parent's clone has no commit. */
export async function captureHead(
  parent: CloneOwner,
  child: SessionPaths,
): Promise<{ start: ChildStart; isDirty: boolean } | undefined> {
  const folder = handOverFolder(child);
  const [knownFolder, newFolder] = [join(folder, "known"), join(folder, "new")];
  await removeTree(folder);
  for (const each of [knownFolder, newFolder]) makePrivateDir(each);
  const { source, followed } = readCloneRecord(parent);
  // Without the mirror's objects, the pack has the whole history.
  const known = await pinMirror(parent, source, knownFolder).catch(() => []);
  const { code, cause, output, wasKilled } = await readCloneScript(parent.sandbox, {
    args: ({ out }) => ["hand-over", out],
    input: formatRevisions(known),
    folders: { out: newFolder },
    timeoutMs: CAPTURE_TIMEOUT_MS,
  });
  // Unlike a HoldfastError, this one makes the call run again.
  if (wasKilled) throw new Error(`The sandbox that read ${parent.ref.name}'s clone was killed.`);
  if (code === 0 && output === "") return undefined;
  const [firstLine = "", ...lfsIds] = nonEmptyLines(output);
  const [commit = "", flag] = firstLine.split(" ");
  if (code !== 0 || !isObjectId(commit))
    throw new HoldfastError("repository-failed", `Git cannot read the HEAD of your clone: ${cause}`);
  const start = { commit, source, followed, lfsIds: [...new Set(lfsIds.filter(isObjectId))] };
  return { start, isDirty: flag === "dirty" };
}

/**
 * Links the objects of the parent's mirror into `folder`, and returns the mirror's tips. It takes no lock, since a
 * sibling's first boot holds that for as long as it clones.
 */
async function pinMirror(parent: CloneOwner, source: string | undefined, folder: string): Promise<string[]> {
  const { home } = parent.host;
  const { url = "" } = repoOf(parent.config) ?? {};
  const [remote = { key: parent.ref.sessionId }] = nameRepos([{ url }]);
  const mirror = source === undefined ? mirrorPath(home, remote) : sourceMirrorPaths(home, source).repository;
  const listTips = ["for-each-ref", "--format=%(objectname)", "refs/heads", "refs/tags"];
  const tips =
    source === undefined
      ? nonEmptyLines(await bindOwnRepository(gitForSeat(parent, url), mirror)(listTips))
      : [...readTips(mirror)];
  // Git moves loose objects into a pack, and never back. So the packs come last, and a concurrent repack hides nothing.
  const objects = join(mirror, "objects");
  for (const part of [...readdirSync(objects).filter((name) => name.length === 2), "pack"]) {
    for (const name of readdirSync(join(objects, part)).filter((each) => /^(pack-|[0-9a-f]+$)/.test(each))) {
      const target = join(folder, part, name);
      makePrivateDir(dirname(target));
      linkSync(join(objects, part, name), target);
    }
  }
  // The source may have dropped a tip meanwhile, and the mirror its objects.
  const pinned = await bindOwnRepository(gitForSeat(parent, url), mirror)(
    ["cat-file", "--batch-check=%(objectname)"],
    formatRevisions(tips),
    { GIT_OBJECT_DIRECTORY: folder },
  );
  return nonEmptyLines(pinned).filter(isObjectId);
}

/** Fills `folder` with a clone on the child's own branch, at the commit that was captured. */
export async function buildChildClone(child: CloneOwner, folder: string, start: ChildStart): Promise<CloneRecord> {
  const url = start.source ?? repoOf(child.config)?.url ?? "";
  const record = await buildClone(child, folder, url, start.followed ?? repoOf(child.config)?.ref).catch((error) => {
    if (isUnreachable(error)) throw error;
    // The branch that the parent began at may be gone by now.
    return buildClone(child, folder, url);
  });
  const omissions = [record.note];
  const { workspace } = sessionPaths(child.host.home, readChildRecord(child.paths)?.parent.sessionId ?? "");
  await copyLfsFiles(start.lfsIds, lfsStoreOfClone(workspace), lfsStoreOfClone(folder), workspace).catch(
    (error: unknown) => omissions.push(`Not all of its parent's Git LFS files were copied. ${messageOf(error)}`),
  );

  const { code, cause, output, wasKilled } = await readCloneScript(child.sandbox, {
    args: (inside) => ["take-over", handOverFolder(inside), start.commit],
    folders: { workspace: folder },
    timeoutMs: CHECKOUT_TIMEOUT_MS,
  });
  if (wasKilled) throw new Error(`The sandbox that checked out ${child.ref.name}'s clone was killed.`);
  if (code !== 0) {
    const reason = code === EXIT_NOT_FOUND ? "Its sandbox has no git." : cause;
    throw new HoldfastError(
      "repository-failed",
      `Its clone cannot begin at its parent's commit ${start.commit}. ${reason}`,
    );
  }
  for (const path of nonEmptyLines(stripControls(output)).slice(0, MAX_NAMED_SUBMODULES))
    omissions.push(`Its submodule ${path} is not at its parent's commit.`);
  return { ...record, note: omissions.filter(Boolean).join("\n") || undefined };
}
