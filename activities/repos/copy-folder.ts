import { constants, existsSync, realpathSync } from "node:fs";
import { copyFile, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { join } from "node:path";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { isWithin } from "../host/folder.ts";

/** Copies a plain folder as it is, except for the `hidden` paths. Links stay links; pipes and sockets are left out. */
export async function copyFolder(from: string, to: string, hidden: readonly string[]): Promise<void> {
  const source = realpathSync(from);
  const leftOut = hidden.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  const holder = leftOut.find((path) => isWithin(source, path));
  if (holder) {
    throw new HoldfastError("repository-failed", `${from} is in ${holder}, which no sandbox may read. Move it out.`);
  }
  await copyTree(source, to, new Set(leftOut));
}

// Node's own `cp` refuses a target inside the source, as where the folder holds Holdfast's home.
async function copyTree(from: string, to: string, leftOut: ReadonlySet<string>): Promise<void> {
  await mkdir(to, { recursive: true });
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    if (leftOut.has(source)) continue;
    if (entry.isDirectory()) await copyTree(source, target, leftOut);
    else if (entry.isSymbolicLink()) await symlink(await readlink(source), target);
    else if (entry.isFile()) await copyFile(source, target, constants.COPYFILE_FICLONE);
  }
}
