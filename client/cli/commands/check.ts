import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";

const count = ({ length }: readonly unknown[], noun: string): string => `${length} ${noun}${length === 1 ? "" : "s"}`;

export const check: AddCommand = (program) =>
  program
    .command("check")
    .description("validate the fleet file, touching nothing")
    .action(
      action(async ({ holdfast, json }) => {
        const checked = await holdfast.check();
        if (json) printJson(checked);
        else
          print(
            `The fleet ${checked.fleet} is valid: ${count(checked.seats, "seat")}, ${count(checked.scans, "scan")}.`,
          );
        return EXIT.done;
      }),
    );
