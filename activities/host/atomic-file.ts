import { randomBytes } from "node:crypto";
import { link, mkdir, open, readFile, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";

export function hasCode(error: unknown, ...codes: string[]): boolean {
  return error instanceof Error && "code" in error && codes.includes(String(error.code));
}

/** Replaces a file. A reader, also one after a power cut, sees the old content or the new. */
export async function replaceFile(path: string, data: string | Uint8Array): Promise<void> {
  await publish(path, data, rename);
}

/** Creates a file with its whole content, unless it exists. Of several racing callers, exactly one gets `true`. */
export async function createFile(path: string, data: string | Uint8Array): Promise<boolean> {
  try {
    await publish(path, data, link);
    return true;
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  }
}

export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if (hasCode(error, "ENOENT")) return undefined;
    throw error;
  }
}

async function publish(
  path: string,
  data: string | Uint8Array,
  place: (draft: string, path: string) => Promise<void>,
): Promise<void> {
  const folder = dirname(path);
  const draft = join(folder, `.draft-${randomBytes(8).toString("hex")}`);
  await mkdir(folder, { recursive: true, mode: 0o700 });
  try {
    await flushed(draft, "wx", data);
    await place(draft, path);
    await flushed(folder, "r");
  } finally {
    await rm(draft, { force: true });
  }
}

async function flushed(path: string, flags: string, data?: string | Uint8Array): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    if (data !== undefined) await file.writeFile(data);
    await file.sync();
  } finally {
    await file.close();
  }
}
