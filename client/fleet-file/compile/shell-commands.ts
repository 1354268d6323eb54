import { basename } from "node:path";
import { type ParseEntry, parse } from "shell-quote";
import type { Argv } from "../../../workflows/contract/config.ts";

const SHELLS = /^(ba|da|k|z)?sh$/;
const INTERPRETERS = /^(\.|source|(ba|da|k|z)?sh|node|tsx|python[\d.]*|ruby|perl|php)$/;
/** What may stand before a command's program. */
const PREFIX = /^(\w+=.*|-.*|[!{]|if|then|elif|else|while|until|do|time|exec|(.*\/)?(env|nohup|setsid|nice))$/s;
const OPTION_WITH_VALUE = /^([-+][a-z]*o|-[rWX]|--(require|import|loader))$/;
const OPTION_IN_PLACE_OF_SCRIPT = /^(-[cemp]|--eval|--print)$/;

/** The simple commands that `argv` runs: itself, or those of the text that it gives to a shell. */
export function commandsOf(argv: Argv, env: NodeJS.ProcessEnv): Argv[] {
  const [program = "", ...args] = withoutPrefix(argv);
  const text = SHELLS.test(basename(program)) && args.find((_, index) => /^-[a-z]*c$/.test(args[index - 1] ?? ""));
  if (!text) return [argv];
  // Line by line, since the parser takes a comment to run to the end of its input.
  const lines = text.replaceAll("\\\n", "").split("\n");
  const commands = lines.flatMap((line) => splitAtOperators(parseOrNothing(line, env)));
  return [...commands.flatMap((command) => commandsOf(command, env)), [":", ...args.slice(args.indexOf(text) + 1)]];
}

/** The files that a simple command runs as code, as it spells them. */
export function scriptsOf(command: Argv): string[] {
  const [program = "", ...args] = withoutPrefix(command);
  // A program with no slash is looked for on PATH, and is not the file of that name in the folder.
  const scripts = program.includes("/") ? [program] : [];
  const name = basename(program);
  if (!INTERPRETERS.test(name)) return scripts;
  for (const [index, word] of args.entries()) {
    if (OPTION_IN_PLACE_OF_SCRIPT.test(word) && !SHELLS.test(name)) break;
    if (!/^[-+]/.test(word) && !OPTION_WITH_VALUE.test(args[index - 1] ?? "")) return [...scripts, word];
  }
  return scripts;
}

function withoutPrefix(command: Argv): Argv {
  const start = command.findIndex((word) => !PREFIX.test(word));
  return start < 0 ? [] : command.slice(start);
}

function splitAtOperators(entries: readonly ParseEntry[]): Argv[] {
  const commands: string[][] = [[]];
  for (const [index, entry] of entries.entries()) {
    // The file after `>` is the command's output, and must stay writable.
    if (typeof entry === "string" && !operatorOf(entries[index - 1]).includes(">")) commands.at(-1)?.push(entry);
    if (/^[;&|()]+$/.test(operatorOf(entry))) commands.push([]);
  }
  return commands;
}

const operatorOf = (entry: ParseEntry | undefined): string =>
  typeof entry === "object" && "op" in entry ? entry.op : "";

function parseOrNothing(line: string, env: NodeJS.ProcessEnv): ParseEntry[] {
  try {
    return parse(line, env);
  } catch {
    return [];
  }
}
