// Loads a fleet file without running anything that a sandbox could have written and no person approved.
//
// Compiling a fleet file runs no code except its plugins. So the file is compiled once without them, to learn which
// files it names, and again with them once those files are approved. Both passes use the same bytes, which are the ones
// that the person was shown.

import { resolve } from "node:path";
import {
  addRefusedFiles,
  approvedContent,
  createModuleReader,
  filterUnapproved,
  type HostOrHome,
  hasStore,
  type NamedEntry,
  NamedFiles,
  type Review,
  reviewFiles,
  saveApprovals,
} from "../../../activities/approval/index.ts";
import { shellQuoteIfNeeded } from "../../../activities/platform/index.ts";
import { createScrubber, loadAllSensitiveValues, parseSecretFile } from "../../../activities/secrets/index.ts";
import type { Host } from "../../../activities/store/index.ts";
import { type Fleet, HoldfastError, messageOf } from "../../../workflows/contract/index.ts";
import type { LoadEnvironment } from "../compile/context.ts";
import { loadFleet } from "../compile/fleet.ts";
import { describeChanges } from "./describe-changes.ts";

export interface ApprovalOptions {
  /** Approve every change that a sandbox could have made to the fleet file, or to a file that it names. */
  yes?: boolean;
  /** Asks a person about such changes. Without this or `yes`, they cause an `unapproved` error that shows them. */
  confirm?(difference: string): Promise<boolean>;
}

export interface LoadOptions {
  /** The fleet is only being validated, so its plugins may not write files or run programs while they load. */
  readOnly?: boolean;
  /** Set by a command that acts on the fleet. Without it, an unapproved change only warns, and no plugin is loaded. */
  approval?: ApprovalOptions & { dryRun?: boolean };
}

export interface LoadedFleet extends Fleet {
  /** The files whose changes are not on record as approved. */
  unapproved: readonly string[];
  /** Records the files as trusted, if the home did not exist when they were read. Call it before anything starts. */
  recordFirstUse(host: Host): Promise<void>;
}

/** A caller that can also open the records of approval, and report to a person. */
interface Reviewer extends LoadEnvironment {
  openHost(): Promise<HostOrHome>;
  onProgress?(line: string): void;
}

export async function loadApproved(
  file: string,
  { openHost, onProgress, ...caller }: Reviewer,
  options: LoadOptions,
): Promise<LoadedFleet> {
  const { approval, readOnly } = options;
  const files = new NamedFiles();
  const withoutPlugins = await loadFleet(file, { ...caller, files });
  const hasPlugins = withoutPlugins.skippedPlugins;
  const unreviewed = (warning: string, unapproved: readonly string[] = []): LoadedFleet => ({
    ...withoutPlugins,
    warnings: [...withoutPlugins.warnings, ...(warning ? [warning] : [])],
    unapproved,
    recordFirstUse: async () => {},
  });
  // The review is skipped here so that checking a cluster's fleet file needs no server.
  if (!approval && !hasPlugins && caller.inCluster) return unreviewed("");

  const opened = await openHost().catch((error: unknown) => (approval ? Promise.reject(error) : messageOf(error)));
  if (typeof opened === "string") return unreviewed(hasPlugins ? `The plugins were not loaded. ${opened}` : "");
  const host: HostOrHome = opened;
  const forgetRefused = hasStore(host) ? await addRefusedFiles(host, withoutPlugins.name, files) : undefined;

  const accepted = new Set<NamedEntry>();
  const unapproved: string[] = [];
  const notAccepted = (entries: readonly NamedEntry[]): NamedEntry[] => entries.filter((entry) => !accepted.has(entry));
  const isPending = async (entries: readonly NamedEntry[]): Promise<boolean> =>
    filterUnapproved(await reviewFiles(host, notAccepted(entries))).length > 0;

  /** Reviews the files read since the last call, and asks if necessary. Returns whether they may all be used. */
  async function reviewNewFiles(): Promise<boolean> {
    const entries = notAccepted(files.entries);
    let reviews = await reviewFiles(host, entries);
    if (filterUnapproved(reviews).length > 0 && hasStore(host)) {
      const changes = reviews.filter(({ status }) => status === "unapproved" || status === "unseen");
      if (!approval || approval.dryRun) unapproved.push(...filterUnapproved(reviews).map(({ entry }) => entry.path));
      if (!approval) return false;
      await requireApproval(describeDifference(caller, host, withoutPlugins, changes, reviews), approval, onProgress);
      reviews = reviews.map((each) => (each.status === "unseen" ? { ...each, status: "unapproved" } : each));
    }
    if (approval && !approval.dryRun && hasStore(host)) await saveApprovals(host, reviews);
    for (const entry of entries) accepted.add(entry);
    return true;
  }

  let fleet: Fleet = withoutPlugins;
  let isApproved = await reviewNewFiles();
  // A plugin may import an unapproved file that its text does not name. It is then stopped, and reloaded after
  // approval.
  for (let needsLoad = hasPlugins; isApproved && needsLoad; ) {
    const readModule = createModuleReader(files, async (entries) => {
      if (await isPending(entries)) throw new Error("it imports a file that awaits approval");
    });
    const [result] = await Promise.allSettled([loadFleet(file, { ...caller, readOnly, files, readModule })]);
    needsLoad = await isPending(files.entries);
    isApproved = await reviewNewFiles();
    if (result.status === "fulfilled") fleet = result.value;
    else if (!needsLoad) throw result.reason;
  }
  if (!isApproved) return unreviewed(unapprovedWarning(file, unapproved, hasPlugins), unapproved);
  if (approval && !approval.dryRun) await forgetRefused?.();

  return {
    ...fleet,
    unapproved,
    async recordFirstUse(created) {
      if (!hasStore(host)) await trustFiles(created, files);
    },
  };
}

