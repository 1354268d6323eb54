// Reads, trims and deletes what jobs print. The sandbox writes these files, so they are read as untrusted.

import { closeSync, fstatSync, ftruncateSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { runFile, type SessionPaths, sessionPaths } from "../home/index.ts";
import { listFolderNames, openUntrusted, readUntrusted, stripControls } from "../platform/index.ts";
import { loadScrubber, type Scrub } from "../secrets/index.ts";
import type { Host } from "../store/index.ts";
import { jobScriptFile, listJobKeys, readJobClaim } from "./job-state.ts";

/** How much of a job's output is shown and kept. */
export const MAX_OUTPUT_BYTES = 1024 * 1024;

type Stream = "log" | "stdout";

/** Makes a job's output safe to show. Escape codes are removed before scrubbing, since one may lie inside a secret. */
export function sanitizeOutput(raw: string, scrub: Scrub): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: full-screen apps move the cursor in place of spaces
  return scrub(stripControls(raw.replace(/\x1b\[\d*[CG]/g, " ").replace(/\x1b\[[\d;]*[BH]/g, "\n")));
}

/** Reads the end of a job's log. A partial first line is dropped, since half a secret would not be scrubbed. */
export function readLogTail(
  paths: SessionPaths,
  key: string,
  bytes: number,
  stream: Stream = "log",
): { data: Buffer; size: number } {
  const { data, size } = readUntrusted(runFile(paths, key, stream), { from: -bytes, limit: bytes }) ?? {
    data: Buffer.alloc(0),
    size: 0,
  };
  return { data: size > bytes ? data.subarray(data.indexOf("\n") + 1 || data.length) : data, size };
}

export async function lastOutput(
  host: Host,
  sessionId: string,
  key: string,
  max = { lines: 10, characters: 1000 },
): Promise<string> {
  const { data } = readLogTail(sessionPaths(host.home, sessionId), key, 64 * 1024);
  const lines = sanitizeOutput(data.toString(), await loadScrubber(host, sessionId)).split("\n");
  return lines
    .filter((line) => line.trim())
    .slice(-max.lines)
    .join("\n")
    .slice(-max.characters);
}

/** Returns the jobs whose output makes up the session's log, oldest first. */
export function listLoggedJobs(paths: SessionPaths): { key: string; title: string; streams: Stream[] }[] {
  return listJobKeys(paths, "claim")
    .filter((key) => /^(setup|agent)-/.test(key))
    .map((key) => ({ key, claim: readJobClaim(paths, key) }))
    .sort((a, b) => (a.claim?.claimedAt ?? 0) - (b.claim?.claimedAt ?? 0))
    .map(({ key, claim }) => ({
      key,
      title: claim?.title ?? key,
      streams: claim?.headlessAgent ? ["log", "stdout"] : ["log"],
    }));
}

export const formatLogHeading = (title: string): string => `── ${stripControls(title)} ──\n`;

/** Cuts a long log down to its end, in place. The log's writer appends, so it continues at the new end. */
export function trimLog(paths: SessionPaths, key: string): void {
  const fd = openUntrusted(runFile(paths, key, "log"), { write: true });
  if (fd === undefined) return;
  try {
    if (fstatSync(fd).size <= 8 * MAX_OUTPUT_BYTES) return;
    const { data } = readLogTail(paths, key, MAX_OUTPUT_BYTES);
    ftruncateSync(fd, data.length);
    writeSync(fd, data, 0, data.length, 0);
  } finally {
    closeSync(fd);
  }
}

/** Deletes the files that an ended job left in the sandbox. The job's claim stays, so it still cannot run again. */
export function discardJobFiles(paths: SessionPaths, key: string): void {
  const kinds = ["log", "stdout", "status", "alive", "ending", "exit", "late", "pane", "group", "pong"] as const;
  const inboxFiles = ["text", "answers"].map((kind) => join(paths.inbox, `${key}.${kind}`));
  for (const path of [...kinds.map((kind) => runFile(paths, key, kind)), ...inboxFiles]) {
    rmSync(path, { force: true, recursive: true });
  }
}

const MAX_LOGS_KEPT = 50;

/** Deletes old output of ended jobs, and their scripts that no runner picked up, which may hold secrets. */
export function cleanUpJobs(paths: SessionPaths): void {
  const ended = new Set(listJobKeys(paths, "end"));
  const logged = new Set(
    listLoggedJobs(paths)
      .slice(-MAX_LOGS_KEPT)
      .map(({ key }) => key),
  );
  const withFiles = new Set(
    [...listFolderNames(paths.run), ...listFolderNames(paths.inbox)].map((name) => name.replace(/\..*/s, "")),
  );
  for (const key of withFiles) {
    if (!ended.has(key)) continue;
    rmSync(jobScriptFile(paths, key), { force: true });
    if (!logged.has(key)) discardJobFiles(paths, key);
  }
}
