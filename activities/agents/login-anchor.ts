import { randomBytes } from "node:crypto";
import {
  type BigIntStats,
  linkSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { hasCode } from "../host/atomic-file.ts";

// A sandbox is given the login file itself, and not its name. An app that refreshes its login by renaming a new file
// over the old one would leave each sandbox with a token that has been used up. So a hard link, the anchor, holds on
// to the file that the sandboxes have, and that file takes the new one's content and its place.

/** Makes `file` and `anchor` one file, with the content of `file`. Where the user has logged out, empties the anchor. */
export function mendAnchor(file: string, anchor: string): void {
  const [current, held] = [file, anchor].map((path) => statSync(path, { throwIfNoEntry: false, bigint: true }));
  if (current?.ino === held?.ino) return;
  // One that has another name was moved aside, perhaps to switch accounts, and is not ours to overwrite.
  if (held?.nlink !== 1n) replaceAnchor(file, anchor);
  else if (current) takePlace(file, anchor, current);
  else if (held.size > 0) writeFileSync(anchor, "");
}

function takePlace(file: string, anchor: string, current: BigIntStats): void {
  const place = realpathSync(file);
  const draft = `${place}.${randomBytes(6).toString("hex")}`;
  writeFileSync(anchor, readFileSync(place), { flush: true });
  try {
    linkSync(anchor, draft);
    const now = statSync(place, { bigint: true });
    if (now.ino === current.ino && now.ctimeNs === current.ctimeNs) renameSync(draft, place);
  } finally {
    rmSync(draft, { force: true });
  }
}

function replaceAnchor(file: string, anchor: string): void {
  rmSync(anchor, { force: true });
  try {
    linkSync(realpathSync(file), anchor);
  } catch (error) {
    // No link reaches another file system. There, a sandbox gets the new file when it next boots.
    if (!hasCode(error, "ENOENT", "EXDEV", "EPERM")) throw error;
  }
}
