import { readFileSync } from "node:fs";
import { Command, CommanderError } from "commander";
import { packageFile } from "../../activities/host/package-file.ts";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import { commands } from "./commands/commands.ts";
import { EXIT } from "./exit-code.ts";
import { addHelp } from "./help.ts";
import { printJson, warn } from "./output.ts";

// `holdfast events | head` is no error.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => process.exit(error.code === "EPIPE" ? EXIT.done : EXIT.failed));
}

const program = new Command("holdfast")
  .description("Runs coding agents and repository scans as sessions that survive any crash.")
  .version(JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version, "-V, --version", "print the version")
  .option("-f, --file <path>", "the fleet file (default: the nearest holdfast.yaml)")
  .option("--fleet <name>", "pick a fleet by name, without its file")
  .option("--json", "print data as JSON on standard output")
  .helpOption("-h, --help", "show this help")
  .configureHelp({ showGlobalOptions: true, subcommandTerm: (command) => command.name() })
  .exitOverride();
for (const addCommand of commands) addCommand(program);
addHelp(program);

void run();

async function run(): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    process.exitCode = report(error);
  }
  // Standard input, or a socket to a server that never answers, must not keep the process.
  process.stdout.write("", () => process.stderr.write("", () => process.exit()));
}

function report(error: unknown): number {
  if (error instanceof CommanderError && error.exitCode === 0) return EXIT.done;
  const isUsage = error instanceof CommanderError;
  const code = error instanceof HoldfastError ? error.code : isUsage ? "usage" : "internal";
  // Commander has printed its own.
  if (!isUsage) warn(code === "internal" && error instanceof Error ? (error.stack ?? error.message) : messageOf(error));
  if (program.opts().json) printJson({ error: { code, message: messageOf(error) } });
  return isUsage || (error instanceof HoldfastError && error.isRefusal) ? EXIT.usage : EXIT.failed;
}
