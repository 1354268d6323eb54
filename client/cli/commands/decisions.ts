import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { describeDecision } from "../session-table.ts";

export const decisions: AddCommand = (program) =>
  program
    .command("decisions")
    .description("show what waits for a person, and how to answer")
    .option("--all", "of every fleet")
    .action(
      action<{ all?: boolean; fleet?: string }>(async ({ holdfast, options: { all, fleet }, json }) => {
        const waiting = await holdfast.decisions({ all });
        const withFleet = Boolean(all || fleet) || new Set(waiting.map((decision) => decision.fleet)).size > 1;
        if (json) printJson(waiting);
        else
          print(
            waiting.map((decision) => describeDecision(decision, withFleet)).join("\n\n") ||
              "Nothing awaits a decision.",
          );
        return EXIT.done;
      }),
    );
