import { Command, type CommanderError } from "commander";
import { execa } from "execa";
import { parse } from "shell-quote";
import { expect, test } from "vitest";
import { commands } from "../../client/cli/commands/commands.ts";
import { BIN } from "../support/fleet.ts";
import { blocksOf, codeSpans, PAGES, readPage } from "./manual.ts";

// The global flags are declared in a module that runs the program, so they are taken from its help.
const { stdout: help } = await execa(process.execPath, [BIN, "--help"]);
const GLOBAL_FLAGS = help.match(/(?<=^ {2})-.*?(?= {2})/gm) ?? [];

/** A value for each placeholder whose argument has a fixed choice. */
const PLACEHOLDERS: Record<string, string> = { CHOICE: "retry", FORMAT: "csv", LEVEL: "error", SHELL: "bash" };

const descendants = (command: Command): Command[] => command.commands.flatMap((each) => [each, ...descendants(each)]);
const nameOf = (command: Command): string =>
  command.parent?.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

/** The real commands, which do nothing. */
function inertProgram(): Command {
  const program = new Command("holdfast").exitOverride().configureOutput({ writeOut() {}, writeErr() {} });
  for (const flag of GLOBAL_FLAGS) {
    if (flag.endsWith("--version")) program.version("any", flag);
    else if (!flag.endsWith("--help")) program.option(flag);
  }
  for (const addCommand of commands) addCommand(program);
  for (const command of descendants(program)) if (command.commands.length === 0) command.action(() => {});
  return program;
}

/** Up to the shell's first operator or comment. */
function wordsOf(line: string): string[] {
  const parsed = parse(line.replace(/\$\(.*?\)/g, "VALUE"), (name) => name);
  const end = parsed.findIndex((word) => typeof word !== "string");
  return (parsed.slice(0, end < 0 ? undefined : end) as string[]).map((word) => PLACEHOLDERS[word] ?? word);
}

/** In prose, a command may go without its arguments, and a flag without its value. */
function faultsOf(line: string, { inProse }: { inProse: boolean }): string[] {
  try {
    inertProgram().parse(wordsOf(line), { from: "user" });
    return [];
  } catch (error) {
    const { code, exitCode, message } = error as CommanderError;
    return exitCode === 0 || (inProse && /missingArgument$/i.test(code)) ? [] : [`holdfast ${line}: ${message}`];
  }
}

const ALL = descendants(inertProgram()).filter((command) => !command.name().startsWith("_"));
const afterHoldfast = (text: string): string[] => text.match(/(?<=(?:^|[\s(:])holdfast ).*/gm) ?? [];
const beginsWithCommand = (span: string): boolean => ALL.some((command) => span.startsWith(`${nameOf(command)} `));

test.each(PAGES)("each command line in $path is accepted", (page) => {
  const spans = codeSpans(page.tokens);
  const whole = blocksOf(page).flatMap(({ language, text }) =>
    ["js", "ts", "json"].includes(language) ? [] : afterHoldfast(text),
  );
  // Prose often leaves the program's name out, as in `up --restart`.
  const prose = [...spans.flatMap(afterHoldfast), ...spans.filter(beginsWithCommand)];
  expect([
    ...whole.flatMap((line) => faultsOf(line, { inProse: false })),
    ...prose.flatMap((line) => faultsOf(line, { inProse: true })),
  ]).toEqual([]);
});

test("docs/commands.md has every command, and every flag beside its command", () => {
  const spans = codeSpans(readPage("docs/commands.md").tokens).map((span) => `${span} `);
  const isShown = (start: string, flag = "") =>
    spans.some((span) => span.startsWith(start) && span.includes(`${flag} `));
  const missing = ALL.flatMap((command) =>
    ["", ...command.options.map(({ long }) => long)]
      .filter((flag) => !isShown(`${nameOf(command)} `, flag))
      .map((flag) => `${nameOf(command)} ${flag}`),
  );
  const globals = inertProgram().options.map(({ long }) => `${long} `);
  expect(globals).toContain("--json ");
  expect([...missing, ...globals.filter((flag) => !isShown(flag))]).toEqual([]);
});
