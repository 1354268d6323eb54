import { randomBytes } from "node:crypto";
import { linkSync, lstatSync, readFileSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hasCode } from "../host/atomic-file.ts";
import { digest } from "../host/digest.ts";
import { readUntrusted } from "../sandbox/untrusted-file.ts";

// Apps refresh a login by renaming a new file over the old one, and the old token is then used up. A mount of the file
// itself would refuse that rename inside, and miss it outside. So sandboxes get a folder with a hard link to the file,
// and whichever side replaces its file, the other is linked to the new one.

export interface LoginLink {
  /** The user's own file. */
  file: string;
  /** Its name in the folder that sandboxes write. */
  shared: string;
  /** Where it is noted which file the user had when both sides last agreed. */
  note: string;
}

const LIMIT_BYTES = 1024 * 1024;

/** Makes both sides agree. Where both have changed the user's stands, and no sandbox can delete it. */
export function mendLink(link: LoginLink): void {
  const { file, shared, note } = link;
  if (!statSync(file, { throwIfNoEntry: false })) {
    for (const path of [shared, note]) rmSync(path, { force: true, recursive: true });
    return;
  }
  const noted = readUntrusted(note, { limit: 200 })?.data.toString();
  const place = realpathSync(file);
  const isLinked = (): boolean => inodeOf(place) === inodeOf(shared);
  // A write in place is no news where it went through a link. Between file systems there is only a copy.
  const stamp = (linked: boolean): string => `${inodeOf(place)} ${linked ? "" : digest(readFileSync(place, "utf8"))}`;

  if (!isLinked()) {
    const login = loginIn(shared);
    if (!login?.equals(readFileSync(place))) {
      const isUsersUnchanged = noted === stamp(true) || noted === stamp(false);
      if (!(login && isUsersUnchanged && putOver(place, shared))) putOver(shared, place);
    } else if (noted !== stamp(false)) {
      putOver(shared, place);
    }
  }
  const now = stamp(isLinked());
  if (now !== noted) writeFileSync(note, now);
}

function inodeOf(path: string): string {
  const stats = lstatSync(path, { throwIfNoEntry: false, bigint: true });
  return `${stats?.dev}:${stats?.ino}:${stats?.birthtimeNs}`;
}

/** Nothing where it is a link, too large, or no whole JSON. */
function loginIn(path: string): Buffer | undefined {
  const { data, size = 0 } = readUntrusted(path, { limit: LIMIT_BYTES }) ?? {};
  try {
    return data && size <= LIMIT_BYTES && JSON.parse(data.toString()) ? data : undefined;
  } catch {
    return undefined;
  }
}

/** Replaces `target` with a link to `source`, or else a copy. It is checked once no sandbox can swap it any more. */
function putOver(target: string, source: string): boolean {
  const draft = `${target}.${randomBytes(8).toString("hex")}`;
  try {
    try {
      linkSync(source, draft);
    } catch (error) {
      if (!hasCode(error, "EXDEV", "EPERM")) throw error;
      writeFileSync(draft, loginIn(source) ?? "", { flag: "wx", mode: 0o600, flush: true });
    }
    if (!loginIn(draft)) return false;
    renameSync(draft, target);
    return true;
  } finally {
    rmSync(draft, { force: true });
  }
}
