// A sandbox could swap a script between its check and its run. So a command runs a private copy of the bytes that were
// checked. The copy lies in a tree of links to the real files around it, so that it finds what lies beside it.

import { isUtf8 } from "node:buffer";
import { cpSync, mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Argv } from "../../workflows/contract/config.ts";
import { hasCode } from "../host/atomic-file.ts";
import { quote, quoteIfNeeded } from "../host/shell-word.ts";
import { OWN_FOLDER, type Script, withOwnFolder } from "./command-files.ts";

/** A script's bytes, or the target of a link that leads to a script which no sandbox can write. */
export type Copy = { content: Buffer; mode: number } | { target: string };

/**
 * Lays out each copy at its own path below `root`. A path without one stays absent. Gives a function that passes
 * what has since been made in the tree on to the real folders.
 */
export function layOutCopies(root: string, copies: ReadonlyMap<string, Copy | undefined>): () => void {
  const ancestorsOf = (path: string): string[] => (path === "/" ? [] : [dirname(path), ...ancestorsOf(dirname(path))]);
  const folders = new Set([...copies].flatMap(([path, copy]) => (copy ? ancestorsOf(path) : [])));
  const placed = new Set([...folders, ...copies.keys()]);
  for (const folder of folders) {
    mkdirSync(join(root, folder), { recursive: true });
    for (const path of pathsIn(folder).filter((each) => !placed.has(each) && basename(each) !== "__pycache__")) {
      symlinkSync(path, join(root, path));
      placed.add(path);
    }
  }
  for (const [path, copy] of copies) if (copy) writeCopy(join(root, path), copy);
  return () => {
    for (const made of [...folders].flatMap((folder) => pathsIn(join(root, folder)))) {
      const path = made.slice(root.length);
      if (!placed.has(path) && basename(path) !== "__pycache__") cpSync(made, path, { recursive: true, force: false });
    }
  };
}

function pathsIn(folder: string): string[] {
  try {
    return readdirSync(folder).map((name) => join(folder, name));
  } catch (error) {
    if (hasCode(error, "EACCES", "ENOENT", "ENOTDIR")) return [];
    throw error;
  }
}

export function writeCopy(path: string, copy: Copy): void {
  mkdirSync(dirname(path), { recursive: true });
  if ("target" in copy) symlinkSync(copy.target, path);
  else writeFileSync(path, copy.content, { mode: (copy.mode & 0o100) | 0o600, flag: "wx" });
}

/** A script that runs a shell script's copy under the name that the command gave it, so that `$0` is as it would be. */
export function launcherOf({ shell, word }: Script, copy: Copy | undefined, copyPath: string): Copy | undefined {
  if (!shell || !word || !copy || "target" in copy) return undefined;
  const { content, mode } = copy;
  if (!/\$\{?0/.test(String(content)) || content.includes("BASH_SOURCE")) return undefined;
  const words = [...shell, "-c", `. ${quote(copyPath)}`, word];
  return { content: Buffer.from(`#!/bin/sh\nexec ${words.map(quote).join(" ")} "$@"\n`), mode };
}

/** The command with each of these words replaced by a path, also within the text that it gives to a shell. */
export function replaceWords(argv: Argv, paths: ReadonlyMap<string, string>, env: NodeJS.ProcessEnv): Argv {
  const meaningOf = (word: string): string =>
    word.replace(/["']/g, "").replace(/\$\{?(\w+)\}?/g, (whole, name) => (name === "PWD" ? "." : (env[name] ?? whole)));
  const inText = (text: string): string =>
    text.replace(/"[^"`()]*"|'[^']*'|(?:\$\{\w+\}|[^\s;&|()<>`"'{}])+/g, (word) => {
      const path = paths.get(meaningOf(word));
      if (path) return quoteIfNeeded(path);
      // As in `bash -c 'sh get.sh'`.
      return /^(["']).*\s/s.test(word) ? word[0] + inText(word.slice(1, -1)) + word[0] : word;
    });
  return argv.map((word, index) =>
    /^-[a-z]*c$/.test(argv[index - 1] ?? "") ? inText(word) : (paths.get(word) ?? word),
  );
}

/** A shell script's copy, in which the scripts that it runs are replaced by their own copies. */
export function withCalleesReplaced(
  copy: Copy,
  named: string,
  paths: ReadonlyMap<string, string>,
  env: NodeJS.ProcessEnv,
): Copy {
  if ("target" in copy || !isUtf8(copy.content)) return copy;
  const text = String(copy.content).replace(new RegExp(`(?:${OWN_FOLDER.source})/[\\w./-]+`, "g"), (written) => {
    const word = withOwnFolder(written, named);
    return paths.has(word) ? word : written;
  });
  return { ...copy, content: Buffer.from(replaceWords(["-c", text], paths, env)[1] ?? text) };
}
