import { realpathSync } from "node:fs";
import { isAbsolute } from "node:path";
import { type ParseEntry, parse } from "shell-quote";
import type { Argv } from "../../../workflows/contract/config.ts";
import { absolutePath, isFile } from "../paths.ts";
import { SHELL } from "./command.ts";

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

  /** Without a `cwd`, the command will run in a folder that does not exist yet, and only absolute paths count. */
  addNamedBy(argv: Argv, cwd: string | undefined): void {
    const words = argv.flatMap((word, index) => {
      if (index === 0 && word === SHELL) return [];
      return argv[index - 1] === "-c" ? shellWords(word, this.#env) : [word];
    });
    for (const word of words.map((word) => word.replace(/^--?[\w-]+=/, ""))) {
      if (cwd === undefined && !isAbsolute(word) && !word.startsWith("~/")) continue;
      this.add(absolutePath(word, { baseDir: cwd ?? "/", env: this.#env }));
    }
  }

  list(): string[] {
    return [...this.#paths].sort();
  }
}

// Line by line, since the parser takes a comment to run to the end of its input.
function shellWords(script: string, env: NodeJS.ProcessEnv): string[] {
  return script.split("\n").flatMap((line) => {
    const entries = parseOrNothing(line, env);
    return entries.filter(
      (entry, index): entry is string => typeof entry === "string" && !writesTo(entries[index - 1]),
    );
  });
}

function parseOrNothing(line: string, env: NodeJS.ProcessEnv): ParseEntry[] {
  try {
    return parse(line, env);
  } catch {
    return [];
  }
}

// The file after `>` is the command's output, and must stay writable.
function writesTo(entry: ParseEntry | undefined): boolean {
  return typeof entry === "object" && "op" in entry && entry.op.includes(">");
}
