// Git LFS files, copied between the user's repository, its mirror and a clone without running `git lfs`.

import { createHash, randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, type ReadStream } from "node:fs";
import { link, mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { HoldfastError } from "../../workflows/contract/index.ts";
import {
  bindOwnRepository,
  formatRevisions,
  isObjectId,
  type LocalRepository,
  nonEmptyLines,
  type RepoGit,
} from "../git/index.ts";
import {
  buildAndRename,
  listFolderNames,
  openUntrusted,
  readIfPresent,
  removeTree,
  replaceFile,
  syncFile,
} from "../platform/index.ts";

/** The sizes that Git LFS's specification allows a pointer. */
const POINTER_BYTES = { min: 100, max: 1024 };

/** Returns the folder in which a repository of the user's keeps its LFS files, which `lfs.storage` may have moved. */
export async function findLfsStore({ commonDir, git }: LocalRepository): Promise<string> {
  return resolve(commonDir, (await git(["config", "--default=lfs", "lfs.storage"])).trim(), "objects");
}

export const defaultLfsStore = (gitDir: string): string => join(gitDir, "lfs", "objects");

export const lfsStoreOfClone = (workspace: string): string => defaultLfsStore(join(workspace, ".git"));

export const lfsFilePath = (store: string, oid: string): string => join(store, oid.slice(0, 2), oid.slice(2, 4), oid);

/** Returns the ids of the LFS files that the objects of these revisions point to. */
export async function listLfsIds(git: RepoGit, revs: string, options: readonly string[] = []): Promise<string[]> {
  const small = ["--objects", "--no-object-names", `--filter=blob:limit=${POINTER_BYTES.max}`, "--missing=allow-any"];
  const objects = await git(["rev-list", ...small, ...options, "--stdin"], revs);
  const sizes = nonEmptyLines(
    await git(["cat-file", "--batch-check=%(objectname) %(objecttype) %(objectsize)"], objects),
  );
  const candidates = sizes.flatMap((line) => {
    const [id, type, size] = line.split(" ");
    return type === "blob" && Number(size) >= POINTER_BYTES.min ? [`${id}\n`] : [];
  });
  const contents = await git(["cat-file", "--batch"], candidates.join(""));
  return [...new Set([...contents.matchAll(/^oid sha256:([0-9a-f]{64})$/gm)].map(([, oid = ""]) => oid))];
}

/**
 * Copies each of these files that `from` has and `to` lacks, and checks its content against its id. No link is followed
 * out of the folder `under`.
 */
export async function copyLfsFiles(oids: readonly string[], from: string, to: string, under = from): Promise<void> {
  for (const oid of oids) {
    const target = lfsFilePath(to, oid);
    const fd = existsSync(target) ? undefined : openUntrusted(lfsFilePath(from, oid), { under });
    if (fd === undefined) continue;
    const source = createReadStream("", { fd });
    const temp = join(dirname(to), "tmp", randomUUID());
    try {
      for (const file of [temp, target]) await mkdir(dirname(file), { recursive: true });
      await buildAndRename(target, () => writeVerified(source, temp, oid), temp);
    } finally {
      source.destroy();
    }
  }
}

async function writeVerified(source: ReadStream, path: string, oid: string): Promise<void> {
  const hash = createHash("sha256");
  await pipeline(
    source.on("data", (chunk) => hash.update(chunk)),
    createWriteStream(path),
  );
  if (hash.digest("hex") !== oid) {
    throw new HoldfastError("repository-failed", `The LFS file ${oid} does not hold what its id says.`);
  }
  await syncFile(path);
}

/**
 * Adds to a mirror the LFS files that its `tips` point to. `known` has the mirror's previous tips: without it, the
 * mirror's LFS store is rebuilt. Files that the source lacks are listed for next time, since the user may download
 * them.
 */
export async function mirrorLfsFiles(
  source: LocalRepository,
  mirror: string,
  { tips, known }: { tips: Set<string>; known?: Set<string> },
): Promise<void> {
  const [from, to, list] = [await findLfsStore(source), defaultLfsStore(mirror), join(mirror, "lfs", "wanted")];
  if (!known) await removeTree(dirname(to));
  if (listFolderNames(from).length === 0) return;
  const earlier = await readIfPresent(list);
  const found = await listLfsIds(
    bindOwnRepository(source.hostGit, mirror),
    formatRevisions(tips, earlier ? known : []),
  );
  const wanted = new Set([...nonEmptyLines(String(earlier ?? "")).filter(isObjectId), ...found]);
  for (const oid of [...wanted].filter((each) => existsSync(lfsFilePath(from, each)))) {
    await mkdir(dirname(lfsFilePath(to, oid)), { recursive: true });
    // A hard link takes no space, and is safe because no sandbox can write the mirror.
    await link(lfsFilePath(from, oid), lfsFilePath(to, oid)).catch(() => copyLfsFiles([oid], from, to));
    wanted.delete(oid);
  }
  await replaceFile(list, formatRevisions(wanted));
}
