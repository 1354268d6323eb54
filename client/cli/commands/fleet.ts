// The commands for a whole fleet: init, check, up, down, rm and ps.

import { relative } from "node:path";
import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { HoldfastError } from "../../../workflows/contract/index.ts";
import type { SessionStatus, UpOptions } from "../../index.ts";
import { print, printJson, warn } from "../output/print.ts";
import { type AddCommand, action, combineExitCodes, EXIT } from "./action.ts";
import { approvalOptionsOf, yesFlag } from "./flags.ts";

export const initCommand: AddCommand = (program) =>
  program
    .command("init")
    .description("write a fleet file for the installed agents and scanners")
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

const countOf = ({ length }: readonly unknown[], noun: string): string => `${length} ${noun}${length === 1 ? "" : "s"}`;

export const checkCommand: AddCommand = (program) =>
  program
    .command("check")
    .description("validate the fleet file without changing anything")
    .action(
      action(async ({ holdfast, json }) => {
        const checked = await holdfast.check();
        const { fleet, seats, roles, scans } = checked;
        const counts = [countOf(seats, "seat"), roles && countOf(roles, "role"), countOf(scans, "scan")];
        if (json) printJson(checked);
        else print(`The fleet ${fleet} is valid: ${counts.filter(Boolean).join(", ")}.`);
        return EXIT.done;
      }),
    );

export const upCommand: AddCommand = (program) =>
  program
    .command("up")
    .description("make seats and schedules match the fleet file")
    .argument("[seat...]", "only these seats")
    .option("--dry-run", "show what would be done, and change nothing")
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
          const { describePlan, sessionTable, timingsTable } = await import("../views/sessions.ts");
          if (options.dryRun) {
            const plan = await holdfast.previewUp({ ...options, ...approvalOptionsOf(options), seats });
            if (json) printJson(plan);
            else print(describePlan(plan));
            return EXIT.done;
          }
          const sessions = await holdfast.up({
            ...options,
            ...approvalOptionsOf(options),
            seats,
            onChange: warnOfDelay,
          });
          if (json) printJson(sessions);
          else print(sessions.length > 0 ? sessionTable(sessions) : "The schedules match the file. It has no seats.");
          if (options.timings && !json) print(`\n${timingsTable(sessions)}`);
          for (const { name } of sessions.filter(({ changed }) => changed)) {
            warn(
              `${name} runs an older definition or secret, and was left alone. To apply the file: holdfast up --restart`,
            );
          }
          return options.wait ? combineExitCodes(sessions.map(exitCodeOfSession)) : EXIT.done;
        },
      ),
    );

function warnOfDelay({ name, state, note, wait }: SessionStatus): void {
  if (note && (wait || state === "starting" || state === "restarting")) warn(`${name}: ${note}`);
}

function exitCodeOfSession({ state }: Pick<SessionStatus, "state">): number {
  if (state === "failed") return EXIT.failed;
  return state === "awaiting-decision" ? EXIT.decision : EXIT.done;
}

export const downCommand: AddCommand = (program) =>
  program
    .command("down")
    .description("stop seats, keeping sandbox and conversation")
    .argument("[seat...]", "only these seats (default: all, and pause the schedules)")
    .action(
      action<object, [string[]]>(async ({ holdfast, args: [seats], json }) => {
        const { sessionTable } = await import("../views/sessions.ts");
        const sessions = await holdfast.down(seats);
        if (json) printJson(sessions);
        else print(sessions.length > 0 ? sessionTable(sessions) : "The fleet has no seats. Its schedules are paused.");
        return EXIT.done;
      }),
    );

const NO_TERMINAL = "There is no terminal to ask on, so nothing was removed. To go ahead, add --yes.";

export const rmCommand: AddCommand = (program) =>
  program
    .command("rm")
    .description("delete seats and their sandboxes, but never a seat's dir")
    .argument("<seat...>", "the seats to remove")
    .option("-y, --yes", "do not ask")
    .option("--force", "also remove a private clone with work that exists nowhere else")
    .action(
      action<{ yes?: boolean; force?: boolean }, [string[]]>(async ({ holdfast, args: [seats], options, json }) => {
        if (!options.yes && !process.stdin.isTTY) throw new HoldfastError("usage", NO_TERMINAL);
        const removed = await holdfast.rm(seats, {
          confirm: options.yes ? undefined : confirmRemoval,
          force: options.force,
        });
        if (json) printJson(removed);
        else for (const { name } of removed) print(`Removed ${name}.`);
        return EXIT.done;
      }),
    );

async function confirmRemoval(seats: readonly string[]): Promise<boolean> {
  const question = `Delete the sandbox and conversation of ${seats.join(", ")}?`;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

const CLEAR_SCREEN = "\x1b[H\x1b[2J";

export const psCommand: AddCommand = (program) =>
  program
    .command("ps")
    .description("list seats, and live scans and fixes")
    .option("--all", "list the sessions of every fleet")
    .option("--watch", "print again at each change")
    .action(
      action<{ all?: boolean; watch?: boolean }>(async ({ holdfast, options: { all, watch }, json }) => {
        const { describeSessions } = await import("../views/sessions.ts");
        for (let shown = ""; watch; await sleep(500)) {
          const sessions = await holdfast.ps({ all });
          const text = json ? JSON.stringify(sessions) : describeSessions(sessions);
          if (text !== shown) print(process.stdout.isTTY && !json ? CLEAR_SCREEN + text : text);
          shown = text;
        }
        const [sessions, held] = await Promise.all([holdfast.ps({ all }), holdfast.heldRuns({ all })]);
        if (json) printJson(sessions);
        else print(describeSessions(sessions));
        for (const { scan, runId, wait } of held) warn(`\nRun ${runId} of ${scan}: ${wait.cause}`);
        const { describeFailingReceiver } = await import("../../fleet/receivers.ts");
        for (const receiver of await holdfast.failingReceivers()) warn(`\n${describeFailingReceiver(receiver)}`);
        return EXIT.done;
      }),
    );
