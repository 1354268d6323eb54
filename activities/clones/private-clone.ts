// Gives a seat its private clone: a new one from the seat's `repo`, which for a child is moved to its parent's HEAD, or
// for a fork, a copy of its parent's. Each is prepared in a temporary folder and then renamed to the workspace, so it
// appears whole or not at all.

import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, rename } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { HoldfastError, type SeatRepo } from "../../workflows/contract/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import { hasCode, listFolderNames, makePrivateDir, removeTree, SYSTEM_PATH_OPTIONS } from "../platform/index.ts";
import { forgetIdentity } from "../sandbox/index.ts";
import { buildClone } from "./build-clone.ts";
import { handOverFolder, readChildRecord } from "./child-record.ts";
import { claimBranch } from "./claim-branch.ts";
import { EXIT_NOT_FOUND, runCloneScript } from "./clone-script.ts";
import { buildChildClone } from "./hand-over.ts";
import {
  type CloneOwner,
  type CloneRecord,
  hasClone,
  readCloneRecord,
  repoOf,
  saveCloneRecord,
  workingBranchOf,
} from "./record.ts";

const SCRIPT_TIMEOUT_MS = 3_600_000;

/** Holds a fork's copy of its parent's clone until the fork's first boot. */
const inheritedCloneFolder = ({ root }: SessionPaths): string => join(root, "inherited");

/** Creates the clone of a seat with a `repo`, unless it has one. Nothing ever replaces a clone. */
export async function ensurePrivateClone(session: CloneOwner): Promise<void> {
  const { config, paths } = session;
  const repo = repoOf(config);
  if (!repo || hasClone(paths) || existsSync(paths.tombstone)) return;
  const isInherited = existsSync(inheritedCloneFolder(paths));
  // A killed worker's git may still be writing, so no two attempts build in the same folder.
  const temp = isInherited ? inheritedCloneFolder(paths) : join(paths.root, `clone-${randomUUID()}`);
  try {
    for (const folder of [temp, paths.home, paths.inbox, paths.out, paths.run]) makePrivateDir(folder);
    const made = isInherited ? readCloneRecord(session) : await buildNewClone(session, temp, repo);
    const claimed = made.source === undefined ? undefined : await claimBranch(session, made.source);
    const note = [made.note, claimed?.note].filter(Boolean).join("\n") || undefined;
    await saveCloneRecord(paths, { ...made, ...claimed, note });
    if (!isInherited) await applyFilters(session, temp);
    // After a power cut, files that were never flushed would look like changes of the agent's.
    await execa("sync", ["-f", temp], { ...SYSTEM_PATH_OPTIONS, reject: false });
    // If setup has run, it ran on files that are gone. A new identity makes it run again.
    if (!hasClone(paths)) await forgetIdentity(paths);
    await rename(temp, paths.workspace);
    for (const name of listFolderNames(paths.root))
      if (name.startsWith("clone-")) await removeTree(join(paths.root, name));
    await removeTree(handOverFolder(paths));
  } catch (error) {
    // A concurrent attempt may have put its clone in place first, and removed what this one was working with.
    if (!hasCode(error, "ENOTEMPTY", "EEXIST") && !hasClone(paths)) throw error;
  } finally {
    if (!isInherited) await removeTree(temp);
  }
}

function buildNewClone(session: CloneOwner, folder: string, repo: SeatRepo): Promise<CloneRecord> {
  const { start } = readChildRecord(session.paths) ?? {};
  return start ? buildChildClone(session, folder, start) : buildClone(session, folder, repo.url, repo.ref);
}

/** Runs git's smudge filters, such as LFS. The repository's attributes choose the filters, so they run in a sandbox. */
async function applyFilters(session: CloneOwner, temp: string): Promise<void> {
  // The index names every file. Most repositories have neither of these two, and need no sandbox to be started.
  const index = await readFile(join(temp, ".git", "index"), "latin1").catch(() => "");
  if (!/\.git(attributes|modules)/.test(index)) return;
  const request = { args: () => ["smudge"], folders: { workspace: temp }, timeoutMs: SCRIPT_TIMEOUT_MS };
  const { code, cause } = await runCloneScript(session.sandbox, request);
  if (code === 0 || code === EXIT_NOT_FOUND) return;
  throw new HoldfastError("repository-failed", `The clone's files could not be checked out. ${cause}`);
}

/** Copies a seat's clone as it is now, for a fork that has not started yet. The copying is done inside a sandbox. */
export async function copyCloneForFork(fork: { sessionId: string; name: string }, parent: CloneOwner): Promise<void> {
  if (!repoOf(parent.config) || !hasClone(parent.paths)) return;
  const paths = sessionPaths(parent.host.home, fork.sessionId);
  const temp = join(paths.root, "copy");
  makePrivateDir(temp);
  const { code, cause } = await runCloneScript(parent.sandbox, {
    args: ({ out }) => ["copy", out, workingBranchOf(fork)],
    folders: { out: temp },
    timeoutMs: SCRIPT_TIMEOUT_MS,
  });
  if (code !== 0) {
    await removeTree(paths.root);
    throw new HoldfastError(
      "sandbox-failed",
      `${parent.ref.name}'s files were not copied, so no fork was made. ${cause}`,
    );
  }
  const { source, base, followed } = readCloneRecord(parent);
  await saveCloneRecord(paths, { source, base, followed });
  await rename(temp, inheritedCloneFolder(paths));
}
