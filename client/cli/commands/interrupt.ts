import type { Interrupted } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";

export const interrupt: AddCommand = (program) =>
  program
    .command("interrupt")
    .description("end a seat's turn, and go on with its queue")
    .argument("<seat>", "the seat to interrupt")
    .action(
      action<object, [string]>(async ({ holdfast, args: [seat], json }) => {
        const interrupted = await holdfast.interrupt(seat);
        if (json) printJson(interrupted);
        else print(describe(interrupted));
        return interrupted.result === "ignored" ? EXIT.failed : EXIT.done;
      }),
    );

function describe({ name, result, state }: Interrupted): string {
  if (result === "interrupted") return `${name} was interrupted. What it was doing will not be continued.`;
  if (result === "ignored") {
    return `${name} works on. It cannot resume, so it was not restarted. To end it anyway: holdfast down ${name}`;
  }
  return state === "awaiting-decision"
    ? `${name} awaits a decision, so nothing was changed. See: holdfast decisions`
    : `${name} is in no turn, so nothing was changed.`;
}
