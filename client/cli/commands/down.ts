import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { sessionTable } from "../session-table.ts";

export const down: AddCommand = (program) =>
  program
    .command("down")
    .description("stop seats, keeping sandbox and conversation")
    .argument("[seat...]", "only these seats (default: all, and pause the schedules)")
    .action(
      action<object, [string[]]>(async ({ holdfast, args: [seats], json }) => {
        const sessions = await holdfast.down(seats);
        if (json) printJson(sessions);
        else print(sessions.length > 0 ? sessionTable(sessions) : "The fleet has no seats. Its schedules are paused.");
        return EXIT.done;
      }),
    );
