import { closeSync, openSync } from "node:fs";
import { join } from "node:path";
import type { Build } from "./build.ts";
import type { Home } from "./home.ts";
import { readRecord } from "./record.ts";

export type EngineRole = "supervisor" | "worker" | "server" | "proxy";

export const DATABASE = "temporal.db";

/** What is recorded of one of the engine's processes. The record outlives it. */
export interface EngineProcess {
  pid: number;
  /** Arguments on its command line that tell it from a later process with the same pid. */
  marks: string[];
  /** Where the server listens, or where the worker connects. */
  address?: string;
  /** Set once the server has answered, or the worker takes work. */
  ready?: boolean;
  /** Of the supervisor and the worker. */
  build?: Build;
}

export function engineFile(home: Home, role: EngineRole, kind: "json" | "lock" | "log"): string {
  return join(home.engine, `${role}.${kind}`);
}

export function recordedProcess(home: Home, role: EngineRole): EngineProcess | undefined {
  return readRecord(engineFile(home, role, "json"));
}

/** Lends the role's log to `start`, for a new process to inherit. */
export function withLog<T>(home: Home, role: EngineRole, start: (fd: number) => T): T {
  const path = engineFile(home, role, "log");
  const fd = openSync(path, "a", 0o600);
  try {
    return start(fd);
  } finally {
    closeSync(fd);
  }
}
