// Makes a child's branch ready for its parent to fetch. A branch of a local repository is exported there, and a parent
// in that repository fetches it like any other. Any other parent gets a git bundle in its inbox: nothing is pushed.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, type OfferedBranch, type SeatRef } from "../../workflows/contract/index.ts";
import { formatRevisions, isObjectId, isSha256, nonEmptyLines } from "../git/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import {
  buildAndRename,
  currentAbortSignal,
  makePrivateDir,
  shellQuoteIfNeeded,
  syncFile,
  withLock,
} from "../platform/index.ts";
import { type ChildRecord, type LastExport, readChildRecord, readLastExport, saveLastExport } from "./child-record.ts";
import { readCloneScript } from "./clone-script.ts";
import { exportBranch } from "./export-branch.ts";
import { copyLfsFiles, defaultLfsStore, lfsFilePath, lfsStoreOfClone } from "./lfs.ts";
import { readMirrorRefs, refreshSourceMirror, sourceMirrorPaths } from "./mirror.ts";
import { packInClone } from "./pack.ts";
import { type CloneOwner, exportedBranchOf, hasClone, localSourceOf, repoOf, workingBranchOf } from "./record.ts";

const LFS_TIMEOUT_MS = 300_000;
const NO_COMMIT = "Its clone has no commit, or its sandbox no git.";

/** Returns null if the child has no clone. A failure is returned as `fault`. */
export async function offerBranch(child: CloneOwner, parent: SeatRef): Promise<OfferedBranch | null> {
  if (!repoOf(child.config) || !hasClone(child.paths)) return null;
  try {
    const record = readChildRecord(child.paths);
    if (!record) throw new Error("The record of how its branch reaches its parent is damaged.");
    const source = localSourceOf(child);
    if (source !== undefined && record.route !== "bundle") return await offerExport(child, source, record);
    const parentPaths = sessionPaths(child.host.home, parent.sessionId);
    if (!existsSync(parentPaths.inbox)) return null;
    return await withLock(join(child.paths.root, "bundle.lock"), () => offerBundle(child, parentPaths, record));
  } catch (error) {
    currentAbortSignal()?.throwIfAborted();
    return { fault: messageOf(error) };
  }
}

/** Says where the work is, for a parent that is on another host than the child's. */
export function describeDistantBranch(child: CloneOwner, childHost: string): OfferedBranch | null {
  if (!repoOf(child.config) || !hasClone(child.paths)) return null;
  const source = localSourceOf(child);
  const branch = source === undefined ? undefined : readLastExport(child.paths)?.branch;
  const where = branch
    ? `its branch ${branch} is in ${source} there. Unless your host shares that folder, ask a person to bring it over.`
    : "its commits are only in its clone there. Have it push them, or ask a person to bring them over.";
  return { fault: `Since a host was lost, it no longer shares yours. It runs on ${childHost}, and ${where}` };
}

async function offerExport(child: CloneOwner, source: string, { route }: ChildRecord): Promise<OfferedBranch> {
  const exported = readLastExport(child.paths) ?? (await exportAgain(child));
  const { branch, tip } = exported;
  await refreshSourceMirror(child);
  const current = readMirrorRefs(sourceMirrorPaths(child.host.home, source).repository).get(`refs/heads/${branch}`);
  const remarks: string[] = [];
  if (branch !== exportedBranchOf(child))
    remarks.push(`A person has ${exportedBranchOf(child)} checked out, so that branch lacks the newest work.`);
  if (current !== tip) remarks.push("A person has since changed or deleted the branch, so fetch the commit by its id.");
  const fetch = `${fetchCommandFor(child)} ${route === "origin" ? "origin" : "."} ${current === tip ? branch : tip}`;
  return describeOffer(exported, fetch, remarks);
}

/** By default git also fetches a submodule's new commits, and fails if only the child has them. */
const fetchCommandFor = ({ paths }: CloneOwner): string =>
  existsSync(join(paths.workspace, ".gitmodules")) ? "git fetch --no-recurse-submodules" : "git fetch";

