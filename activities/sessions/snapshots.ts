// Snapshots: copies of a conversation in the store, from which it can be restored if the app loses it, or forked.
//
// A copy has two parts. The first is the app's own files in the sandbox's home, without its logins. The second is the
// output of the app's export command (`agent.transfer`), for an app that keeps its conversations in a database: the
// files of an open database cannot be copied safely.

import { createHash, randomBytes } from "node:crypto";
import { existsSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import {
  HoldfastError,
  messageOf,
  type RestoreRequest,
  type SnapshotRequest,
  type SnapshotResult,
  unwrapToken,
} from "../../workflows/contract/index.ts";
import type { RunProbe } from "../agents/index.ts";
import { runFile } from "../home/index.ts";
import { readUntrusted } from "../platform/index.ts";
import { isAnyBootAlive, placeInInbox } from "../sandbox/index.ts";
import { rememberSensitive } from "../secrets/index.ts";
import {
  type ConversationCopy,
  type HomeFile,
  packSnapshot,
  pruneSnapshots,
  removeSnapshots,
  saveSnapshot,
} from "../store/index.ts";
import type { SessionContext } from "./context.ts";
import { type FileEntry, readHomeFile, walkHomeFiles, writeHomeFile } from "./home-files.ts";
import { checkConversation, isBooted, runProbe, runProbeWithoutBoot } from "./probe.ts";

export const MAX_SNAPSHOT_BYTES = 128 * 1024 * 1024;
const MAX_FILES = 10_000;

/** The folder, under the home, to which a restore moves the content that it replaces. */
const BACKUP_FOLDER = ".before-restore";
const MAX_BACKUP_BYTES = 1024 * 1024 * 1024;

/** Logins lie beside conversations. A copied login would outlive a logout, and go stale at a refresh. */
const LOGIN_FILE =
  /^\.?(.*[-_.])?(o?auth|credentials?|creds|login|tokens?|accounts|secrets?|api[-_]?keys?)(\.(json|ya?ml|toml|txt))?$|^\.(env|netrc|claude\.json)(\..*)?$/i;
const SQLITE_HEADER = "SQLite format 3\0";
const EMPTY = Buffer.alloc(0);

/** Why no copy was made. */
type NoCopy = Exclude<SnapshotResult, { is: "taken" | "unchanged" }>;

const TOO_LARGE: NoCopy = {
  is: "failed",
  cause: `It is over ${MAX_SNAPSHOT_BYTES / 2 ** 20} MiB or ${MAX_FILES} files.`,
};

/** Saves a copy of the conversation, unless it equals the latest snapshot, and deletes the snapshots not in `keep`. */
export async function takeSnapshot(session: SessionContext, request: SnapshotRequest): Promise<SnapshotResult> {
  const { number, keep } = request;
  const token = unwrapToken(request.token);
  const { host, ref, paths } = session;
  const at = new Date().toISOString();
  const copy = await copyConversation(session, token);
  if ("is" in copy) return copy;
  const packed = packSnapshot(copy);
  const digest = createHash("sha256").update(token).update(packed).digest("hex").slice(0, 32);
  if (digest === keep.at(-1)?.digest) return { is: "unchanged" };

  await saveSnapshot(host, ref.sessionId, number, packed);
  const keptNumbers = keep.map((snapshot) => snapshot.number);
  await pruneSnapshots(host, ref.sessionId, number, keptNumbers);
  // The session may have ended meanwhile. It writes its tombstone before it deletes its snapshots, so either it has
  // seen this snapshot, or this check sees the tombstone.
  if (existsSync(paths.tombstone)) await removeSnapshots(host, ref.sessionId);
  return { is: "taken", snapshot: { number, at, digest } };
}

/** Puts a snapshot back, before the agent starts. Returns false if the boot ended first. */
export async function restoreSnapshot(
  session: SessionContext,
  { files, exported }: ConversationCopy,
  request: RestoreRequest,
): Promise<boolean> {
  const { replace } = request;
  const token = unwrapToken(request.token);
  const { host, ref } = session;
  const { spec } = session.sandbox;
  const { home } = spec.folders;
  await rememberSensitive(host, ref.sessionId, [token]);
  // Each restore has its own boot. So if a snapshot is restored twice, the second backup does not replace the first.
  const backup = join(BACKUP_FOLDER, ref.boot ?? "");

  for (const { path, data } of files) {
    const existing = await readHomeFile(home, path, MAX_BACKUP_BYTES);
    const mayBeShared = spec.namedHome && !path.includes(token);
    if (!isBooted(session)) return false;
    if (existing && (!replace || mayBeShared || existing.equals(data))) continue;
    if (existing) await writeHomeFile(home, join(backup, path), existing);
    await writeHomeFile(home, path, data);
  }
  if (exported.length === 0 || (await importIntoApp(session, token, exported))) return true;
  if (!isBooted(session)) return false;
  throw new HoldfastError("sandbox-failed", "Its agent could not import the conversation.");
}

/**
 * Rethrows an error of a copy or a restore as one that is not retried. Most work waits out a full disk, but a stop must
 * not wait for a snapshot forever. Of a file error only the code is kept, since its path may hold the resume token.
 */
export function rethrowCopyError(error: unknown): never {
  if (error instanceof HoldfastError) throw error;
  const cause = error instanceof Error && "syscall" in error && "code" in error ? error.code : messageOf(error);
  throw new HoldfastError("sandbox-failed", `Copying its files failed with ${cause}.`);
}

/** Copies a conversation out of its sandbox, whether or not its agent is running. */
export async function copyConversation(session: SessionContext, token: string): Promise<ConversationCopy | NoCopy> {
  const run: RunProbe = (argv) => (isBooted(session) ? runProbe(session, argv) : runProbeWithoutBoot(session, argv));
  const files = await copyFiles(session, token);
  if ("is" in files) return files;
  const exported = await exportFromApp(session, token, run);
  if (files.length === 0 && !session.agent.transfer) return { is: "gone" };

  // The app is asked after the copy: a conversation that exists now also existed while it was copied.
  const exists = await checkConversation(session, run, token);
  if (exists === "gone") return { is: "gone" };
  if ("is" in exported) return exported;
  const mentionsToken = files.some(
    ({ path, data }) => data.length > 0 && (path.includes(token) || data.includes(token)),
  );
  return exists === "present" || mentionsToken || exported.length > 0 ? { files, exported } : { is: "gone" };
}

async function copyFiles(session: SessionContext, token: string): Promise<HomeFile[] | NoCopy> {
  const { agent, paths } = session;
  const { spec } = session.sandbox;
  // Any boot counts, before the copy and after it: a restart may overtake a copy that the previous boot asked for.
  const wasLive = isAnyBootAlive(paths);
  const found: FileEntry[] = [];
  for (const path of agent.files ?? []) {
    for await (const file of walkHomeFiles(spec.folders.home, path)) {
      if (isConversationFile(file.path, token)) found.push(file);
      if (found.length > 10 * MAX_FILES) return TOO_LARGE;
    }
  }
  const chosen = chooseFiles(found, token, { isShared: spec.namedHome });
  if (!chosen) return TOO_LARGE;

  const files: HomeFile[] = [];
  let bytesLeft = MAX_SNAPSHOT_BYTES;
  for (const { path } of chosen) {
    const data = await readHomeFile(spec.folders.home, path, bytesLeft + 1);
    bytesLeft -= data?.length ?? 0;
    if (bytesLeft < 0) return TOO_LARGE;
    if (data) files.push({ path, data });
  }
  return withoutOpenDatabases(session, files, { mayBeOpen: wasLive || isAnyBootAlive(paths) || spec.namedHome });
}

/** Whether a file may go into a snapshot. Logins, and the backups of earlier restores, may not. */
export const isConversationFile = (path: string, token: string): boolean =>
  (basename(path).includes(token) || !LOGIN_FILE.test(basename(path))) && !path.startsWith(`${BACKUP_FOLDER}/`);

/**
 * Prefers all of an app's files, since the app may need an index beside the transcript. If they are too large, or the
 * home is shared, returns only those with the token in their path. Returns nothing if even those are too large.
 */
export function chooseFiles(
  found: FileEntry[],
  token: string,
  { isShared }: { isShared: boolean },
): FileEntry[] | undefined {
  const own = found.filter(({ path }) => path.includes(token));
  const candidates = own.length === 0 ? [found] : isShared ? [own] : [found, own];
  return candidates.find(
    (files) => files.length <= MAX_FILES && files.reduce((sum, { size }) => sum + size, 0) <= MAX_SNAPSHOT_BYTES,
  );
}

/** Drops the SQLite databases of an app that can export. Any other app's are kept, but only if none can be open. */
function withoutOpenDatabases(
  session: SessionContext,
  files: HomeFile[],
  { mayBeOpen }: { mayBeOpen: boolean },
): HomeFile[] | NoCopy {
  const databases = files.filter(({ data }) => data.toString("latin1", 0, SQLITE_HEADER.length) === SQLITE_HEADER);
  const parts = databases.flatMap(({ path }) => ["", "-wal", "-shm", "-journal"].map((suffix) => path + suffix));
  if (session.agent.transfer) return files.filter(({ path }) => !parts.includes(path));
  if (databases.length > 0 && mayBeOpen) return { is: "in-use" };
  // Absent parts are saved as empty files, so that a restored database is never paired with the log of a later one.
  const absent = parts.filter((part) => !files.some(({ path }) => path === part));
  return [...files, ...absent.map((path) => ({ path, data: EMPTY }))];
}

async function exportFromApp(session: SessionContext, token: string, run: RunProbe): Promise<Buffer | NoCopy> {
  const { agent, paths, sandbox } = session;
  if (!agent.transfer) return EMPTY;
  const key = `export-${randomBytes(6).toString("hex")}`;
  try {
    const { code } = await run(agent.transfer.export(token, runFile(sandbox.inside, key, "stdout")));
    const output = readUntrusted(runFile(paths, key, "stdout"), { limit: MAX_SNAPSHOT_BYTES });
    if (code !== 0 || !output?.size) return { is: "failed", cause: "Its agent could not export it." };
    return output.size > MAX_SNAPSHOT_BYTES ? TOO_LARGE : output.data;
  } finally {
    rmSync(runFile(paths, key, "stdout"), { force: true, recursive: true });
  }
}

async function importIntoApp(session: SessionContext, token: string, exported: Buffer): Promise<boolean> {
  const { agent, paths, sandbox } = session;
  if (!agent.transfer) return false;
  const name = `import-${randomBytes(6).toString("hex")}`;
  placeInInbox(paths, name, exported);
  try {
    return (await runProbe(session, agent.transfer.import(token, join(sandbox.inside.inbox, name)))).code === 0;
  } finally {
    rmSync(join(paths.inbox, name), { force: true });
  }
}
