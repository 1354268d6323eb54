import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { sessionTable } from "../session-table.ts";

export const fork: AddCommand = (program) =>
  program
    .command("fork")
    .description("start a new seat with a copy of a seat's conversation")
    .argument("<seat>", "the seat whose conversation is copied")
    .argument("<new>", "the new seat's name")
    .action(
      action<object, [string, string]>(async ({ holdfast, args: [seat, name], json }) => {
        const child = await holdfast.fork(seat, name);
        if (json) printJson(child);
        else print(sessionTable([child]));
        if (child.state === "awaiting-decision") return EXIT.decision;
        return child.state === "running" || child.state === "suspended" ? EXIT.done : EXIT.failed;
      }),
    );
