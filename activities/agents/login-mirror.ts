import { randomBytes } from "node:crypto";
import { existsSync, lstatSync, realpathSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { digest } from "../host/digest.ts";
import { readUntrusted } from "../sandbox/untrusted-file.ts";

// Apps refresh a login by renaming a new file over the old one, and the old token is then used up. A mount of the file
// refuses that rename inside and misses it outside, Codex will not save to a file that has a hard link, and the folder
// around it holds the user's settings and conversations. So sandboxes get a mirror, which is followed both ways.

export interface LoginMirror {
  /** The user's own file. */
  file: string;
  /** Its mirror, in a folder that sandboxes write. */
  shared: string;
  /** Holds a digest of what both had when they last agreed. */
  note: string;
}

const LIMIT_BYTES = 1024 * 1024;
/** A mirror that is no whole JSON may be in the middle of a write for this long. */
const WRITING_MS = 10_000;

/** Makes both sides agree. Where both have changed the user's stands, and no sandbox can delete it. */
export function mirrorLogin({ file, shared, note }: LoginMirror): void {
  if (!existsSync(file)) {
    for (const path of [shared, note]) rmSync(path, { force: true, recursive: true });
    return;
  }
  const place = realpathSync(file);
  // The user's is read last, to leave it the least time to change before it is replaced.
  const [agreed, theirs, users] = [textIn(note), loginIn(shared), loginIn(place)];
  if (users === undefined) return;
  const isUsersNew = digest(users) !== agreed;
  if (!isUsersNew && theirs === undefined && isBeingWritten(shared)) return;

  const newest = isUsersNew ? users : (theirs ?? users);
  if (users !== newest) replace(place, newest);
  if (theirs !== newest) replace(shared, newest);
  if (agreed !== digest(newest)) replace(note, digest(newest));
}

function textIn(path: string): string | undefined {
  const read = readUntrusted(path, { limit: LIMIT_BYTES });
  return read && read.size <= LIMIT_BYTES ? read.data.toString() : undefined;
}

function loginIn(path: string): string | undefined {
  const text = textIn(path);
  try {
    return JSON.parse(text ?? "") ? text : undefined;
  } catch {
    return undefined;
  }
}

function isBeingWritten(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isFile() === true && Math.abs(Date.now() - stats.mtimeMs) < WRITING_MS;
}

/** Unlike `replaceFile` it does not yield, so no other look at the same login comes between the read and the write. */
function replace(path: string, text: string): void {
  const draft = `${path}.${randomBytes(8).toString("hex")}`;
  try {
    writeFileSync(draft, text, { flag: "wx", mode: 0o600, flush: true });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}
