import { relative } from "node:path";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";

export const init: AddCommand = (program) =>
  program
    .command("init")
    .description("write a fleet file that fits what is installed")
    .action(
      action<{ file?: string }>(async ({ holdfast, options: { file }, json }) => {
        const written = await holdfast.init({ file });
        const { fleet, seats, scans } = written;
        const command = file === undefined ? "holdfast" : `holdfast -f ${file}`;
        const lines = [
          `Wrote ${relative("", written.file)}, for the fleet ${fleet}. Next:`,
          `  Start its seat:  ${command} up`,
          `  Look inside:     ${command} attach ${seats[0]}`,
          ...scans.map((scan) => `  Run a scan:      ${command} scan ${scan}`),
        ];
        if (json) printJson(written);
        else print(lines.join("\n"));
        return EXIT.done;
      }),
    );
