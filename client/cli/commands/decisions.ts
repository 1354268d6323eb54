import type { SessionStatus } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT } from "../exit-code.ts";
import { print, printJson } from "../output.ts";
import { describeDecision } from "../session-table.ts";

export const decisions: AddCommand = (program) =>
  program
    .command("decisions")
    .description("show what waits for a person, and how to answer")
    .option("--all", "show those of every fleet")
    .action(
      action<{ all?: boolean; fleet?: string }>(async ({ holdfast, options: { all, fleet }, json }) => {
        if (json) printJson(await holdfast.decisions({ all }));
        else print(describe(await holdfast.ps({ all }), Boolean(all || fleet)));
        return EXIT.done;
      }),
    );

function describe(sessions: readonly SessionStatus[], namesFleet: boolean): string {
  const since = ({ decision }: SessionStatus): string => decision?.since ?? "";
  const waiting = sessions.filter(since).sort((a, b) => since(a).localeCompare(since(b)));
  const withFleet = namesFleet || new Set(waiting.map(({ fleet }) => fleet)).size > 1;
  return (
    waiting.flatMap((session) => describeDecision(session, withFleet)).join("\n\n") || "Nothing awaits a decision."
  );
}
