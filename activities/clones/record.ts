// What is known about a seat's clone: the record of where it came from, and the names of its branches.

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { OpenedSandbox, SandboxRef, SeatRepo, SessionConfig } from "../../workflows/contract/index.ts";
import { createGit, type Git, isUrl } from "../git/index.ts";
import { encodeRecord, HOME_RECORDS, readRecord, type SessionPaths } from "../home/index.ts";
import { replaceFile } from "../platform/index.ts";
import type { Sandbox } from "../sandbox/index.ts";
import type { Host } from "../store/index.ts";

/** The parts of a session that its private clone depends on. */
export interface CloneOwner {
  host: Host;
  ref: SandboxRef;
  config: SessionConfig;
  paths: SessionPaths;
  sandbox: Sandbox;
}

/** Written once, when the clone is made. */
export interface CloneRecord {
  /** The path of the repository that was cloned, if that is on this machine. */
  source?: string;
  /** The commit of `source` that was cloned. */
  base?: string;
  /** The branch of the repository that was cloned. */
  followed?: string;
  /** The branch of `source` that the seat's work is exported to. */
  branch?: string;
  /** What a person should know about the clone, such as a submodule that it lacks. */
  note?: string;
}

const GIT_TIMEOUT_MS = 3_600_000;

const recordFile = ({ root }: SessionPaths): string => join(root, "clone");

export const saveCloneRecord = (paths: SessionPaths, record: CloneRecord): Promise<void> =>
  replaceFile(recordFile(paths), encodeRecord(record));

/**
 * An edit of `repo` in the fleet file does not change an existing clone's source. The configured path does replace the
 * recorded one if the fleet or the repository has moved.
 */
export function readCloneRecord({ config, paths }: Pick<CloneOwner, "config" | "paths">): CloneRecord {
  const repo = repoOf(config);
  const configured = repo && localPathOf(repo.url);
  const record = readRecord<CloneRecord>(recordFile(paths), HOME_RECORDS.clone) ?? { source: configured };
  const hasMoved = record.source !== undefined && (repo?.isDefault || !existsSync(record.source));
  return hasMoved && configured ? { ...record, source: configured } : record;
}

/** Returns what the workflow is told about the clone, or nothing for a session without a `repo`. */
export function describeClone(seat: Pick<CloneOwner, "config" | "paths">): OpenedSandbox["clone"] {
  const record = repoOf(seat.config) && readCloneRecord(seat);
  return record && { isLocal: record.source !== undefined, note: record.note };
}

/** Anything in the workspace counts as a clone: an agent that has moved or deleted `.git` still has its work there. */
export const hasClone = ({ workspace }: SessionPaths): boolean =>
  existsSync(workspace) && readdirSync(workspace).length > 0;

export const repoOf = (config: SessionConfig): SeatRepo | undefined =>
  config.kind === "seat" ? config.repo : undefined;

/** Returns the path of the seat's source, if that is a repository on this machine. */
export const localSourceOf = (seat: Pick<CloneOwner, "config" | "paths">): string | undefined =>
  repoOf(seat.config) && readCloneRecord(seat).source;

/** Returns the path that a repository's location names, or nothing if the repository is remote. */
export function localPathOf(url: string): string | undefined {
  if (url.startsWith("file:///")) return fileURLToPath(url);
  return isUrl(url) ? undefined : url;
}

/** Returns the host's git, set up to reach `url` for this seat. */
export const gitForSeat = ({ host, config }: { host: Pick<Host, "home">; config: SessionConfig }, url: string): Git =>
  createGit(url, { ...config, home: host.home, timeoutMs: GIT_TIMEOUT_MS });

/** The seat's branch in its clone. The id keeps it apart from a branch that an earlier seat of this name has pushed. */
export const workingBranchOf = ({ name, sessionId }: Pick<SandboxRef, "name" | "sessionId">): string =>
  `holdfast/${name.replaceAll(".", "-")}-${sessionId.slice(0, 6)}`;

/** The seat's branch in the user's repository. */
export const exportedBranchOf = (seat: Pick<CloneOwner, "config" | "paths" | "ref">): string =>
  readCloneRecord(seat).branch ?? defaultExportedBranch(seat.ref.name);

/** A dot in the seat's name is kept wherever git allows one. */
export const defaultExportedBranch = (seatName: string): string =>
  `holdfast/${seatName.replace(/\.(?=\.|$|lock$)/g, "-")}`;
