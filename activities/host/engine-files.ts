import { closeSync, openSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "./atomic-file.ts";
import type { Home } from "./home.ts";
import { decodeRecord } from "./record.ts";

const LOG_BYTES = 5 * 1024 * 1024;

export type EngineRole = "supervisor" | "worker" | "server" | "proxy";

export const DATABASE = "temporal.db";

/** What is recorded of one of the engine's processes. The record outlives it. */
export interface EngineProcess {
  pid: number;
  /** Arguments on its command line that tell it from a later process with the same pid. */
  marks: string[];
  /** Where the server listens, or where the worker connects. */
  address?: string;
  /** Set once the server has answered. */
  ready?: boolean;
}

export function engineFile(home: Home, role: EngineRole, kind: "json" | "lock" | "log"): string {
  return join(home.engine, `${role}.${kind}`);
}

export function recordedProcess(home: Home, role: EngineRole): EngineProcess | undefined {
  const path = engineFile(home, role, "json");
  try {
    return decodeRecord<EngineProcess>(readFileSync(path), path);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

/** Lends the role's log to `start`, for a new process to inherit. A log that has grown large is set aside first. */
export function withLog<T>(home: Home, role: EngineRole, start: (fd: number) => T): T {
  const path = engineFile(home, role, "log");
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES) renameSync(path, `${path}.old`);
  const fd = openSync(path, "a", 0o600);
  try {
    return start(fd);
  } finally {
    closeSync(fd);
  }
}
