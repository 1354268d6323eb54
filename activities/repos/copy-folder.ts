import { constants, existsSync, realpathSync } from "node:fs";
import { copyFile, mkdir, readdir, readlink, symlink } from "node:fs/promises";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { isWithin } from "../host/folder.ts";

const SLASH = Buffer.from("/");

/** Copies a plain folder as it is, except for the `hidden` paths. Links stay links; pipes and sockets are left out. */
export async function copyFolder(from: string, to: string, hidden: readonly string[]): Promise<void> {
  const source = realpathSync(from);
  const leftOut = hidden.filter((path) => existsSync(path)).map((path) => realpathSync(path));
  const holder = leftOut.find((path) => isWithin(source, path));
  if (holder) {
    throw new HoldfastError("repository-failed", `${from} is in ${holder}, which no sandbox may read. Move it out.`);
  }
  await copyTree(
    Buffer.from(source),
    Buffer.from(to),
    leftOut.map((path) => Buffer.from(path)),
  );
}

// Node's own `cp` refuses a target inside the source, as where the folder holds Holdfast's home. Paths are bytes,
// since a file's name need not be UTF-8.
async function copyTree(from: Buffer, to: Buffer, leftOut: readonly Buffer[]): Promise<void> {
  await mkdir(to, { recursive: true });
  for (const entry of await readdir(from, { withFileTypes: true, encoding: "buffer" })) {
    const [source, target] = [Buffer.concat([from, SLASH, entry.name]), Buffer.concat([to, SLASH, entry.name])];
    if (leftOut.some((path) => path.equals(source))) continue;
    if (entry.isDirectory()) await copyTree(source, target, leftOut);
    else if (entry.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
    else if (entry.isFile()) await copyFile(source, target, constants.COPYFILE_FICLONE);
  }
}
