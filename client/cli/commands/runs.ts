import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { describeRun, runsTable } from "../run-tables.ts";
import { describeSilenced } from "../silenced.ts";

export const runs: AddCommand = (program) =>
  program
    .command("runs")
    .description("list past and live runs, or show one")
    .argument("[run-id]", "show this run, with its repositories")
    .action(
      action<object, [string?]>(async ({ holdfast, args: [runId], json }) => {
        if (runId === undefined) {
          const all = await holdfast.runs();
          if (json) printJson(all);
          else print(all.length > 0 ? runsTable(all) : "No runs. To start one: holdfast scan NAME");
        } else {
          const run = await holdfast.run(runId);
          if (json) printJson(run);
          else print([describeRun(run), ...(await describeSilenced(holdfast, run))].join("\n\n"));
        }
        return EXIT.done;
      }),
    );
