import { Option } from "commander";
import { LEVELS } from "../../../activities/findings/finding.ts";
import type { FindingStatus, Level } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { FORMATS, type Format } from "../finding-formats/formats.ts";
import { print } from "../output.ts";
import { exitCodeOfFindings, failOnFlag, repoFlag, statusFlag } from "../scan-flags.ts";

interface Flags {
  status?: FindingStatus[];
  repo?: string[];
  level?: Level;
  failOn?: Level;
  format?: Format;
}

export const findings: AddCommand = (program) =>
  program
    .command("findings")
    .description("list the findings that are not fixed or suppressed")
    .argument("[scan]", "only this scan's")
    .addOption(statusFlag())
    .addOption(repoFlag())
    .addOption(new Option("--level <level>", "only this level and above").choices(LEVELS))
    .addOption(failOnFlag())
    .addOption(
      new Option("--format <format>", "how to print them, by default as a table").choices(Object.keys(FORMATS)),
    )
    .hook("preAction", (command) => {
      const { format = "json", json } = command.optsWithGlobals();
      if (json && format !== "json") command.error(`error: option '--json' cannot be used with '--format ${format}'`);
      // So that an error is printed as JSON too.
      if (command.opts().format === "json") program.setOptionValue("json", true);
    })
    .action(
      action<Flags, [string?]>(
        async ({ holdfast, args: [scan], options: { status, repo, level, failOn, format }, json }) => {
          const lost: string[] = [];
          const onLost = (warning: string): number => lost.push(warning);
          const found = await holdfast.findings({ scan, statuses: status, repos: repo, level, onLost });
          const chosen = format ?? (json ? "json" : "table");
          const wouldSayNone = chosen === "table" && found.length === 0 && lost.length > 0;
          if (!wouldSayNone) print(FORMATS[chosen](found));
          // Or a script would take the lost ones for fixed, as an upload of the SARIF would.
          return exitCodeOfFindings(found, failOn) || (lost.length > 0 ? EXIT.failed : EXIT.done);
        },
      ),
    );
