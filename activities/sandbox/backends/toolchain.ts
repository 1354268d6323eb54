import { existsSync, readdirSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isWithin } from "../../host/folder.ts";
import type { SandboxSpec } from "./backend.ts";

/** What a prefix's programs need beside `bin`. Not the prefix itself: `~/.cargo`, for one, holds a login. */
const PREFIX_PARTS = ["bin", "lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg"];

/** The host paths to show, read-only, so that the caller's programs work. None of them uncovers a home. */
export function toolchainPaths({
  path,
  programs,
  hidden,
}: Pick<SandboxSpec, "path" | "programs" | "hidden">): string[] {
  const folders = path
    .split(":")
    .filter((folder) => isAbsolute(folder) && existsSync(folder))
    .map((folder) => resolve(folder));
  const files = programs.filter(existsSync);
  const targets = [...folders.flatMap(linkTargets), ...files.map((file) => realpathSync.native(file))];
  const wanted = new Set([...folders.flatMap(installOf), ...files, ...targets.flatMap(installOfFile)]);

  const personal = personalFolders();
  const isSafe = (real: string): boolean =>
    !isWithin(real, hidden) && !personal.some((folder) => isWithin(folder, real));
  const safe = [...wanted].filter((candidate) => existsSync(candidate) && isSafe(realpathSync.native(candidate)));
  return safe.filter((candidate) => !safe.some((other) => other !== candidate && isWithin(candidate, other)));
}

function personalFolders(): string[] {
  const home = existsSync(homedir()) ? realpathSync.native(homedir()) : homedir();
  return [home, join(home, ".local", "share"), join(home, ".config"), "/tmp", "/etc", "/run", "/var"];
}

function installOf(folder: string): string[] {
  const modules = folder.match(/^.*?\/node_modules(?=\/|$)/)?.[0];
  if (modules) return [modules];
  const prefix = dirname(folder);
  // The shims of pyenv, rbenv and their like run their manager, which lives beside them.
  if (basename(folder) === "shims") return [folder, prefix];
  if (basename(folder) === "bin" && prefix !== homedir()) return PREFIX_PARTS.map((part) => join(prefix, part));
  return [folder];
}

function installOfFile(file: string): string[] {
  const inInstall = file.includes("/node_modules/") || basename(dirname(file)) === "bin";
  return inInstall ? [file, ...installOf(dirname(file))] : [file];
}

function linkTargets(folder: string): string[] {
  // These hold thousands of links, nearly all of them into /usr.
  if (["/usr/bin", "/usr/sbin", "/bin", "/sbin"].includes(folder)) return [];
  try {
    return readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isSymbolicLink() && existsSync(join(folder, entry.name)))
      .map((entry) => realpathSync.native(join(folder, entry.name)));
  } catch {
    return [];
  }
}