async function exportAgain(child: CloneOwner): Promise<LastExport> {
  const result = await exportBranch(child);
  const exported = result.is === "failed" ? undefined : readLastExport(child.paths);
  if (!exported) throw new Error(result.is === "failed" ? result.cause : NO_COMMIT);
  return exported;
}

/** The bundle stays until the parent is removed, since the parent may read the reply after the child is gone. */
async function offerBundle(child: CloneOwner, parent: SessionPaths, record: ChildRecord): Promise<OfferedBranch> {
  const branch = localSourceOf(child) === undefined ? workingBranchOf(child.ref) : exportedBranchOf(child);
  const known = record.start ? [record.start.commit] : [];
  const [folder = "", inside = ""] = [parent.inbox, record.parentInbox].map((inbox) =>
    join(inbox, "branches", child.ref.sessionId),
  );
  makePrivateDir(folder);
  const packed = await buildAndRename(join(folder, "bundle"), async (temp) => {
    const result = await packInClone(child, known, temp, (tip) => formatBundleHeader(branch, tip, known));
    if (!result) throw new Error(NO_COMMIT);
    await syncFile(temp);
    return result;
  });
  const exported = { ...packed, branch };
  saveLastExport(child.paths, exported);

  const commands = [`${fetchCommandFor(child)} ${shellQuoteIfNeeded(join(inside, "bundle"))} ${branch}`];
  if (await copyNewLfsFiles(child, packed.tip, known, { folder, parent }))
    commands.push(`cp -R ${shellQuoteIfNeeded(join(inside, "lfs"))} "$(git rev-parse --git-common-dir)"`);
  const remarks = record.start
    ? []
    : ["The bundle has the branch's whole history, so any git repository can fetch it."];
  return describeOffer(exported, commands.join(" && "), remarks);
}

/** The format is that of gitformat-bundle(5). The fetching repository must have the `known` commits. */
function formatBundleHeader(branch: string, tip: string, known: readonly string[]): string {
  const signature = isSha256(tip) ? "# v3 git bundle\n@object-format=sha256" : "# v2 git bundle";
  return [signature, ...known.map((id) => `-${id}`), `${tip} refs/heads/${branch}`, "", ""].join("\n");
}

/** Puts the Git LFS files of the bundle's commits beside it. Returns whether there are any that the parent lacks. */
async function copyNewLfsFiles(
  child: CloneOwner,
  tip: string,
  known: readonly string[],
  { folder, parent }: { folder: string; parent: SessionPaths },
): Promise<boolean> {
  const { workspace } = child.paths;
  if (!existsSync(lfsStoreOfClone(workspace))) return false;
  const request = { args: () => ["lfs-ids", tip], input: formatRevisions(known), timeoutMs: LFS_TIMEOUT_MS };
  const { code, cause, output } = await readCloneScript(child.sandbox, request);
  if (code !== 0) throw new Error(`Git cannot list its LFS files: ${cause}`);
  const parentStore = lfsStoreOfClone(parent.workspace);
  const oids = nonEmptyLines(output).filter((oid) => isObjectId(oid) && !existsSync(lfsFilePath(parentStore, oid)));
  await copyLfsFiles(oids, lfsStoreOfClone(workspace), defaultLfsStore(folder), workspace);
  return oids.some((oid) => existsSync(lfsFilePath(defaultLfsStore(folder), oid)));
}

function describeOffer(exported: LastExport, fetch: string, remarks: readonly string[]): OfferedBranch {
  const sentences = [
    ...(exported.hasNoCommits ? ["It has made no commit of its own, so there is nothing to merge."] : []),
    ...(exported.isDirty
      ? ["It has uncommitted changes, which are not on the branch. To get them, ask it to commit."]
      : []),
    ...(exported.hasSubmoduleCommits ? ["It has commits in a submodule, which do not come with the branch."] : []),
    ...remarks,
  ];
  return { branch: exported.branch, fetch, commit: exported.tip, remark: sentences.join(" ") || undefined };
}
