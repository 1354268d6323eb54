// Reads the working tree of a repository on this machine. A scan with no fleet file scans a path as it is on disk. Any
// other scan reads a commit, and only reports the uncommitted changes that this leaves out.
//
// In a user's repository, `git status` runs the filters that the attributes name, and a seat may have written those. So
// it runs in a scratch repository, which borrows the objects, the index and the settings, and turns every filter off.

import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join, relative } from "node:path";
import type { ScanConfig } from "../../../workflows/contract/index.ts";
import {
  type BytePath,
  bindOwnRepository,
  findEnclosingRepository,
  formatUngroupedGitConfig,
  type Git,
  hasDotGit,
  isSha256,
  isUrl,
  joinBytePath,
  nonEmptyLines,
  OFFLINE_ENV,
  openLocalRepository,
  QUOTE_PATHS_ARGS,
  type Repo,
  type RepoGit,
  type Repository,
  readGitConfigValues,
  repoPageUrl,
  repositoryAt,
  tryRealPath,
  unquotePath,
} from "../../git/index.ts";
import type { Home } from "../../home/index.ts";
import { isWithin, makePrivateDir } from "../../platform/index.ts";
import type { Host } from "../../store/index.ts";
import { copyFolder, removeFiles } from "./copy-folder.ts";

/** How a working tree differs from a commit. */
export interface UncommittedChanges {
  /** The files that are edited, added or untracked. */
  changed: BytePath[];
  /** The files that the commit has and the working tree lacks. */
  deleted: BytePath[];
  /** The untracked folders that are repositories of their own. */
  nested: BytePath[];
}

interface StatusOptions {
  /** The scratch repository is made in this home, where no sandbox can change it. */
  home: Home;
  /** The commit to compare with, or null if the repository has none. */
  commit: string | null;
  /** Paths that do not count as part of the working tree. */
  hidden: readonly string[];
  /** Also compares the files that git is told to assume unchanged. This costs one more process. */
  checkAssumedUnchanged?: boolean;
}

export type HostFolders = Pick<Host, "home" | "keptApart">;

