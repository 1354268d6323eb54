import { Option } from "commander";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { asJson } from "../finding-formats/json.ts";
import { oneLine, placeOf } from "../finding-formats/one-line.ts";
import { print } from "../output.ts";

interface Flags {
  reason?: string;
  undo?: boolean;
}

export const suppress: AddCommand = (program) =>
  program
    .command("suppress")
    .description("leave a finding out of lists, counts and --fail-on")
    .argument("<id>", "the finding's id, or its first characters")
    .option("--reason <text>", "why it needs no fix")
    .addOption(new Option("--undo", "let it count again").conflicts("reason"))
    .action(
      action<Flags, [string]>(async ({ holdfast, args: [id], options: { reason = "", undo }, json }) => {
        const finding = await holdfast.suppress(id, undo ? { undo } : { reason });
        const about = oneLine(`${finding.scan}/${finding.repo} ${placeOf(finding)} ${finding.rule}`);
        print(json ? asJson(finding) : `${finding.id} is ${finding.status}: ${about}`);
        return EXIT.done;
      }),
    );
