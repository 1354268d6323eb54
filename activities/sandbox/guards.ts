// A mount belongs to a file and not to its name: once the user replaces or deletes a guarded file, a live sandbox can
// write whatever has that name. So each boot's guards are on record, with the identity of each, to tell when they lapse.

import { existsSync, rmSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { replaceFile } from "../host/atomic-file.ts";
import { isWithin } from "../host/folder.ts";
import type { Home } from "../host/home.ts";
import { encodeRecord, readRecord } from "../host/record.ts";
import { HOME_RECORDS } from "../host/record-kinds.ts";
import { hostEnvironment } from "../repos/git-environment.ts";
import { describeSharedFolder, guardCommandSources, type SharedFolder } from "./git/command-sources.ts";
import type { Guards } from "./git/guard-plan.ts";
import { guardedPathsOf } from "./git/guarded-paths.ts";
import {
  disableHead,
  type Holder,
  holdPlaceholders,
  makePlaceholder,
  releasePlaceholders,
} from "./git/placeholders.ts";
import { type Inode, inodeAt, isSameInode } from "./inode.ts";
import type { Sandbox } from "./sandbox.ts";
import { sessionPaths } from "./session-paths.ts";

/** What one instance of a sandbox mounted of the user's files. */
export interface GuardRecord {
  /** The seat's `dir`, if it has one. */
  folder?: string;
  /** Set where that is the default one. */
  shared?: SharedFolder;
  readOnly: string[];
  frozen: string[];
  /** What lay at each of those paths, and at the folders between it and `folder`. */
  inodes: Record<string, Inode | null>;
  placeholders: string[];
}

const recordFile = (home: Home, { sessionId, key }: Holder): string =>
  join(sessionPaths(home, sessionId).jobs, `${key}.guards`);

export const readGuards = (home: Home, holder: Holder): GuardRecord | undefined =>
  readRecord<GuardRecord>(recordFile(home, holder), HOME_RECORDS.guards);

export const hasDamagedGuards = (home: Home, holder: Holder): boolean =>
  existsSync(recordFile(home, holder)) && !readGuards(home, holder);

/** Gives the sandbox with the guards that keep it from steering the user's git, and records them under `key`. */
export async function withGuards(sandbox: Sandbox, key: string): Promise<Sandbox> {
  const { host, ref, config, backend, spec } = sandbox;
  const folder = spec.inPlace ? spec.folders.workspace : undefined;
  const writable = [
    ...(folder ? [folder] : []),
    ...(spec.namedHome ? [spec.folders.home] : []),
    ...spec.mounts.flatMap((mount) => (mount.writable ? [mount.path] : [])),
  ];
  if (writable.length === 0) return sandbox;

  const isDefault = config.kind === "seat" && config.dirIsDefault && backend.containsProcesses;
  const shared = folder && isDefault ? describeSharedFolder(folder, writable, hostEnvironment(config)) : undefined;
  const { readOnly, frozen } = shared ? prepareGuards(host.home, shared) : { readOnly: [], frozen: [] };
  const named = backend.containsProcesses ? guardedPathsOf({ ...spec, inPlace: spec.inPlace && !shared }) : undefined;

  const holder = { sessionId: ref.sessionId, key };
  const guarded = [...readOnly, ...(named?.steering ?? [])];
  const paths = [...(folder ? [folder] : []), ...[...guarded, ...frozen].flatMap((path) => wayTo(path, folder))];
  const record: GuardRecord = {
    folder,
    shared,
    readOnly: guarded,
    frozen,
    inodes: Object.fromEntries(paths.map((path) => [path, inodeAt(path) ?? null])),
    placeholders: holdPlaceholders(host.home, holder, [...readOnly, ...frozen]),
  };
  await replaceFile(recordFile(host.home, holder), encodeRecord(record));
  const protectedPaths = [...spec.protectedPaths, ...guarded, ...(named?.others ?? [])];
  return { ...sandbox, spec: { ...spec, protectedPaths, frozen, readOnlyRepository: shared !== undefined } };
}

/** Makes the placeholders. A path may lead on through a new one, so they are looked for until none is missing. */
function prepareGuards(home: Home, shared: SharedFolder): Pick<Guards, "readOnly" | "frozen"> {
  const tried = new Set<string>();
  for (;;) {
    const { readOnly, frozen, missing } = guardCommandSources(shared);
    // The folder itself may have been deleted just now, and is not ours to make.
    const untried = missing.filter(({ path }) => !tried.has(path) && !shared.writable.includes(path));
    // Where we may not write, a sandbox could give itself the right.
    if (untried.length === 0) return { readOnly, frozen: [...frozen, ...missing.map(({ path }) => dirname(path))] };
    for (const { path, kind } of untried) {
      tried.add(path);
      makePlaceholder(home, path, kind);
    }
  }
}

/** For a boot or a command whose processes have all ended. */
export function releaseGuards(home: Home, holder: Holder): void {
  const { shared, readOnly = [], placeholders = [] } = readGuards(home, holder) ?? {};
  if (shared && readOnly.includes(join(shared.folder, "commondir"))) disableHead(shared.folder);
  releasePlaceholders(home, holder, placeholders);
  rmSync(recordFile(home, holder), { force: true, recursive: true });
}

/** The path, and the folders between it and the seat's own. */
const wayTo = (path: string, folder = path): string[] =>
  isWithin(dirname(path), folder) && dirname(path) !== folder ? [path, ...wayTo(dirname(path), folder)] : [path];

const isIntact = ({ inodes, folder }: GuardRecord, path: string): boolean =>
  wayTo(path, folder).every((step) => isSameInode(inodes[step] ?? undefined, inodeAt(step)));

/** Whether any of the recorded paths has been replaced or deleted. */
export const hasChanged = (record: GuardRecord): boolean =>
  Object.keys(record.inodes).some((path) => !isIntact(record, path));

/** Why the sandbox must not go on, if it must not, and the paths whose change could alter that. */
export function checkGuards(record: GuardRecord): { fault?: string; inputs: string[] } {
  const { folder, shared } = record;
  if (!folder) return { inputs: [] };
  if (!isIntact(record, folder)) return { fault: `${folder} was replaced or deleted`, inputs: [] };
  if (!shared) return { inputs: [folder] };

  const { readOnly, frozen, inputs } = guardCommandSources(shared);
  const isHeld = (path: string, alsoBy: readonly string[] = []): boolean =>
    [...record.readOnly.filter((held) => isWithin(path, held)), ...alsoBy.filter((held) => held === path)].some(
      (held) => isIntact(record, held),
    ) ||
    // Whatever takes a name in a frozen folder is read-only, as that folder is.
    (record.readOnly.includes(path) && record.frozen.includes(dirname(path)) && isIntact(record, dirname(path)));
  const open = readOnly.find((path) => !isHeld(path)) ?? frozen.find((path) => !isHeld(path, record.frozen));
  return { fault: open && `${open} is not guarded as it is now`, inputs };
}

/** What a person should know of a live boot's guards. It is quick, and does not look for guards that are newly due. */
export function remarkOnGuards(home: Home, holder: Holder, seat: string): string | undefined {
  const record = readGuards(home, holder);
  if (!record?.folder) return undefined;
  const { folder, shared, frozen, readOnly } = record;
  if (shared) {
    if (!frozen.includes(folder) && !readOnly.includes(folder)) return undefined;
    return `It cannot add files to ${folder}, since your git would run what a name there leads to. To lift that, give it dir: .`;
  }
  // A guard's folder goes with it where a worktree or a submodule is removed.
  const lapsed = readOnly.filter((path) => !isIntact(record, path) && existsSync(dirname(path)));
  if (lapsed.length === 0 || !isIntact(record, folder)) return undefined;
  const names = lapsed.map((path) => (isWithin(path, folder) ? relative(folder, path) : path)).join(", ");
  return `No longer read-only since being replaced or removed: ${names}. The seat could have your git run a command. Run: holdfast up --restart ${seat}`;
}
