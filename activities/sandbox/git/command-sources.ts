// Git runs commands that its configuration and its hooks name, and `git status` does so in each submodule too. This
// finds every path from which the user's git would take one, in a folder and at the top of each repository around it.

import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, normalize } from "node:path";
import { which } from "../../host/which.ts";
import { INCLUDE_KEYS, readSettings, type Setting, textOf } from "./config-file.ts";
import { GuardPlan, type Guards } from "./guard-plan.ts";
import { readIndex } from "./index-file.ts";
import { isGitDir, realPath } from "./repository.ts";

/** A sandbox's view of a shared folder, and where the user's git has its own files. */
export interface SharedFolder {
  folder: string;
  /** The folders that the sandbox may write, this one among them. */
  writable: string[];
  userHome: string;
  gitPrefix: string;
  /** The system's and the user's own configuration. */
  configFiles: string[];
}

/** The settings whose value is a command. */
const COMMAND_KEYS =
  /^(alias|pager)\.|\.(fsmonitor|clean|smudge|process|textconv|driver|external|\w*command|cmd|helper|editor|pager|askpass|program|difffilter|update)$/;
const SCRIPT = /\.(sh|bash|zsh|py|rb|pl|[cm]?[jt]s)$|^\.pre-commit-config\.ya?ml$/;

export function describeSharedFolder(folder: string, writable: string[], env: NodeJS.ProcessEnv): SharedFolder {
  const userHome = env.HOME || homedir();
  const gitPrefix = dirname(dirname(realPath("/", which("git", env.PATH)) ?? "/usr/bin/git"));
  const configFiles = [
    ...["/etc/gitconfig", join(gitPrefix, "etc/gitconfig"), env.GIT_CONFIG_SYSTEM, env.GIT_CONFIG_GLOBAL],
    ...[join(env.XDG_CONFIG_HOME || join(userHome, ".config"), "git/config"), join(userHome, ".gitconfig")],
  ].filter((file): file is string => file !== undefined && isAbsolute(file));
  return { folder, writable, userHome, gitPrefix, configFiles };
}

