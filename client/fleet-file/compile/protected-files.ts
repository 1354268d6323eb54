import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import type { Argv } from "../../../workflows/contract/config.ts";
import { absolutePath, isFile } from "../paths.ts";
import { commandsOf, scriptsOf } from "./shell-commands.ts";

/** The files that a fleet names. They are gathered for the whole fleet: one session must not edit another's. */
export class ProtectedFiles {
  readonly #paths = new Set<string>();
  readonly #env: NodeJS.ProcessEnv;

  constructor(env: NodeJS.ProcessEnv) {
    this.#env = env;
  }

  add(path: string): void {
    if (isFile(path)) this.#paths.add(realpathSync(path));
  }

  addFolder(path: string): void {
    this.#paths.add(realpathSync(path));
  }

  /** For a command that runs on the host, where any file that it names may steer it. */
  addNamedBy(argv: Argv, cwd: string | undefined): void {
    const words = commandsOf(argv, this.#env).flat();
    for (const word of words) this.#addWord(word.replace(/^--?[\w-]+=/, ""), cwd);
  }

  /** For a setup step, whose other files, such as a list of dependencies, are the agent's to edit. */
  addScriptsOf(argv: Argv, cwd: string | undefined): void {
    for (const word of commandsOf(argv, this.#env).flatMap(scriptsOf)) this.#addWord(word, cwd);
  }

  /** Without a `cwd`, the command will run in a folder that does not exist yet, and only absolute paths count. */
  #addWord(word: string, cwd: string | undefined): void {
    if (cwd === undefined && !isAbsolute(word) && !word.startsWith("~/")) return;
    this.add(absolutePath(word, { baseDir: cwd ?? "/", env: this.#env }));
  }

  list(): string[] {
    return [...this.#paths].sort();
  }
}
