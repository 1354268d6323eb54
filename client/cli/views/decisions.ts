// Open decisions, with the command for each answer.

import wrapAnsi from "wrap-ansi";
import {
  escapeInvisibleChars,
  formatCount,
  shellQuoteIfNeeded,
  stripControls,
} from "../../../activities/platform/index.ts";
import {
  type Choice,
  type Decision,
  isDialog,
  isStanding,
  openDecisionsOf,
} from "../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../index.ts";
import { hasConversation } from "../../sessions/predicates.ts";
import { formatLocalTime } from "../output/format.ts";
import { hangingIndent, indent, wrap } from "../output/print.ts";
import { highlightPatch } from "./diff.ts";

/** `ps` shows this many lines of an agent's question, so that it cannot push the table off the screen. */
const BRIEF_QUESTION_LINES = 10;
const QUOTE_BAR = "  │ ";

/** Describes every open decision, the oldest first. */
export function describeDecisions(sessions: readonly SessionStatus[], namesFleet: boolean): string {
  const open = sessions
    .flatMap((session) => openDecisionsOf(session).map((decision) => ({ session, decision })))
    .sort((a, b) => a.decision.since.localeCompare(b.decision.since));
  const withFleet = namesFleet || new Set(open.map(({ session }) => session.fleet)).size > 1;
  return (
    open
      .map(({ session, decision }) => describeDecision(session, decision, { withFleet, isWhole: true }))
      .join("\n\n") || "Nothing awaits a decision."
  );
}

/** Describes one of the session's open decisions. Unless `isWhole`, a patch is left out and a long question is cut. */
export function describeDecision(
  session: SessionStatus,
  decision: Decision,
  { withFleet = false, isWhole = false },
): string {
  const { id, fleet, name, reason, message, choices, snapshotAt } = decision;
  const target = shellQuoteIfNeeded(name);
  const holdfast = withFleet ? `holdfast --fleet ${fleet}` : "holdfast";
  // Pin the command to this decision: another dialog or question can replace it at any moment, and must not receive its
  // answer. Two open decisions may also offer the same choice.
  const pin =
    isDialog(decision) || isStanding(decision) || session.otherDecisions.length > 0 ? ` --decision ${id}` : "";
  const decide = (choice: string): string => `decide ${target} ${choice}${pin}`;
  const endsRun = reason === "turn-failed" && session.kind === "scan";
  const answers: Record<Choice, [label: string, command: string]> = {
    fresh: [hasConversation(session) ? "Start a new conversation" : "Start it afresh", `approve-fresh ${target}`],
    retry: ["Try again", decide("retry")],
    stop: [
      endsRun ? "Cancel the run" : reason === "budget" ? "Stop it and its team" : "Leave it stopped",
      decide("stop"),
    ],
    restore: [`Use the ${snapshotAt && formatLocalTime(snapshotAt)} snapshot`, decide("restore")],
    token: ["Give it a resume token", decide("token < FILE")],
    skip: [endsRun ? "Give up this repository" : "Give up this turn", decide("skip")],
    allow: ["Allow it, this once", decide("allow")],
    deny: ["Deny it", decide("deny")],
    dismiss: [reason === "question" ? "Give no answer" : "Press Escape", decide("dismiss")],
    publish: ["Publish it", decide("publish")],
    discard: ["Discard it", decide("discard")],
    answer: ["Answer it", `${decide("answer")} --note TEXT`],
    continue: ["Grant the budget again", decide("continue")],
  };
  const offered = choices.map((choice) => answers[choice]);
  if (reason === "needs-input") offered.unshift(["Answer it yourself", `attach ${target}`]);
  if (reason === "publish") offered.unshift(["Read the whole patch", `fixes ${session.sessionId} --patch`]);
  const [question = "", ...details] = message.split("\n");
  const lines = offered.map(([label, command]) => `${`${label}:`.padEnd(25)} ${holdfast} ${command}`);
  const commands = wrap(indent(stripControls(lines.join("\n"))));
  if (isDialog(decision) || reason === "question") {
    const quoted = quote(details);
    const shown = reason === "question" && !isWhole ? quoted.slice(0, BRIEF_QUESTION_LINES) : quoted;
    const cut = quoted.length - shown.length;
    const rest = cut > 0 ? [`  For ${formatCount(cut, "more line")}: ${holdfast} decisions`] : [];
    return [hangingIndent(question), ...shown, ...rest, commands].join("\n");
  }
  if (reason !== "publish") return `${hangingIndent(message)}\n${commands}`;
  // The first paragraph says what was verified. The rest quotes a scanner and a patch, whose lines are never wrapped.
  const end = details.includes("") ? details.indexOf("") : details.length;
  const summary = hangingIndent([question, ...details.slice(0, end)].join("\n"));
  const excerpt = isWhole ? highlightPatch(details.slice(end + 1).join("\n")) : "";
  const barred = excerpt ? [excerpt.replace(/^/gm, QUOTE_BAR)] : [];
  return [summary, ...barred, commands].join("\n");
}

/**
 * Puts a bar before each line of an agent's text, so that none can pass for one of the commands below it. Long lines
 * are broken here, since the terminal would continue them without the bar.
 */
function quote(lines: readonly string[]): string[] {
  const width = Math.max(1, (process.stdout.columns || Number.POSITIVE_INFINITY) - QUOTE_BAR.length);
  return lines
    .map((line) => escapeInvisibleChars(stripControls(line)))
    .map((line) =>
      process.stdout.columns ? wrapAnsi(line.replaceAll("\t", "    "), width, { hard: true, trim: false }) : line,
    )
    .flatMap((line) => line.split("\n"))
    .map((line) => QUOTE_BAR + line);
}