/** The guards under which a sandbox can give the user's git no command. This only looks. */
export function guardCommandSources(shared: SharedFolder): Guards {
  const plan = new GuardPlan(shared.writable);
  const surveyed = new Set<string>();

  /** Not normalised: `link/..` is where the kernel says. */
  const from = (base: string, path: string): string => {
    const expanded = path
      .replace(/^:\(optional\)/, "")
      .replace(/^~(?=\/|$)/, () => shared.userHome)
      .replace(/^~([^/]+)/, (_, user) => join(dirname(shared.userHome), user))
      .replace(/^%\(prefix\)(?=\/)/, () => shared.gitPrefix);
    return isAbsolute(expanded) ? expanded : `${base}/${expanded}`;
  };

  /** Each include counts whatever its condition, which a change of branch could meet. */
  function guardConfig(file: string, read = new Set<string>()): Setting[] {
    const real = plan.guard(file, "file");
    const key = `${real}\0${realPath("/", dirname(file))}`;
    if (!real || read.has(key)) return [];
    read.add(key);
    return readSettings(real).flatMap(([key, value]): Setting[] =>
      INCLUDE_KEYS.test(key) && value ? guardConfig(from(dirname(file), value), read) : [[key, value]],
    );
  }

  /** Gives the text of the hooks in it. */
  function guardHooks(path: string): string[] {
    // Each hook in husky's `.husky/_` runs the script of its name in `.husky`.
    const scripts = basename(path) === "_" ? guardHooks(dirname(path)) : [];
    const folder = plan.guard(path, "folder");
    if (!folder) return scripts;
    plan.look(join(folder, "*"));
    const hooks = namesAt(folder).filter((name) => !name.endsWith(".sample"));
    return [...scripts, ...hooks.flatMap((name) => plan.guard(join(folder, name), "file") ?? []).map(textOf)];
  }

  /** Gives the folders that `.git` stands for, where it is a repository's. */
  function guardDotGit(top: string): { gitDir: string; commonDir: string } | undefined {
    const dotGit = plan.guard(join(top, ".git"), "folder");
    const named = dotGit && /^gitdir: (.+)/.exec(textOf(dotGit))?.[1];
    const gitDir = named ? plan.guard(isAbsolute(named) ? named : `${top}/${named}`, "folder") : dotGit;
    if (!gitDir || !plan.look(join(gitDir, "HEAD"))) return undefined;
    const common = textOf(plan.guard(join(gitDir, "commondir"), "file") ?? "").trim();
    const commonDir = common ? plan.guard(isAbsolute(common) ? common : `${gitDir}/${common}`, "folder") : gitDir;
    // As links into the tree, these could be broken, and git would look for a repository elsewhere.
    plan.guard(join(gitDir, "HEAD"), "file");
    for (const name of commonDir ? ["objects", "refs"] : []) plan.guard(`${commonDir}/${name}`, "folder");
    return commonDir && isGitDir(commonDir) ? { gitDir, commonDir } : undefined;
  }

  /** Guards what git reads with this folder as the top of its working tree, and says whether it is one. */
  function guardTop(top: string): boolean {
    surveyed.add(top);
    const repository = guardDotGit(top);
    const own = repository && [join(repository.commonDir, "config"), join(repository.gitDir, "config.worktree")];
    const settings = [...userSettings, ...(own ?? []).flatMap((file) => guardConfig(file))];
    const valuesOf = (keys: RegExp): string[] =>
      settings.flatMap(([key, value]) => (keys.test(key) && value ? [value] : []));

    for (const path of valuesOf(/^init\.templatedir$/)) plan.guard(from(top, path), "folder");
    const hookFolders = valuesOf(/^core\.hookspath$/).map((path) => from(top, path));
    const hooks = [...hookFolders, ...(repository ? [join(repository.commonDir, "hooks")] : [])].flatMap(guardHooks);
    const commands = valuesOf(COMMAND_KEYS).map(pathsIn);
    for (const [program = ""] of commands) if (program.includes("/")) plan.guard(from(top, program), "file");
    if (!repository) return false;

    const { gitDir, commonDir } = repository;
    const named = [...commands.flat(), ...hooks.flatMap(pathsIn)].map((path) => withinTree(path, top));
    const hashBytes = valuesOf(/^extensions\.objectformat$/).includes("sha256") ? 32 : 20;
    const index = plan.guard(join(gitDir, "index"), "file");
    for (const { path, isGitlink } of index ? readIndex(index, hashBytes, new Set(named)) : []) {
      const place = join(top, path);
      if (isGitlink) guardSubmodule(place);
      else if (SCRIPT.test(path) || Number(plan.look(place)?.mode) & 0o100) plan.guard(place, "file");
    }
    // A linked worktree may lie inside this one.
    plan.look(join(commonDir, "worktrees", "*"));
    for (const entry of namesAt(join(commonDir, "worktrees")).map((name) => join(commonDir, "worktrees", name))) {
      const dotGit = realPath(entry, textOf(join(entry, "gitdir")).trim());
      if (dotGit) plan.guard(dotGit, "folder");
    }
    return true;
  }

  /** One that is not checked out is read-only as a whole, since git clones only into an empty folder. */
  function guardSubmodule(top: string): void {
    if (realPath("/", top) !== top || !plan.look(join(top, ".git"))) plan.guard(top, "folder");
    else if (!surveyed.has(top)) guardTop(top);
  }

  const userSettings = shared.configFiles.flatMap((file) => guardConfig(file));
  const { folder } = shared;
  if (!guardTop(folder)) {
    // Git would take a folder with a HEAD, objects and refs for a bare repository, but not one whose `commondir` it
    // cannot read. A placeholder named HEAD would make that name ambiguous in the user's commands.
    const isBare = isGitDir(folder) && !plan.look(join(folder, "commondir"));
    plan.guard(isBare ? folder : join(folder, "commondir"), "folder");
  }
  for (let above = dirname(folder); above !== "/"; above = dirname(above)) {
    if (plan.look(join(above, ".git"))) guardTop(above);
  }
  return plan.finish();
}

/** The words of a command or a script that could be paths. */
const pathsIn = (text: string): string[] => text.replace(/^\s*#.*/gm, "").match(/[\p{L}\p{N}_.@+~/-]+/gu) ?? [];

/** A script often names a file as `$top/scripts/check`, or as `$(dirname "$0")/../scripts/check`. */
const withinTree = (path: string, top: string): string =>
  normalize(path.startsWith(`${top}/`) ? path.slice(top.length) : `/${path}`).slice(1);

function namesAt(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
