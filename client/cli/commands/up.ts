import type { PlannedChange, SessionStatus, UpOptions } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { approvalOf, yesFlag } from "../approval.ts";
import { EXIT, exitCodeOf } from "../exit-code.ts";
import { print, printJson, table, warn } from "../output.ts";
import { sessionTable } from "../session-table.ts";
import { timingsTable } from "../timings-table.ts";

export const up: AddCommand = (program) =>
  program
    .command("up")
    .description("make seats and schedules match the fleet file")
    .argument("[seat...]", "only these seats")
    .option("--dry-run", "show what would be done, and do none of it")
    .option("--no-wait", "return once the request is accepted")
    .option("--restart", "restart live seats that have changed, or are named")
    .option("--rerun-setup", "run the setup steps again, restarting live seats")
    .option("--timings", "show how long each phase of each launch took")
    .option("--prune", "stop seats that have left the file")
    .option("--adopt", "take over a fleet that came from another file")
    .addOption(yesFlag())
    .action(
      action<UpOptions & { timings?: boolean; dryRun?: boolean }, [string[]]>(
        async ({ holdfast, args: [seats], options, json }) => {
          if (options.dryRun) {
            const plan = await holdfast.previewUp({ ...options, ...approvalOf(options), seats });
            if (json) printJson(plan);
            else print(describePlan(plan));
            return EXIT.done;
          }
          const sessions = await holdfast.up({ ...options, ...approvalOf(options), seats, onChange: tellOfDelay });
          if (json) printJson(sessions);
          else print(sessions.length > 0 ? sessionTable(sessions) : "The schedules match the file. It has no seats.");
          if (options.timings && !json) print(`\n${timingsTable(sessions)}`);
          for (const { name } of sessions.filter(({ changed }) => changed)) {
            warn(
              `${name} runs an older definition or secret, and was left alone. To apply the file: holdfast up --restart`,
            );
          }
          return options.wait ? exitCodeOf(sessions.map(exitCodeOfSession)) : EXIT.done;
        },
      ),
    );

function describePlan(plan: readonly PlannedChange[]): string {
  const rows = plan.map(({ action, kind, name, reason }) => [action, kind, name, reason]);
  return rows.length > 0
    ? `${table(["WOULD", "KIND", "NAME", "WHY"], rows)}\n\nNothing was changed.`
    : "There is nothing to do.";
}

function tellOfDelay({ name, state, note, wait }: SessionStatus): void {
  if (note && (wait || state === "starting" || state === "restarting")) warn(`${name}: ${note}`);
}

function exitCodeOfSession({ state }: Pick<SessionStatus, "state">): number {
  if (state === "failed") return EXIT.failed;
  return state === "awaiting-decision" ? EXIT.decision : EXIT.done;
}
