import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../host/atomic-file.ts";
import { namesIn } from "../../host/folder.ts";
import { type Repository, realPath, settingsIn, textOf } from "./repository.ts";

/**
 * The parts of a repository that say what the user's own git will run, or that belong to another worktree. Only what
 * exists can be mounted read-only, so those that are missing are first made, in a form that changes nothing.
 */
export function guardedPaths({ top, gitDir, commonDir }: Repository): string[] {
  const config = join(commonDir, "config");
  const isSet = (key: string, value: RegExp): boolean => settingsIn(config, key).some((text) => value.test(text));

  for (const name of ["hooks", "modules", "worktrees"]) unlessPresent(() => mkdirSync(join(commonDir, name)));
  const create = (path: string, text: string): void => unlessPresent(() => writeFileSync(path, text, { flag: "wx" }));
  create(config, "");
  if (isSet("worktreeConfig", /^(true|yes|on|1)$/i)) {
    for (const folder of [gitDir, commonDir]) create(join(folder, "config.worktree"), "");
  }
  // Git takes config and hooks from wherever `commondir` says, also in a main worktree. Once the file exists, it
  // ignores core.bare and core.worktree and opens a reftable twice, so such repositories go without.
  if (!isSet("bare", /^true$/i) && !isSet("worktree", /./) && !isSet("refStorage", /reftable/)) {
    create(join(commonDir, "commondir"), "./\n");
  }

  const worktrees = join(commonDir, "worktrees");
  const steering = ["config", "config.worktree", "commondir", "gitdir", "hooks", "modules", "worktrees"];
  const paths = [
    ...[...new Set([gitDir, commonDir])].flatMap((folder) => steering.map((name) => realPath(folder, name))),
    ...(gitDir === commonDir ? [] : ["HEAD", "index"].map((name) => realPath(commonDir, name))),
    ...(gitDir === join(top, ".git") ? [] : [join(top, ".git")]),
    // The `.git` file of each worktree, since one may lie inside this one.
    ...namesIn(worktrees).map((name) =>
      realPath(join(worktrees, name), textOf(join(worktrees, name, "gitdir")).trim()),
    ),
    ...settingsIn(config, "hooksPath").map((path) => realPath(top, path)),
    ...settingsIn(config, "path").map((included) => realPath(commonDir, included)),
    ...settingsIn(join(top, ".gitmodules"), "path").map((submodule) => realPath(top, join(submodule, ".git"))),
  ];
  return paths.filter((path): path is string => path !== undefined && path !== top && existsSync(path));
}

/** Where the user may not write, neither may the sandbox. */
function unlessPresent(create: () => void): void {
  try {
    create();
  } catch (error) {
    if (!hasCode(error, "EEXIST", "EACCES", "EPERM", "EROFS")) throw error;
  }
}
