import { existsSync, writeFile } from "node:fs";
import { rm } from "node:fs/promises";
import { replaceFile } from "../../activities/host/atomic-file.ts";
import {
  DATABASE_FAULT,
  faultMarker,
  hasDatabase,
  removeDatabase,
  unfinishedMarker,
} from "../../activities/host/database.ts";
import type { Home } from "../../activities/host/home.ts";
import { encodeRecord } from "../../activities/host/record.ts";

export interface DatabaseWatch {
  /** Notes for commands to find where the server's log says that the database is damaged. */
  readLog(text: string): void;
  noteReady(): Promise<void>;
}

/** To call before the server starts. */
export async function watchDatabase(home: Home): Promise<DatabaseWatch> {
  // The server makes its tables only where the file is absent, so one that was killed while making them never starts again.
  if (!hasDatabase(home) && existsSync(home.engine)) {
    await replaceFile(unfinishedMarker(home), encodeRecord({}));
    await removeDatabase(home);
  }
  let fault: string | undefined;
  return {
    readLog(text) {
      if (fault !== undefined) return;
      fault = DATABASE_FAULT.exec(text)?.[0];
      if (fault !== undefined) writeFile(faultMarker(home), fault, () => {});
    },
    async noteReady() {
      if (fault === undefined) await rm(faultMarker(home), { force: true });
      await rm(unfinishedMarker(home), { force: true });
    },
  };
}
