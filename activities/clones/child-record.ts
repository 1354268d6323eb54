// What the host remembers about the clone of a seat that an agent has spawned.

import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { SandboxRef, SessionConfig } from "../../workflows/contract/index.ts";
import { encodeRecord, HOME_RECORDS, readRecord, type SessionPaths } from "../home/index.ts";
import { replaceFile, replaceFileSync } from "../platform/index.ts";

/** Written once, during the `spawn` call. */
export interface ChildRecord {
  parent: SandboxRef;
  /** Where the parent's sandbox sees its inbox. */
  parentInbox: string;
  /** How the parent gets the child's branch: from its `origin`, from the repository that it works in, or as a bundle. */
  route: "origin" | "in-place" | "bundle";
  /** Absent unless the child begins at its parent's HEAD. */
  start?: ChildStart;
  /** What the parent's agent is told. */
  remark: string;
}

export interface ChildStart {
  commit: string;
  /** The local repository that the parent has cloned. */
  source?: string;
  /** The branch that the parent has cloned. */
  followed?: string;
  /** The Git LFS files that the child gets from its parent's clone. */
  lfsIds: string[];
}

/** The tip of a seat's branch. The other fields are known only for a child. */
export interface PackedBranch {
  tip: string;
  /** The tip adds nothing to the commit that the clone began at. */
  hasNoCommits: boolean;
  isDirty: boolean;
  hasSubmoduleCommits: boolean;
}

/** The outcome of a child's last export or bundle. It spares the reply that follows an export a second sandbox. */
export interface LastExport extends PackedBranch {
  branch: string;
}

export const isChild = (config: SessionConfig): boolean => config.kind === "seat" && config.child !== undefined;

/** Holds the parent's objects until the child has its clone. The child's sandbox can read it, and cannot write it. */
export const handOverFolder = ({ inbox }: Pick<SessionPaths, "inbox">): string => join(inbox, "hand-over");

const childFile = ({ root }: SessionPaths): string => join(root, "child");
const lastExportFile = ({ root }: SessionPaths): string => join(root, "last-export");

export const readChildRecord = (paths: SessionPaths): ChildRecord | undefined =>
  readRecord(childFile(paths), HOME_RECORDS.child);

export const saveChildRecord = (paths: SessionPaths, record: ChildRecord): Promise<void> =>
  replaceFile(childFile(paths), encodeRecord(record));

export const readLastExport = (paths: SessionPaths): LastExport | undefined =>
  readRecord(lastExportFile(paths), HOME_RECORDS.lastExport);

export const saveLastExport = (paths: SessionPaths, record: LastExport): void =>
  replaceFileSync(lastExportFile(paths), encodeRecord(record), { flush: true });

export const forgetLastExport = (paths: SessionPaths): Promise<void> => rm(lastExportFile(paths), { force: true });
