import type { Command, Option } from "commander";

export type NamesIn = (section: "seats" | "scans", file: string | undefined) => string[];

/** What may stand for the last of the words that follow `holdfast`. With none, a shell offers files. */
export function suggestions(program: Command, words: readonly string[], namesIn: NamesIn): string[] {
  let command = program;
  let awaitsValue: Option | undefined;
  let file: string | undefined;
  let position = 0;
  const options = (): Option[] => [...new Set([...command.createHelp().visibleOptions(command), ...program.options])];

  for (const word of words.slice(0, -1)) {
    if (word === "--") return [];
    const subcommand = command.commands.find((candidate) => candidate.name() === word);
    if (awaitsValue) {
      if (awaitsValue.long === "--file") file = word;
      awaitsValue = undefined;
    } else if (word.startsWith("-")) {
      awaitsValue = options().find(({ long, short, required }) => required && (word === long || word === short));
    } else if (subcommand) command = subcommand;
    else if (word !== "help" || command !== program) position++;
  }

  function candidates(typed: string): readonly string[] {
    if (awaitsValue) return awaitsValue.argChoices ?? [];
    if (typed.startsWith("-")) return options().flatMap(({ long }) => long ?? []);
    if (command.commands.length > 0)
      return command
        .createHelp()
        .visibleCommands(command)
        .map((each) => each.name());
    const { registeredArguments: all } = command;
    const argument = all[position] ?? (all.at(-1)?.variadic ? all.at(-1) : undefined);
    if (!argument || argument.argChoices) return argument?.argChoices ?? [];
    if (argument.name() === "scan" || command.name() === "scan")
      return words.includes("--scanner") ? [] : namesIn("scans", file);
    return ["seat", "name"].includes(argument.name()) ? namesIn("seats", file) : [];
  }

  const typed = words.at(-1) ?? "";
  return candidates(typed).filter((candidate) => candidate.startsWith(typed));
}
