// The mirror of a local repository. A seat never reads the user's `.git`, which holds credentials, stashes and dropped
// commits. It reads a mirror of the repository's branches and tags, which the host keeps. All seats of one repository
// share the mirror, and none can write it.
//
// A mirror is refreshed before each boot and each message, and every few seconds while a seat is live. A stamp made of
// file times says whether the source has changed, so most refreshes run no git.

import { constants, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../workflows/contract/index.ts";
import {
  addShallowRoots,
  bindOwnRepository,
  classifyGitError,
  copyObjects,
  formatRevisions,
  type Git,
  initRepository,
  isObjectId,
  isSha256,
  type LocalRepository,
  nonEmptyLines,
  openLocalRepository,
  type RepoGit,
  resolveRef,
} from "../git/index.ts";
import { encodeRecord, HOME_RECORDS, type Home, readRecord, sessionPaths } from "../home/index.ts";
import {
  createFile,
  digest,
  listFolderNames,
  makePrivateDir,
  removeTree,
  replaceFile,
  withLock,
} from "../platform/index.ts";
import { isAnyBootAlive } from "../sandbox/index.ts";
import { type Host, loadConfig } from "../store/index.ts";
import { mirrorLfsFiles } from "./lfs.ts";
import { type CloneOwner, gitForSeat, localSourceOf } from "./record.ts";
import { listCheckedOutSubmodules } from "./submodules.ts";

/** A mirror with more packs than this is repacked. */
const MAX_PACKS = 50;
const REFRESH_INTERVAL_MS = 2000;
/** The branch that stands for a detached HEAD, so that a seat can follow that too. */
const DETACHED_BRANCH = "detached";

interface MirrorPaths {
  root: string;
  /** The bare repository. Sandboxes have this folder mounted, so it may be emptied but never replaced. */
  repository: string;
  /** A folder with a file for each seat that uses the mirror. */
  seats: string;
  /** The record of the source's file times at the last refresh. */
  stamp: string;
  lock: string;
}

function mirrorAt(root: string): MirrorPaths {
  const [repository, seats, stamp] = [join(root, "repository"), join(root, "seats"), join(root, "stamp")];
  return { root, repository, seats, stamp, lock: `${root}.lock` };
}

export const sourceMirrorPaths = (home: Home, source: string): MirrorPaths =>
  mirrorAt(join(home.sources, digest(source)));

/** A submodule's mirror lies inside the mirror of its parent repository. */
export const submoduleMirrorPath = (mirror: string, path: string): string => join(mirror, "modules", digest(path));

/**
 * Brings the mirror up to date, and calls `use` under the mirror's lock. A mirror is only a cache: if it turns out to
 * be damaged, it is rebuilt and `use` is called again.
 */
export async function withSourceMirror<T>(
  mirror: MirrorPaths,
  source: LocalRepository,
  use: (refresh: () => Promise<void>) => Promise<T>,
): Promise<T> {
  async function refresh(): Promise<void> {
    if (isCurrent(mirror)) return;
    const stamp: Stamp = { gitDir: source.gitDir, commonDir: source.commonDir, times: digestFileTimes(source) };
    await updateMirror(source, mirror.repository);
    await replaceFile(mirror.stamp, encodeRecord(stamp));
  }
  const attempt = (): Promise<T> => refresh().then(() => use(refresh));
  return withLock(mirror.lock, () =>
    attempt().catch(async (error: unknown) => {
      if (
        !/not a git repository|packed-refs/.test(messageOf(error)) &&
        classifyGitError(messageOf(error)).kind !== "damaged"
      ) {
        throw error;
      }
      await removeTree(mirror.stamp);
      for (const name of listFolderNames(mirror.repository)) await removeTree(join(mirror.repository, name));
      return attempt();
    }),
  );
}

/** Registers the seat as a user of the source's mirror, which is then kept for as long as the seat exists. */
export async function claimMirror(
  { host, ref }: Pick<CloneOwner, "host" | "ref">,
  source: string,
): Promise<MirrorPaths> {
  const mirror = sourceMirrorPaths(host.home, source);
  const claim = join(mirror.seats, ref.sessionId);
  if (existsSync(claim) && existsSync(mirror.repository)) return mirror;
  await withLock(mirror.lock, async () => {
    for (const folder of [mirror.seats, mirror.repository]) makePrivateDir(folder);
    await createFile(claim, encodeRecord({ config: ref.config }));
  });
  return mirror;
}

/** Refreshes the seat's mirror. If the source cannot be read, the seat carries on with what the mirror has. */
export async function refreshSourceMirror(seat: Omit<CloneOwner, "sandbox">): Promise<void> {
  const source = localSourceOf(seat);
  if (source !== undefined) await refreshIfStale(await claimMirror(seat, source), source, seat).catch(() => {});
}

async function refreshIfStale(
  mirror: MirrorPaths,
  source: string,
  seat: Pick<CloneOwner, "host" | "config">,
): Promise<void> {
  if (!isCurrent(mirror))
    await withSourceMirror(mirror, await openLocalRepository(gitForSeat(seat, source), source), async () => {});
}

/** Starts the worker's timer that keeps the mirrors of live seats up to date, and removes those that no seat uses. */
export function startMirrorRefresher(host: Host): void {
  const busy = new Set<string>();
  const timer = setInterval(() => {
    for (const name of listFolderNames(host.home.sources).filter(
      (each) => !each.endsWith(".lock") && !busy.has(each),
    )) {
      busy.add(name);
      void refreshOrRemove(host, mirrorAt(join(host.home.sources, name)))
        // The export after a seat's next turn or stop meets the same error, and reports it.
        .catch(() => {})
        .finally(() => busy.delete(name));
    }
  }, REFRESH_INTERVAL_MS);
  timer.unref();
}

async function refreshOrRemove(host: Host, mirror: MirrorPaths): Promise<void> {
  const hasSeat = (): boolean =>
    listFolderNames(mirror.seats).some((id) => existsSync(sessionPaths(host.home, id).root));
  if (!hasSeat()) return withLock(mirror.lock, async () => (hasSeat() ? undefined : removeTree(mirror.root)));
  if (isCurrent(mirror)) return;
  const live = listFolderNames(mirror.seats).find((id) => isAnyBootAlive(sessionPaths(host.home, id)));
  const claim = live && readRecord<{ config: string }>(join(mirror.seats, live), HOME_RECORDS.mirrorClaim);
  if (!claim) return;
  const config = await loadConfig(host, claim.config);
  const source = localSourceOf({ config, paths: sessionPaths(host.home, live) });
  if (source !== undefined && sourceMirrorPaths(host.home, source).root === mirror.root)
    await refreshIfStale(mirror, source, { host, config });
}

type Stamp = Pick<LocalRepository, "gitDir" | "commonDir"> & { times: string };

/**
 * Returns a digest that changes with each update of a ref and each LFS download. Git renames those into place, which
 * changes the time of their folder. Returns an empty string if the times cannot be read.
 */
function digestFileTimes({ gitDir, commonDir }: Omit<Stamp, "times">): string {
  const foldersIn = (folder: string): string[] => [
    folder,
    ...readdirSync(folder, { withFileTypes: true }).flatMap((entry) =>
      entry.isDirectory() ? foldersIn(join(folder, entry.name)) : [],
    ),
  ];
  try {
    const files = [
      join(gitDir, "HEAD"),
      ...["packed-refs", "reftable", "lfs/incomplete"].map((name) => join(commonDir, name)),
    ];
    const paths = [...files, ...foldersIn(join(commonDir, "refs"))];
    return digest(paths.map((path) => String(lstatSync(path, { bigint: true, throwIfNoEntry: false })?.ctimeNs)));
  } catch {
    // Git has just removed an empty folder, or the repository is gone.
    return "";
  }
}

function isCurrent(mirror: MirrorPaths): boolean {
  const stamp = readRecord<Stamp>(mirror.stamp, HOME_RECORDS.mirrorStamp);
  return stamp !== undefined && stamp.times !== "" && stamp.times === digestFileTimes(stamp);
}

/** Returns the object ids of a mirror's refs, by the refs' full names. */
export function readMirrorRefs(mirror: string): Map<string, string> {
  const file = join(mirror, "packed-refs");
  const lines = existsSync(file) ? nonEmptyLines(readFileSync(file, "utf8")) : [];
  return new Map(
    lines.map((line) => line.split(" ")).flatMap(([id = "", name = ""]) => (isObjectId(id) ? [[name, id]] : [])),
  );
}

/** Returns the objects that a mirror's refs name. The source has them too, with all that they reach. */
export const readTips = (mirror: string): Set<string> => new Set(readMirrorRefs(mirror).values());

/** Makes the mirror's refs, objects, LFS files and submodules match the source's. */
export async function updateMirror(source: LocalRepository, mirror: string): Promise<void> {
  const shared = await readSharedRefs(source.git, await resolveRef(source, "HEAD").catch(() => undefined));
  const tips = new Set(shared.refs.values());
  const [anyId = ""] = tips;
  const known = readTips(mirror);
  if (known.size === 0) await initRepository(mirror, { bare: true, isSha256: isSha256(anyId) });
  // This fails if the mirror has lost objects. The copy below would not notice, since it sees the source's objects too.
  else
    await bindOwnRepository(source.hostGit, mirror)(
      ["rev-list", "--quiet", "--no-walk", "--stdin"],
      formatRevisions(known),
    );
  await addToMirror(source, mirror, tips);
  await replaceFile(join(mirror, "packed-refs"), formatPackedRefs(shared.refs));
  await replaceFile(join(mirror, "HEAD"), `ref: refs/heads/${shared.head ?? "main"}\n`);

  const git = bindOwnRepository(source.hostGit, mirror);
  const gone = [...known].filter((id) => !tips.has(id));
  const hasDropped =
    gone.length > 0 && (await git(["rev-list", "--max-count=1", "--stdin"], formatRevisions(gone, tips))) !== "";
  // Repacking deletes the commits that the user has dropped, which may hold a secret. It fails if the source is a
  // partial clone, which leaves gaps.
  if (
    hasDropped ||
    listFolderNames(join(mirror, "objects", "pack")).filter((name) => name.endsWith(".pack")).length > MAX_PACKS
  ) {
    await git(["-c", "repack.writeBitmaps=false", "repack", "-a", "-d", "-n", "--quiet"]).catch(() => {});
  }
  await mirrorLfsFiles(source, mirror, hasDropped ? { tips } : { tips, known });
  for (const path of listCheckedOutSubmodules(source.path)) {
    // A submodule that cannot be read is skipped here. The clone's note reports that it is missing.
    await updateSubmoduleMirror(source.hostGit, join(source.path, path), submoduleMirrorPath(mirror, path)).catch(
      () => {},
    );
  }
}

const updateSubmoduleMirror = async (git: Git, path: string, mirror: string): Promise<void> =>
  updateMirror(await openLocalRepository(git, path), mirror);

/** Copies the mirror's packs as they are, which is several times as fast as packing their objects again. */
export async function copyMirrorObjects(mirror: string, gitDir: string): Promise<void> {
  await cp(join(mirror, "objects"), join(gitDir, "objects"), { recursive: true, mode: constants.COPYFILE_FICLONE });
  await addShallowRoots(mirror, gitDir);
}

/** Copies these objects, and all that they reach, from the source to the mirror. */
export async function addToMirror(source: LocalRepository, mirror: string, ids: Iterable<string>): Promise<void> {
  const known = readTips(mirror);
  const wanted = new Set([...ids].filter((id) => !known.has(id)));
  if (wanted.size > 0) await copyObjects(source, mirror, formatRevisions(wanted, known));
}

/** The refs that a seat may see: branches, tags and remote-tracking branches, but not the stash or any other ref. */
export interface SharedRefs {
  /** Object ids by the refs' full names. */
  refs: Map<string, string>;
  /** The branch that is checked out, without `refs/heads/`. */
  head?: string;
}

export async function readSharedRefs(git: RepoGit, headCommit?: string): Promise<SharedRefs> {
  const format = "--format=%(HEAD)%(objectname) %(refname) %(symref)";
  const listing = await git(["for-each-ref", format, "refs/heads", "refs/tags", "refs/remotes"]);
  const shared: SharedRefs = { refs: new Map() };
  for (const line of nonEmptyLines(listing)) {
    const [id = "", name = "", symref] = line.slice(1).split(" ");
    if (!symref) shared.refs.set(name, id);
    if (line.startsWith("*")) shared.head = name.replace("refs/heads/", "");
  }
  // A user who has only ever checked out a topic branch has no local main, and still compares with origin/main.
  for (const name of ["main", "master"]) addBranch(shared, name, shared.refs.get(`refs/remotes/origin/${name}`));
  if (shared.head === undefined && addBranch(shared, DETACHED_BRANCH, headCommit)) shared.head = DETACHED_BRANCH;
  return shared;
}

/** Adds the branch unless its name is taken, by a branch or by a folder of branches. Returns whether it was added. */
function addBranch({ refs }: SharedRefs, branch: string, commit: string | undefined): boolean {
  const name = `refs/heads/${branch}`;
  const isFree = ![...refs.keys()].some((other) => `${other}/`.startsWith(`${name}/`));
  if (commit && isFree) refs.set(name, commit);
  return commit !== undefined && isFree;
}

/** Returns the text of a `packed-refs` file. Replacing that file changes all of a repository's refs at once. */
export const formatPackedRefs = (refs: Iterable<readonly [string, string]>): string =>
  [...refs].map(([name, id]) => `${id} ${name}\n`).join("");
