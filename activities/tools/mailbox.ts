// The host's side of the files that protocol.ts describes. The sandbox can write the folder of calls, so the folder is
// opened without following a link, and its files are reached only through that descriptor.

import {
  closeSync,
  constants,
  existsSync,
  type FSWatcher,
  mkdirSync,
  opendirSync,
  openSync,
  rmSync,
  unlinkSync,
  watch,
} from "node:fs";
import { join } from "node:path";
import type { ToolResult } from "../../workflows/contract/index.ts";
import type { SessionPaths } from "../home/index.ts";
import {
  createFile,
  descriptorPath,
  hasCode,
  isRecord,
  listFolderNames,
  readUntrusted,
  replaceFileSync,
  tryLstat,
} from "../platform/index.ts";
import { CALL_ID, CALL_TIMEOUT_MS, CALLS_FOLDER, type CallFile, MAX_CALL_BYTES, RESULTS_FOLDER } from "./protocol.ts";

/** Nobody waits for a call or a result of this age: the server that made the call was killed. */
const MAX_AGE_MS = 2 * CALL_TIMEOUT_MS;

/** Only this many entries are looked at, so a sandbox that fills the folder holds up nothing but its own calls. */
const MAX_LISTED = 256;

const resultsFolder = ({ inbox }: SessionPaths): string => join(inbox, RESULTS_FOLDER);

/** Hands the result of a call to the sandbox that made it. A repeat, or a sandbox that is gone, changes nothing. */
export async function saveToolResult(paths: SessionPaths, call: string, result: ToolResult): Promise<void> {
  if (!CALL_ID.test(call) || hasToolResult(paths, call)) return;
  try {
    // This must not create the inbox, which would bring back the folder of a session that was removed.
    if (!existsSync(resultsFolder(paths))) mkdirSync(resultsFolder(paths), { mode: 0o700 });
    replaceFileSync(join(resultsFolder(paths), call), JSON.stringify(result));
  } catch (error) {
    if (!hasCode(error, "ENOENT")) throw error;
  }
}

export const hasToolResult = (paths: SessionPaths, call: string): boolean =>
  existsSync(join(resultsFolder(paths), call));

/** Records that a call is about to be carried out. Returns false if this or an earlier worker has done so already. */
export async function claimCall(paths: SessionPaths, call: string): Promise<boolean> {
  return existsSync(paths.inbox) && createFile(join(resultsFolder(paths), `${call}.claim`), "");
}

export function deleteOldResults(paths: SessionPaths): void {
  for (const path of listFolderNames(resultsFolder(paths)).map((name) => join(resultsFolder(paths), name))) {
    if (Date.now() - (tryLstat(path)?.mtimeMs ?? 0) > MAX_AGE_MS) rmSync(path, { force: true });
  }
}

/** Lists the ids of the calls, oldest first. */
export function listCalls(paths: SessionPaths): string[] {
  const ids: string[] = [];
  inCallsFolder(paths, (folder) => {
    const listing = opendirSync(folder);
    try {
      for (let count = 0; count < MAX_LISTED; count++) {
        const entry = listing.readSync();
        if (!entry) break;
        if (!entry.isDirectory() && CALL_ID.test(entry.name)) ids.push(entry.name);
      }
    } finally {
      listing.closeSync();
    }
  });
  return ids.sort();
}

/** Returns a call or what is wrong with it. Returns nothing if the call has been withdrawn. */
export function readCall(paths: SessionPaths, id: string): CallFile | { error: string } | undefined {
  return inCallsFolder(paths, (folder) => {
    const file = readUntrusted(join(folder, id), { limit: MAX_CALL_BYTES });
    if (!file) return tryLstat(join(folder, id)) && { error: "The call is not a readable file. Nothing was done." };
    if (Date.now() - file.modifiedAt > MAX_AGE_MS) {
      return { error: "The call has expired. It may or may not have been carried out." };
    }
    if (file.size > MAX_CALL_BYTES) {
      return { error: `The arguments are longer than ${MAX_CALL_BYTES} bytes. Shorten them. Nothing was done.` };
    }
    return parseCall(file.data.toString()) ?? { error: "The call is malformed. Nothing was done." };
  });
}

function parseCall(text: string): CallFile | undefined {
  try {
    const { tool, input } = JSON.parse(text);
    // This throws for an input that is nested too deeply to be passed on.
    JSON.stringify(input);
    return typeof tool === "string" && isRecord(input) ? { tool, input } : undefined;
  } catch {
    return undefined;
  }
}

export function deleteCall(paths: SessionPaths, id: string): void {
  inCallsFolder(paths, (folder) => unlinkSync(join(folder, id)));
}

/**
 * Calls `listener` at the next change in the folder of calls, and then stops watching, so that a flood of changes costs
 * one event. Returns nothing if the folder cannot be watched, as when the user's inotify watches are used up.
 */
export function watchCallsOnce(paths: SessionPaths, listener: () => void): FSWatcher | undefined {
  return inCallsFolder(paths, (folder) => {
    const onEvent = (): void => {
      watcher.close();
      listener();
    };
    const watcher = watch(folder, onEvent).on("error", onEvent);
    return watcher;
  });
}

/** Returns nothing on any failure, since the sandbox can delete, replace or lock the folder and its files at any time. */
function inCallsFolder<T>({ run }: SessionPaths, use: (folder: string) => T): T | undefined {
  let fd: number | undefined;
  try {
    fd = openSync(join(run, CALLS_FOLDER), constants.O_RDONLY | constants.O_DIRECTORY | constants.O_NOFOLLOW);
    return use(descriptorPath(fd));
  } catch {
    return undefined;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
