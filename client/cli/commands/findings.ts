import { Option } from "commander";
import { LEVELS } from "../../../activities/findings/finding.ts";
import type { FindingStatus, Level } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { print, printJson } from "../output.ts";
import { exitCodeOfFindings, failOnFlag, repoFlag, statusFlag } from "../scan-flags.ts";
import { findingsTable } from "../scan-tables.ts";

interface Flags {
  status?: FindingStatus[];
  repo?: string[];
  level?: Level;
  failOn?: Level;
}

export const findings: AddCommand = (program) =>
  program
    .command("findings")
    .description("list the findings that are not fixed")
    .argument("[scan]", "only this scan's")
    .addOption(statusFlag())
    .addOption(repoFlag())
    .addOption(new Option("--level <level>", "only this level and above").choices(LEVELS))
    .addOption(failOnFlag())
    .action(
      action<Flags, [string?]>(async ({ holdfast, args: [scan], options: { status, repo, level, failOn }, json }) => {
        const found = await holdfast.findings({ scan, statuses: status, repos: repo, level });
        if (json) printJson(found);
        else print(found.length > 0 ? findingsTable(found) : "No findings.");
        return exitCodeOfFindings(found, failOn);
      }),
    );
