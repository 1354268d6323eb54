// The embedded server's SQLite database, as files.
import { constants, existsSync, readFileSync } from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { type Home, makePrivateDir } from "./home.ts";

export const DATABASE = "temporal.db";

/** The database comes first. Its write-ahead log may hold most of its content. */
export const DATABASE_FILES = ["", "-wal", "-shm", "-journal"].map((suffix) => DATABASE + suffix);

/** What SQLite says of a file that is corrupt, or that lacks what this version of Temporal expects. */
export const DATABASE_FAULT =
  /database disk image is malformed|file is not a database|malformed database schema|no such (table|column): [\w.]+|has no column named \w+/;

export const databasePath = (home: Home): string => join(home.engine, DATABASE);

/** Stands from before the database is created until a server has answered from it. */
export const unfinishedMarker = (home: Home): string => `${databasePath(home)}.unfinished`;

/** Holds the last `DATABASE_FAULT` that the server met, until a server starts without one. */
export const faultMarker = (home: Home): string => `${databasePath(home)}.fault`;

export const hasDatabase = (home: Home): boolean =>
  existsSync(databasePath(home)) && !existsSync(unfinishedMarker(home));

export function databaseFault(home: Home): string | undefined {
  try {
    return hasDatabase(home) ? readFileSync(faultMarker(home), "utf8") || "it is damaged" : undefined;
  } catch {
    return undefined;
  }
}

/** No server may be running on it. */
export async function copyDatabase(home: Home, folder: string): Promise<void> {
  makePrivateDir(folder);
  for (const name of DATABASE_FILES.filter((name) => existsSync(join(home.engine, name)))) {
    await copyFile(join(home.engine, name), join(folder, name), constants.COPYFILE_FICLONE);
  }
}

export async function removeDatabase(home: Home): Promise<void> {
  for (const name of DATABASE_FILES) await rm(join(home.engine, name), { force: true });
}
