import { existsSync, lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { readUntrusted } from "../untrusted-file.ts";

/** Where a repository's parts lie, as real paths. */
export interface Repository {
  /** The top of the working tree. */
  top: string;
  /** Holds this working tree's HEAD and index. */
  gitDir: string;
  /** Holds the objects, refs, config and hooks. It differs from `gitDir` in a linked worktree. */
  commonDir: string;
}

/** The repository that a folder is part of. It is found without git, since a sandbox may have written all of it. */
export function repositoryAround(folder: string): Repository | undefined {
  if (lstatSync(join(folder, ".git"), { throwIfNoEntry: false })) return repositoryAt(folder);
  return folder === "/" ? undefined : repositoryAround(dirname(folder));
}

/**
 * A `.git` file is believed only where the folder that it names points back at it. A sandbox could otherwise write
 * one, and be given any repository of the user's at its next boot.
 */
export function repositoryAt(top: string): Repository | undefined {
  const dotGit = join(top, ".git");
  if (lstatSync(dotGit, { throwIfNoEntry: false })?.isDirectory()) {
    return isGitDir(dotGit) ? { top, gitDir: dotGit, commonDir: dotGit } : undefined;
  }
  const gitDir = realPath(top, /^gitdir: (.+)/.exec(textOf(dotGit))?.[1]);
  if (gitDir === undefined) return undefined;

  const commonDir = dirname(dirname(gitDir));
  const isLinked = basename(dirname(gitDir)) === "worktrees" && isGitDir(commonDir);
  if (isLinked && realPath(gitDir, textOf(join(gitDir, "gitdir")).trim()) === dotGit) return { top, gitDir, commonDir };
  const isSubmodule = settingsIn(join(gitDir, "config"), "worktree").some((path) => realPath(gitDir, path) === top);
  return isSubmodule && isGitDir(gitDir) ? { top, gitDir, commonDir: gitDir } : undefined;
}

const isGitDir = (folder: string): boolean =>
  ["HEAD", "objects", "refs"].every((name) => existsSync(join(folder, name)));

/** The values that a file in git's config format gives to keys of this name, in any section. */
export function settingsIn(file: string, key: string): string[] {
  const lines = textOf(file).matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?(.*?)"?[ \\t\\r]*$`, "gim"));
  return [...lines].map(([, value = ""]) => value);
}

export function realPath(base: string, path: string | undefined): string | undefined {
  try {
    return path ? realpathSync(resolve(base, path)) : undefined;
  } catch {
    return undefined;
  }
}

export const textOf = (file: string): string => readUntrusted(file, { limit: 1024 * 1024 })?.data.toString() ?? "";
