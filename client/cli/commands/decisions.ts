// The commands for decisions and the journal: decisions, decide, approve-fresh and events.

import { Argument, type Command } from "commander";
import { escapeInvisibleChars, stripControls, waitUntil } from "../../../activities/platform/index.ts";
import { CHOICES, type Choice, HoldfastError, sessionOfDecision } from "../../../workflows/contract/index.ts";
import type { Decided, Fix, Holdfast, SessionEvent } from "../../index.ts";
import { toJson } from "../finding-formats/text.ts";
import { colors, print, printJson, warn, wrap } from "../output/print.ts";
import { type AddCommand, action, combineExitCodes, EXIT, readStandardInput } from "./action.ts";

export const decisionsCommand: AddCommand = (program) =>
  program
    .command("decisions")
    .description("show what waits for a person, and how to answer")
    .option("--all", "show the decisions of every fleet")
    .action(
      action<{ all?: boolean; fleet?: string }>(async ({ holdfast, options: { all, fleet }, json }) => {
        if (json) printJson(await holdfast.decisions({ all }));
        else {
          const { describeDecisions } = await import("../views/decisions.ts");
          print(describeDecisions(await holdfast.ps({ all }), Boolean(all || fleet)));
        }
        return EXIT.done;
      }),
    );

interface DecideFlags {
  decision?: string;
  by?: string;
  note?: string;
}

const withDecideFlags = (command: Command, noteHelp = "a remark to keep in the journal"): Command =>
  command
    .option("--decision <id>", "answer only this decision, and no later one")
    .option("--by <who>", "who decided (default: your login name)")
    .option("--note <text>", noteHelp);

export const decideCommand: AddCommand = (program) =>
  withDecideFlags(
    program.command("decide"),
    "with `answer`, what the agent is told; otherwise a remark for the journal",
  )
    .description("answer a decision")
    .argument("<name>", "a seat, SCAN/REPO or a session id")
    .addArgument(
      new Argument(
        "<choice>",
        "a choice that `holdfast decisions` offers; `token` reads a resume token from standard input",
      ).choices(CHOICES),
    )
    .action(
      action<DecideFlags, [string, Choice]>(async ({ holdfast, args: [name, choice], options, json }) => {
        const token = choice === "token" ? (await readStandardInput()).trim() : undefined;
        const decided = await holdfast.decide({ ...options, name, choice, token });
        if (!json) print(describeDecided(decided));
        const fix = await awaitFixOutcome(holdfast, decided);
        if (json) print(toJson({ ...decided, fix }));
        else if (fix && decided.choice === "publish")
          print((await import("../views/fixes.ts")).describePublishing(fix));
        return fix?.outcome === "failed" || fix?.outcome === "cancelled"
          ? EXIT.failed
          : exitCodeOfDecided(decided, choice);
      }),
    );

/** Publishing goes on without the command, which only stays to say how it went. */
const PUBLISHING_WAIT_MS = 30_000;
const PUBLISHING_POLL_MS = 500;

/** After `publish` or `discard`, returns the fix once it has its outcome, or as it is when the wait is over. */
async function awaitFixOutcome(holdfast: Holdfast, { decision, choice }: Decided): Promise<Fix | undefined> {
  if (choice !== "publish" && choice !== "discard") return undefined;
  let fix: Fix | undefined;
  async function hasOutcome(): Promise<boolean> {
    const lastWait = fix?.waiting;
    fix = await holdfast.getFix(sessionOfDecision(decision));
    if (fix.waiting && fix.waiting !== lastWait) warn(fix.waiting);
    return fix.outcome !== "running" && fix.outcome !== "awaiting-decision";
  }
  try {
    await waitUntil(hasOutcome, PUBLISHING_WAIT_MS, PUBLISHING_POLL_MS);
    return fix;
  } catch (error) {
    if (!(error instanceof HoldfastError)) throw error;
    warn(`The answer stands. Only the fix's outcome could not be read: ${error.message}`);
    return undefined;
  }
}

