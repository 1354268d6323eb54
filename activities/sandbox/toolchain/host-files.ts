// Looking at the host's programs and settings. What is missing, unreadable or no plain file simply is not there.
import { closeSync, constants, type Dirent, openSync, readdirSync, readSync, type Stats, statSync } from "node:fs";

const LARGEST_FILE = 2 ** 22;

export function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export const isPublic = ({ mode }: Stats): boolean => (mode & constants.S_IROTH) !== 0;

/** The start of a file, with one character for each byte, so that it can be written back as it was. */
export function readBytes(path: string, limit = LARGEST_FILE, stats = statOf(path)): string {
  if (!stats?.isFile()) return "";
  try {
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const buffer = Buffer.allocUnsafe(Math.min(limit, stats.size));
      return buffer.toString("latin1", 0, readSync(fd, buffer));
    } finally {
      closeSync(fd);
    }
  } catch {
    return "";
  }
}

export const toBytes = (text: string): Buffer => Buffer.from(text, "latin1");

/** Wraps `derive` so that it runs again for a file only once that has changed. Every sandbox asks about the same files. */
export function perFileVersion<T>(derive: (path: string, stats: Stats) => T): (path: string, stats: Stats) => T {
  const known = new Map<string, { version: string; value: T }>();
  return (path, stats) => {
    const version = `${stats.ino} ${stats.size} ${stats.ctimeMs}`;
    const last = known.get(path);
    if (last?.version === version) return last.value;
    const value = derive(path, stats);
    known.set(path, { version, value });
    return value;
  };
}
