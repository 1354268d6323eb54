import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command } from "commander";
import { execa } from "execa";
import { parse } from "shell-quote";
import { expect, test } from "vitest";
import { commands } from "../../../../client/cli/commands/commands.ts";
import { suggestCompletions } from "../../../../client/cli/commands/completion.ts";
import { HELP_GROUPS } from "../../../../client/cli/help.ts";
import { wrap } from "../../../../client/cli/output/print.ts";
import { scratchFolder } from "../../../support/engine-home.ts";
import { BIN } from "../../../support/fleet.ts";

function newProgram(): Command {
  const program = new Command("holdfast")
    .option("-f, --file <path>")
    .option("--fleet <name>")
    .option("--json")
    .exitOverride();
  for (const addCommand of commands) addCommand(program);
  return program;
}

test.each([
  ["dec", "decisions decide"],
  ["_", ""],
  ["help u", "up"],
  ["engine st", "start stop status"],
  ["up --re", "--restart --rerun-setup"],
  ["up one ", "seats"],
  ["-f other.yaml attach ", "seats@other.yaml"],
  ["--fleet up sc", "scan schedules"],
  ["scan ", "scans"],
  ["scan --scanner oxlint ", ""],
  ["schedules pause ", "scans"],
  ["fix ", "scans"],
  ["decide a pu", "publish"],
  ["decide a re", "retry restore"],
  ["findings --format s", "sarif"],
  ["exec a -- ", ""],
  ["up -f ", ""],
])("Tab after `holdfast %s` offers: %s", (line, expected) => {
  const offered = suggestCompletions(newProgram(), line.split(" "), (section, file) => [
    file ? `${section}@${file}` : section,
  ]);
  expect(offered.join(" ")).toBe(expected);
});

test("bash completes a seat's name from the fleet file", async () => {
  const cwd = scratchFolder();
  mkdirSync(join(cwd, "bin"));
  symlinkSync(BIN, join(cwd, "bin/holdfast"));
  writeFileSync(join(cwd, "holdfast.yaml"), "fleet: acme\nseats: { reviewer: {}, web: {} }\n");
  const script =
    'source <(holdfast completion bash); COMP_WORDS=(holdfast attach r); COMP_CWORD=2; _holdfast; echo "$COMPREPLY"';
  const { stdout } = await execa("bash", ["-c", script], { cwd, env: { PATH: `${cwd}/bin:${process.env.PATH}` } });
  expect(stdout).toBe("reviewer");
});

test("each example in the help is accepted as it stands", async () => {
  const known = newProgram().commands.map((command) => command.name());
  const examples = Object.values(HELP_GROUPS).flatMap((group) => known.flatMap((name) => group[name] ?? []));
  for (const example of examples) {
    const program = newProgram();
    let ran = 0;
    for (const command of program.commands.flatMap((each) => [each, ...each.commands]))
      command.action(() => void ran++);
    await program.parseAsync(parse(example.replace(/ [<>] .*/, "")) as string[], { from: "user" });
    expect(ran, example).toBe(1);
  }
});

test("long lines are broken between words, and never inside a command", () => {
  expect(wrap("  one two three. Run: holdfast up --restart", 16)).toBe(
    "  one two three.\n  Run:\n  holdfast up --restart",
  );
});
