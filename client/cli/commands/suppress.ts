import { Option } from "commander";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { asJson } from "../finding-formats/json.ts";
import { oneLine, placeOf } from "../finding-formats/one-line.ts";
import { print, warn } from "../output.ts";

interface Flags {
  reason?: string;
  until?: string;
  by?: string;
  undo?: boolean;
}

export const suppress: AddCommand = (program) =>
  program
    .command("suppress")
    .description("leave findings out of lists, counts and --fail-on")
    .argument("<id...>", "each finding's id, or its first characters")
    .option("--reason <text>", "why they need no fix")
    .option("--until <date>", "let them count again after this day or time, as in 2030-01-31 or 30d")
    .option("--by <name>", "who decided it, by default your user name")
    .addOption(new Option("--undo", "let them count again").conflicts(["reason", "until", "by"]))
    .action(
      action<Flags, [string[]]>(async ({ holdfast, args: [ids], options: { reason = "", until, by, undo }, json }) => {
        const findings = await holdfast.suppress(ids, undo ? { undo } : { reason, until, by });
        const lines = findings.map((finding) => {
          const about = oneLine(`${finding.scan}/${finding.repo} ${placeOf(finding)} ${finding.rule}`);
          return `${finding.id} is ${finding.status}${finding.until ? ` until ${finding.until}` : ""}: ${about}`;
        });
        print(json ? asJson(ids.length === 1 ? findings[0] : findings) : lines.join("\n"));
        const { howToLift } = await import("../../scans/suppress.ts");
        for (const finding of undo ? findings : []) {
          const cure = howToLift(finding);
          if (cure) warn(oneLine(`${finding.id} is still suppressed. ${cure}`));
        }
        return EXIT.done;
      }),
    );
