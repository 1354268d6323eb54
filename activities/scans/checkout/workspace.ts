// Fills a scan session's workspace from a git repository or a plain folder, and records what it was filled with.

import { randomUUID } from "node:crypto";
import { existsSync, realpathSync, statSync } from "node:fs";
import { readdir, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { HoldfastError, type ScanConfig } from "../../../workflows/contract/index.ts";
import type { CheckoutSurvey } from "../../findings/index.ts";
import {
  checkOutSubfolder,
  cloneInto,
  createGit,
  findEnclosingRepository,
  isGitRepository,
  type Repo,
} from "../../git/index.ts";
import {
  encodeRecord,
  HOME_RECORDS,
  type Home,
  readRecord,
  type SessionPaths,
  sessionPaths,
} from "../../home/index.ts";
import { buildAndRename, makePrivateDir, replaceFile } from "../../platform/index.ts";
import { copyFolder } from "./copy-folder.ts";
import { describeLeftOut, describeUncommitted } from "./left-out.ts";
import {
  applyWorkingTree,
  copyUnignored,
  findWorkingTree,
  type HostFolders,
  isDirty,
  pathsHiddenFromScan,
  readsWorkingTree,
  webAddressOfRepo,
} from "./working-tree.ts";

/** The stored record of a checkout. */
export interface Workspace {
  /** Null for a plain folder, a repository with no commit, and a working tree that differs from its commit. */
  commit: string | null;
  empty: boolean;
  /** Says what part of the repository the workspace lacks. */
  note?: string;
  /** The repository's page on its forge. */
  web?: string;
  /** Says which uncommitted changes the workspace lacks. This holds for one run, and is not kept with the findings. */
  uncommitted?: string;
  survey?: CheckoutSurvey;
}

type Contents = Omit<Workspace, "empty" | "survey">;

/**
 * Fills a session's workspace once: it appears whole or not at all, and a retry leaves it as it is. `inspect` runs on
 * the finished checkout, before any sandbox has had it, and adds to its record.
 */
export async function fillWorkspace(
  host: HostFolders,
  sessionId: string,
  repo: Repo,
  config: ScanConfig,
  inspect?: (folder: string, filled: Workspace) => Promise<Partial<Workspace>>,
): Promise<Workspace> {
  const paths = sessionPaths(host.home, sessionId);

  async function throwIfEnded(): Promise<void> {
    if (!existsSync(paths.tombstone)) return;
    await rm(paths.root, { recursive: true, force: true });
    throw new HoldfastError("not-running", `Session ${sessionId} has ended, so nothing was checked out.`);
  }

  async function build(temp: string): Promise<Workspace> {
    makePrivateDir(temp);
    const contents = await fillFolder(temp, host, repo, config);
    const filled = { ...contents, empty: (await readdir(temp)).every((name) => name === ".git") };
    const inspected = await inspect?.(temp, filled);
    makePrivateDir(paths.sandbox);
    await rm(paths.workspace, { recursive: true, force: true });
    return { ...filled, ...inspected };
  }

  await throwIfEnded();
  const earlier = await loadWorkspace(host.home, sessionId);
  if (earlier && existsSync(paths.workspace)) return earlier;
  try {
    // A killed worker's git may still be writing, so no two attempts share a temporary folder.
    const workspace = await buildAndRename(paths.workspace, build, join(paths.root, `checkout-${randomUUID()}`));
    await replaceFile(recordPath(paths), encodeRecord(workspace));
    return workspace;
  } finally {
    await throwIfEnded();
  }
}

/** Returns the record of the session's checkout, or undefined if its workspace has not been filled. */
export async function loadWorkspace(home: Home, sessionId: string): Promise<Workspace | undefined> {
  return readRecord(recordPath(sessionPaths(home, sessionId)), HOME_RECORDS.checkout);
}

/**
 * Copies the checked-out files to a folder that the sandbox cannot reach. An agent may edit what it reads, and a line
 * that it mended only in its own sandbox must not count as fixed.
 */
export async function keepSourceCopy(paths: SessionPaths): Promise<void> {
  const copy = sourceCopyPath(paths);
  if (existsSync(copy)) return;
  try {
    await buildAndRename(copy, (temp) => copyFolder(paths.workspace, temp, [join(paths.workspace, ".git")]));
  } catch (error) {
    // Another attempt may have finished first.
    if (!existsSync(copy)) throw error;
  }
}

export const sourceCopyPath = ({ root }: SessionPaths): string => join(root, "source");

const recordPath = ({ root }: SessionPaths): string => join(root, "checkout");

/** Fills an empty folder with a clone of a repository, or a copy of a plain folder. */
export const fillFolder = (folder: string, host: HostFolders, repo: Repo, config: ScanConfig): Promise<Contents> =>
  (isGitRepository(repo.url) ? fillFromRepository : fillFromFolder)(folder, host, repo, config);

async function fillFromRepository(
  folder: string,
  host: HostFolders,
  repo: Repo,
  config: ScanConfig,
): Promise<Contents> {
  const git = createGit(repo.url, config);
  const commit = (await cloneInto(folder, repo, git, host.home)) ?? null;
  const source = readsWorkingTree(repo) ? await findWorkingTree(repo.url, git) : undefined;
  const hidden = pathsHiddenFromScan(host, config);
  const applied = source && (await applyWorkingTree(folder, source, git, { home: host.home, commit, hidden }));
  return {
    commit: applied && isDirty(applied) ? null : commit,
    note: await describeLeftOut(folder, git, applied?.nested),
    web: await webAddressOfRepo(repo, git),
    uncommitted: applied ? undefined : await describeUncommitted(host, repo, config, commit, git),
  };
}

/** Fills the workspace from a folder that is not the top of a repository, though it may lie inside one. */
async function fillFromFolder(folder: string, host: HostFolders, repo: Repo, config: ScanConfig): Promise<Contents> {
  const { url, ref } = repo;
  const repoError = (problem: string): HoldfastError => new HoldfastError("repository-failed", `${url} ${problem}`);
  if (!existsSync(url)) throw repoError("does not exist. Correct the scan's list of repositories.");
  if (!statSync(url).isDirectory()) {
    throw repoError(`is a file, and a scan reads a folder. Give its folder: ${dirname(url)}`);
  }
  const git = createGit(url, config);
  const hidden = pathsHiddenFromScan(host, config);
  if (ref !== undefined) {
    const path = realpathSync(url);
    const top = repo.workingTree && findEnclosingRepository(path)?.top;
    if (!top) throw repoError(`is not a git repository. Remove its ref, "${ref}".`);
    await checkOutSubfolder(folder, top, relative(top, path), ref, git);
    return { commit: null };
  }
  if (!readsWorkingTree(repo)) {
    await copyFolder(url, folder, hidden);
    return { commit: null };
  }
  const nested = await copyUnignored(url, folder, git, hidden);
  return { commit: null, note: await describeLeftOut(folder, git, nested) };
}
