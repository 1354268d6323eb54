import { join } from "node:path";
import type { SessionConfig } from "../../workflows/contract/config.ts";
import { replaceFile } from "../host/atomic-file.ts";
import type { Home } from "../host/home.ts";
import { encodeRecord, readRecord } from "../host/record.ts";

/** What makes a home one of a cluster's hosts. */
export interface Member {
  /** It stays with the home, and so with the sessions' files, under whatever name. */
  queue: string;
  name: string;
  labels: readonly string[];
  /** The worker's own `PATH`. */
  path: string;
}

const memberFile = (home: Home): string => join(home.root, "host.json");

export const readMember = (home: Home): Member | undefined => readRecord(memberFile(home));

export const saveMember = (home: Home, member: Member): Promise<void> =>
  replaceFile(memberFile(home), encodeRecord(member));

/** The caller's `PATH` was recorded on another machine, so the worker's own follows it. */
export function withWorkersPath<T extends SessionConfig>(home: Home, config: T): T {
  const folders = [config.callerEnv.PATH, readMember(home)?.path].flatMap((path) => (path ? path.split(":") : []));
  if (folders.length === 0) return config;
  return { ...config, callerEnv: { ...config.callerEnv, PATH: [...new Set(folders)].join(":") } };
}