export const approveFreshCommand: AddCommand = (program) =>
  withDecideFlags(program.command("approve-fresh"))
    .description("answer with fresh: an agent gets a new conversation")
    .argument("<name...>", "seats, SCAN/REPO names or session ids")
    .action(
      action<DecideFlags, [string[]]>(async ({ holdfast, args: [names], options, json }) => {
        if (names.length > 1) {
          if (options.decision) throw new HoldfastError("usage", "--decision goes with one name.");
          const waiting = (await holdfast.ps()).filter(({ decision }) => decision);
          const idle = names.filter((name) => !waiting.some((each) => [each.name, each.sessionId].includes(name)));
          if (idle.length > 0) {
            throw new HoldfastError("not-found", `No decision waits for ${idle.join(", ")}, so nothing was changed.`);
          }
        }
        const all = await Promise.all(names.map((name) => holdfast.decide({ ...options, name, choice: "fresh" })));
        if (json) printJson(all);
        else print(all.map(describeDecided).join("\n"));
        return combineExitCodes(all.map((decided) => exitCodeOfDecided(decided, "fresh")));
      }),
    );

/** Repeating the same answer succeeds. The command fails if a different answer was applied first. */
const exitCodeOfDecided = (decided: Decided, wanted: Choice): number =>
  decided.choice === wanted && !decided.hasOtherAnswer ? EXIT.done : EXIT.failed;

const CONSEQUENCES: Record<Choice, string> = {
  fresh: "starts afresh",
  retry: "tries again",
  stop: "stays stopped",
  restore: "resumes from its snapshot",
  token: "resumes with that token",
  skip: "gives that turn up, and goes on",
  allow: "may use the tool, this once",
  deny: "may not use the tool",
  dismiss: "is sent Escape, to close its dialog",
  publish: "is approved for publishing",
  discard: "is discarded, and nothing is published",
  answer: "gets your answer as a message",
  continue: "may spend its budget again",
};

function describeConsequence(choice: Choice, reason: Decided["reason"]): string {
  if (reason === "question" && choice === "dismiss") return "is told that there is no answer";
  return reason === "budget" && choice === "stop" ? "stops, and so do its descendants" : CONSEQUENCES[choice];
}

function describeDecided({ name, outcome, choice, reason, hasOtherAnswer }: Decided): string {
  if (choice === null) return `${name}: that decision was withdrawn, so nothing was changed.`;
  if (hasOtherAnswer) return `${name}: another answer came first and stands, so yours was not sent.`;
  if (outcome === "applied") return `${name} ${describeConsequence(choice, reason)}.`;
  return `${name}: that was already decided (${choice}), so nothing was changed.`;
}

/** Only `--json` prints these fields, which are too long for a line. */
const JSON_ONLY_FIELDS = ["config", "timings"];

export const eventsCommand: AddCommand = (program) =>
  program
    .command("events")
    .description("show the journal of what happened to each session")
    .argument("[name]", "only this session's events")
    .option("--follow", "keep printing new events")
    .action(
      action<{ follow?: boolean }, [string?]>(async ({ holdfast, args: [name], options: { follow }, json }) => {
        for await (const event of holdfast.events({ name, follow }))
          print(json ? JSON.stringify(event) : formatEvent(event));
        return EXIT.done;
      }),
    );

function formatEvent({ at, name, type, seq: _seq, sessionId: _id, fleet: _fleet, ...details }: SessionEvent): string {
  const pairs = Object.entries(details)
    .filter(([key, value]) => value !== null && value !== "" && !JSON_ONLY_FIELDS.includes(key))
    .map(([key, value]) => `${key}=${/^[\w.:/-]*$/.test(String(value)) ? value : JSON.stringify(value)}`);
  const time = colors.dim(at.replace(/\.\d+Z$/, "Z"));
  const head = `${time} ${stripControls(name)} ${colors.bold(type)}`;
  const tail = escapeInvisibleChars(stripControls(pairs.join(" ")));
  const fits = wrap(`${stripControls(head)} ${tail}`) === `${stripControls(head)} ${tail}`;
  return (fits ? `${head} ${tail}` : `${head}\n${wrap(`  ${tail}`)}`).trimEnd();
}
