// Which files steer a command. That cannot be known without running it, so this reads the command as a person would:
// its program, its arguments, and the scripts that its scripts run or import.

import { createRequire } from "node:module";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { globSync } from "tinyglobby";
import type { Argv } from "../../workflows/contract/config.ts";
import { isWithin } from "../host/folder.ts";
import { which } from "../host/which.ts";
import type { NamedFiles, Use } from "./named-files.ts";
import { commandsOf, OUTPUT, SHELLS, scriptsOf, withoutPrefix } from "./shell-commands.ts";
import type { Snapshot } from "./snapshot.ts";

/** Programs that do not read the files that they are given. */
const READS_NOTHING = /^(>|\[\[?|test|echo|printf|touch|rm|mkdir|tee|ls|find|cd)$/;
/** What a program reads from its folder without being told to. */
const IMPLIED: [program: RegExp, files: string[]][] = [
  [/^make$/, ["GNUmakefile", "makefile", "Makefile"]],
  [/^(npm|npx|pnpm|yarn)$/, ["package.json", ".npmrc", ".yarnrc", ".yarnrc.yml"]],
  [/^just$/, ["justfile", "Justfile"]],
];
const SYSTEM_FOLDERS = /^\/(usr|bin|sbin|nix)\//;
export const OWN_FOLDER = /\$\(dirname (?:[^()]|\([^()]*\))*\)|\$\{(?:0|BASH_SOURCE(?:\[0\])?)%\/\*\}/g;
const JS_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'`]([^"'`\s]+)["'`]/g;
const PYTHON_IMPORT = /(?:^|;)[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+([\w., \t]+)/gm;

export interface HostCommand {
  argv: Argv;
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** What it prints is a secret, so a file that it reads may hold one. */
  isSecret?: boolean;
}

/** A script that a command runs. */
export interface Script extends Snapshot {
  /** Its absolute path, with the links in it. */
  named: string;
  /** As the command, or its `caller`, spells it. One that is imported or found on the `PATH` has none. */
  word?: string;
  /** The real path of the shell script that runs it. */
  caller?: string;
  /** The shell, with its options, where a shell runs it in a process of its own. */
  shell?: Argv;
}

/**
 * Adds what a command on the host names, and gives the scripts among that. Where the command itself names a path of
 * `standIns`, that snapshot is read in its place.
 */
export function addCommand(
  files: NamedFiles,
  { argv, cwd, env, isSecret }: HostCommand,
  standIns: ReadonlyMap<string, Snapshot> = new Map(),
): Script[] {
  const scripts: Script[] = [];
  const snapshotOf = (path: string, { word, caller }: Pick<Script, "word" | "caller">): Snapshot =>
    (word !== undefined && caller === undefined && standIns.get(path)) || files.add(path);

  function addShell(argv: Argv, start: readonly string[], caller?: string): void {
    const commands = commandsOf(argv, env);
    const outputs = commands.flatMap(([program, word]) => (program === OUTPUT ? word : []));
    // A `cd` may fail or stand in a subshell, so a word may count from any folder so far. The latest comes first.
    const folders = [...start];
    const pathsOf = (word: string): string[] => folders.flatMap((folder) => expand(word, folder, env));
    for (const command of commands) {
      const [program = "", ...args] = withoutPrefix(command);
      const name = basename(program);
      const run = scriptsOf(command).filter((word) => word !== ".");
      for (const word of run) {
        const paths = pathsOf(word);
        const found = paths.filter((each) => snapshotOf(each, { word, caller }).file);
        const shell =
          SHELLS.test(name) && word !== program ? [program, ...args.slice(0, args.indexOf(word))] : undefined;
        for (const path of found.length > 0 ? found : paths.slice(0, 1)) {
          addScript(path, word === program ? "" : name, { word, caller, shell }, folders);
        }
      }
      if (!program.includes("/")) addProgram(program, folders);
      for (const word of IMPLIED.find(([pattern]) => pattern.test(name))?.[1] ?? []) {
        for (const path of pathsOf(word)) files.add(path);
      }
      for (const [index, text] of args.entries()) {
        if (!/^(-[cemp]|--eval|--print)$/.test(args[index - 1] ?? "")) continue;
        addImports(args[index - 1] === "-m" ? `import ${text}` : text, name, join(folders[0] ?? cwd, "-"));
      }
      for (const word of command.filter((each) => each !== program && !run.includes(each))) {
        // A script's own data, such as its cache, changes with each run.
        const isRead = caller === undefined && !READS_NOTHING.test(name) && !outputs.includes(word);
        const use: Use = isRead ? (isSecret ? "secret" : "host") : "place";
        for (const path of pathsOf(word.replace(/^-{0,2}[\w-]+=|^@/, ""))) files.add(path, use);
      }
      if (name === "cd" && args[0]) folders.unshift(...expand(args[0], folders[0] ?? cwd, env).slice(0, 1));
    }
  }

  function addProgram(name: string, folders: readonly string[]): void {
    const path = (env.PATH ?? "").split(":").map((folder) => resolve(folders[0] ?? cwd, folder));
    const found = name ? which(name, path.join(":")) : undefined;
    if (found === undefined || SYSTEM_FOLDERS.test(found)) return;
    if (isWithin(found, cwd)) addScript(found, "", {}, folders);
    else files.add(found);
  }

  function addScript(
    path: string,
    runner: string,
    how: Pick<Script, "word" | "caller" | "shell">,
    folders: readonly string[],
  ): void {
    const snapshot = snapshotOf(path, how);
    const { real, file } = snapshot;
    const text = file?.content?.includes(0) ? "" : String(file?.content ?? "");
    const shebang = /^#!(.*)/.exec(text)?.[1]?.trim().split(/\s+/) ?? [];
    const language = runner || basename(withoutPrefix(shebang)[0] ?? "sh");
    const isNew = !scripts.some((script) => script.real === real);
    const shell = how.shell ?? (!runner && SHELLS.test(language) ? (shebang[0] ? shebang : ["/bin/sh"]) : undefined);
    if (isNew || how.word) scripts.push({ ...snapshot, ...how, named: path, shell });
    if (!isNew || SYSTEM_FOLDERS.test(real)) return;
    if (!runner && shebang[0]) addShell(shebang, folders, real);
    if (SHELLS.test(language) || language === "." || language === "source") {
      addShell(["sh", "-c", withOwnFolder(text, path)], [...new Set([...folders, dirname(path)])], real);
    } else addImports(text, language, real);
  }

  function addImports(text: string, language: string, file: string): void {
    for (const path of importsOf(text, language, file)) addScript(path, language, {}, []);
  }

  addShell(argv, [cwd]);
  return scripts;
}

/** Adds a JavaScript module, and those that it imports by a literal name. */
export function addModule(files: NamedFiles, path: string): Script[] {
  return addCommand(files, { argv: ["node", path], cwd: "/", env: {} });
}

/**
 * Adds the scripts that a command in a sandbox runs. Its other files, such as a list of dependencies, are the agent's
 * to edit. Without a `cwd`, it runs in a folder that no other session shares, and only absolute paths count.
 */
export function addScriptsInside(files: NamedFiles, argv: Argv, cwd: string | undefined, use: Use = "inside"): void {
  for (const word of commandsOf(argv, {}).flatMap(scriptsOf)) {
    if ((cwd !== undefined || isAbsolute(word)) && !SYSTEM_FOLDERS.test(word))
      files.add(resolve(cwd ?? "/", word), use);
  }
}

/** A shell script's text, with the ways in which it asks for its own folder answered. */
export function withOwnFolder(text: string, path: string): string {
  const folder = resolve(path, "..");
  return text.replace(OWN_FOLDER, /^[\w./-]+$/.test(folder) ? folder : ".");
}

function expand(word: string, cwd: string, env: NodeJS.ProcessEnv): string[] {
  const path = word.replace(/^~(?=\/|$)/, () => env.HOME || homedir());
  if (path === "" || /[\0\n]/.test(path)) return [];
  // Not normalised: after a link, `..` leads to the parent of its target.
  const literal = isAbsolute(path) ? path : `${cwd}/${path}`;
  const isGlob = /^[\w./*?-]*[*?][\w./*?-]*$/.test(path) && /\w/.test(path) && !path.includes("**");
  return [literal, ...(isGlob ? globSync(path, { cwd, absolute: true, expandDirectories: false }).sort() : [])];
}

function importsOf(text: string, language: string, file: string): string[] {
  if (language.startsWith("python")) {
    const modules = [...text.matchAll(PYTHON_IMPORT)].flatMap(([, from, names = ""]) =>
      names.split(",").map((name) => `${from ?? ""}.${name.trim().split(/\s/)[0]}`),
    );
    return modules.flatMap((module) => {
      const parts = module.split(".").filter(Boolean);
      const stems = parts.map((_, index) => join(dirname(file), ...parts.slice(0, index + 1)));
      return stems.flatMap((stem) => [`${stem}.py`, `${stem}/__init__.py`, `${stem}/__main__.py`]);
    });
  }
  if (!/^(node|tsx|bun)$/.test(language)) return [];
  return [...text.matchAll(JS_IMPORT)].flatMap(([, name = ""]) => {
    // The path as it is written too, since resolving it follows links, and fails while the file is absent.
    const written = name.startsWith(".") ? [resolve(dirname(file), name)] : [];
    try {
      return [...written, createRequire(file).resolve(name)].filter(isAbsolute);
    } catch {
      return written;
    }
  });
}