const GIT_STATUS = ["status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
const GIT_LS_UNIGNORED = ["ls-files", "--stage", "--others", "--exclude-standard"];

export const readsWorkingTree = ({ workingTree, ref, url }: Repo): boolean =>
  workingTree === true && ref === undefined && !isUrl(url);

export const isDirty = ({ changed, deleted }: UncommittedChanges): boolean => changed.length + deleted.length > 0;

/** Returns the paths that no sandbox may read, even if they lie inside a scanned folder. */
export function pathsHiddenFromScan({ home, keptApart = [] }: HostFolders, config: ScanConfig): string[] {
  const { secretSources, fix, forges = [] } = config;
  const sources = [
    ...Object.values({ ...secretSources, ...fix?.fixer.secretSources }),
    ...forges.map(({ token }) => token.source),
  ];
  const secretFiles = sources.flatMap((source) => ("file" in source ? [source.file] : []));
  return [home.root, ...keptApart, ...secretFiles];
}

/** Returns the repository whose working tree begins at this folder. A bare repository has no working tree. */
export async function findWorkingTree(folder: string, git: Git): Promise<Repository | undefined> {
  const top = tryRealPath("/", folder);
  if (top === undefined || !hasDotGit(top)) return undefined;
  const { gitDir, commonDir } = repositoryAt(top) ?? (await openLocalRepository(git, top));
  const isBare = gitDir === commonDir && readGitConfigValues(join(gitDir, "config"), /^core\.bare$/).at(-1) === "true";
  return isBare ? undefined : { top, gitDir, commonDir };
}

/** Makes a clone of the commit look like the source's working tree, and returns what differed. */
export async function applyWorkingTree(
  clone: string,
  source: Repository,
  git: Git,
  options: StatusOptions,
): Promise<UncommittedChanges> {
  const changes = await listUncommitted(source, git, { ...options, checkAssumedUnchanged: true });
  if (!isDirty(changes)) return changes;
  await removeFiles(clone, changes.deleted);
  await copyFolder(source.top, clone, options.hidden, changes.changed);
  // `git diff` sees a new file, and so a renamed one, only once the index names it.
  await bindOwnRepository(git, join(clone, ".git"), clone)(["add", "--all", "--force", "--intent-to-add"]);
  return changes;
}

/** Skips what git ignores and what is in a submodule. Nothing is written to the repository. */
export async function listUncommitted(
  source: Repository,
  git: Git,
  options: StatusOptions,
): Promise<UncommittedChanges> {
  const { top, gitDir, commonDir } = source;
  const { home, commit, hidden, checkAssumedUnchanged } = options;
  const changes: UncommittedChanges = { changed: [], deleted: [], nested: [] };
  const index = join(gitDir, "index");
  // After `git clone --no-checkout` there is no index and no file, and git would call every file deleted.
  if (commit && !existsSync(index) && readdirSync(top).length === 1) return changes;

  makePrivateDir(home.root);
  const scratch = mkdtempSync(join(home.root, ".status-"));
  try {
    initScratchRepository(scratch, source, commit);
    const env = {
      ...OFFLINE_ENV,
      GIT_DIR: scratch,
      GIT_WORK_TREE: top,
      GIT_INDEX_FILE: index,
      GIT_OBJECT_DIRECTORY: join(commonDir, "objects"),
      GIT_OPTIONAL_LOCKS: "0",
    };
    const scratchGit: RepoGit = (args, input) => git(top, [...QUOTE_PATHS_ARGS, ...args], env, input);
    const pathspec = pathspecExcluding(top, hidden);
    const lines = nonEmptyLines(await scratchGit([...GIT_STATUS, "--", ...pathspec]));
    if (checkAssumedUnchanged) lines.push(...(await findAssumedUnchangedEdits(scratchGit, top, pathspec)));

    // Without its filter, git can take a Git LFS file for edited. No scan reads such a file, so it counts as no change.
    const lfsFiles = lines.some((line) => line.startsWith(" M")) ? await listLfsFiles(source, git) : new Set();
    for (const line of lines) {
      const [state, path] = [line.slice(0, 2), unquotePath(line.slice(3))];
      if (path.endsWith("/")) changes.nested.push(path.slice(0, -1));
      else if (/^(D |[^U]D)$/.test(state)) changes.deleted.push(path);
      else if (!lfsFiles.has(path)) changes.changed.push(path);
    }
    return changes;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/**
 * Copies a folder without what the repository around it ignores. If git sees no file in it at all, as in an ignored
 * folder, the user named it on purpose and it is copied whole. Returns the nested repositories, which are left out.
 */
export async function copyUnignored(from: string, to: string, git: Git, hidden: readonly string[]): Promise<string[]> {
  const folder = realpathSync(from);
  const args = [...QUOTE_PATHS_ARGS, ...GIT_LS_UNIGNORED, "--", ...pathspecExcluding(folder, hidden)];
  const lines = findEnclosingRepository(folder) ? nonEmptyLines(await git(folder, args, OFFLINE_ENV)) : [];
  // The line of a tracked file starts with its mode and id, and a tab.
  const pathOf = (line: string): string => unquotePath(line.slice(line.indexOf("\t") + 1));
  const isRepository = (line: string): boolean => /^160000 .*\t|\/"?$/.test(line);
  const files = lines.filter((line) => !isRepository(line)).map(pathOf);
  await copyFolder(folder, to, hidden, lines.length > 0 ? files : undefined);
  return lines.filter(isRepository).map((line) => pathOf(line).replace(/\/$/, ""));
}

/** Returns the address of a repository's page on its forge. For a path, that is the page of its `origin`. */
export async function webAddressOfRepo({ url }: Repo, git: Git): Promise<string | undefined> {
  if (isUrl(url)) return repoPageUrl(url);
  const { commonDir = url } = (await findWorkingTree(url, git)) ?? {};
  const [origin] = readGitConfigValues(join(commonDir, "config"), /^remote\.origin\.url$/);
  return origin && repoPageUrl(origin);
}

function pathspecExcluding(folder: string, hidden: readonly string[]): string[] {
  const inside = hidden.flatMap((path) => tryRealPath("/", path) ?? []).filter((path) => isWithin(path, folder));
  return [".", ...inside.map((path) => `:(exclude,literal)${relative(folder, path)}`)];
}

function initScratchRepository(scratch: string, { gitDir, commonDir }: Repository, commit: string | null): void {
  const config = join(commonDir, "config");
  const usesSha256 = commit
    ? isSha256(commit)
    : readGitConfigValues(config, /^extensions\.objectformat$/).includes("sha256");
  const settings = formatUngroupedGitConfig([
    ["core.repositoryformatversion", "1"],
    ["extensions.objectformat", usesSha256 ? "sha256" : "sha1"],
    ["include.path", config],
    ["include.path", join(gitDir, "config.worktree")],
  ]);
  const sharedIndexes = readdirSync(gitDir).filter((name) => name.startsWith("sharedindex."));
  for (const name of ["refs", "info"]) mkdirSync(join(scratch, name));
  writeFileSync(join(scratch, "config"), settings);
  writeFileSync(join(scratch, "HEAD"), `${commit ?? "ref: refs/heads/main"}\n`);
  // This file overrules every `.gitattributes`.
  writeFileSync(join(scratch, "info/attributes"), "* -filter\n");
  symlinkSync(join(commonDir, "info/exclude"), join(scratch, "info/exclude"));
  for (const name of sharedIndexes) symlinkSync(join(gitDir, name), join(scratch, name));
}

/**
 * Returns a line like `git status` prints for each edited file that is marked `assume-unchanged` or `skip-worktree`.
 */
async function findAssumedUnchangedEdits(git: RepoGit, top: string, pathspec: readonly string[]): Promise<string[]> {
  const listing = await git(["ls-files", "-v", "--stage", "--", ...pathspec]);
  const marked = [...listing.matchAll(/^[hsS] \d+ (\w+) \d\t(.+)$/gm)]
    .map(([, id, quoted = ""]) => ({ id, quoted }))
    .filter(({ quoted }) => lstatSync(joinBytePath(top, unquotePath(quoted)), { throwIfNoEntry: false })?.isFile());
  if (marked.length === 0) return [];
  const ids = nonEmptyLines(
    await git(["hash-object", "--stdin-paths"], marked.map(({ quoted }) => `${quoted}\n`).join("")),
  );
  return marked.filter(({ id }, index) => id !== ids[index]).map(({ quoted }) => ` M ${quoted}`);
}

async function listLfsFiles({ top, commonDir }: Repository, git: Git): Promise<Set<BytePath>> {
  if (!existsSync(join(commonDir, "lfs"))) return new Set();
  const source = await openLocalRepository(git, top);
  return new Set(
    nonEmptyLines(await source.git([...QUOTE_PATHS_ARGS, "ls-files", "--", ":(attr:filter=lfs)"])).map(unquotePath),
  );
}