/** Records the files as trusted in a new home, where no sandbox can have written them. */
async function trustFiles(host: Host, files: NamedFiles): Promise<void> {
  const asRead = (await reviewFiles(host, files.entries)).map((each): Review => ({ ...each, status: "trusted" }));
  await saveApprovals(host, asRead);
  // A secret's command has run since the files were read, and may have changed some of them, so they are read again.
  const current = new NamedFiles();
  for (const { path, use } of files.addedPaths) current.add(path, use);
  const asNow = (await reviewFiles(host, current.entries)).filter(({ status }) => status === "trusted");
  await saveApprovals(host, asNow);
}

function describeDifference(
  { env }: LoadEnvironment,
  host: Host,
  { seats, roles, scans, notify }: Fleet,
  changes: readonly Review[],
  reviews: readonly Review[],
): string {
  const consumers = [...seats, ...roles, ...scans, ...scans.flatMap(({ fix }) => fix?.fixer ?? []), notify];
  const sources = [
    ...consumers.flatMap(({ secretSources }) => Object.values(secretSources)),
    ...scans.flatMap(({ forges = [] }) => forges.map(({ token }) => token.source)),
  ];
  // Mask the approved content of a secret's file, never its unapproved content: a sandbox could put there the very
  // lines that it wants hidden.
  const inFiles = reviews.flatMap(({ entry, approval, status }) => {
    if (entry.use !== "secret" && !approval?.isSecret) return [];
    return [approvedContent(approval), status === "trusted" ? entry.content : undefined].flatMap((bytes) =>
      bytes ? parseSecretFile(bytes) : [],
    );
  });
  const inEnv = sources.flatMap((source) => ("env" in source && env[source.env]) || []);
  return describeChanges(changes, createScrubber([...inFiles, ...inEnv, ...loadAllSensitiveValues(host)]));
}

async function requireApproval(
  difference: string,
  { yes, confirm }: ApprovalOptions,
  onProgress: Reviewer["onProgress"],
): Promise<void> {
  const shown = `A sandbox could have made these changes:\n\n${difference}\n`;
  if (yes) return onProgress?.(`${shown}\nThey count as approved.`);
  if (await confirm?.(shown)) return;
  const hint = "To approve them, run the command in a terminal, or add --yes (in the library, yes: true).";
  throw new HoldfastError(
    "unapproved",
    confirm
      ? "The changes were not approved, so nothing was changed."
      : `${shown}\nNobody has approved them, so nothing was changed. ${hint}`,
  );
}

function unapprovedWarning(file: string, paths: readonly string[], hasPlugins: boolean): string {
  const plugins = hasPlugins ? ", so no plugin was loaded" : "";
  const option = resolve(file) === resolve("holdfast.yaml") ? "" : ` -f ${shellQuoteIfNeeded(file)}`;
  const list = paths.map((path) => `  ${JSON.stringify(path).slice(1, -1)}\n`).join("");
  return `A sandbox could have changed these files, and nobody has approved that${plugins}:\n${list}To see and approve the changes: holdfast${option} up`;
}
