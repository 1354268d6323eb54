// The text and the fields of each type of notification. Everything here is pure, apart from reading the clock.

import {
  type Decision,
  isDialog,
  isStanding,
  type Notification,
  type RunFinishedDetails,
  type SessionEvent,
  type StuckReport,
  sessionOfDecision,
} from "../../workflows/contract/index.ts";
import { digest, escapeInvisibleChars, stripControls } from "../platform/index.ts";
import type { NamedResult, NewFindings, RunRecord } from "../scans/index.ts";
import {
  countIfAny,
  failureIfAny,
  firstLine,
  formatCommand,
  formatHeadline,
  listIfAny,
  MAX_REPO_NAMES,
  toCodeSpan,
  toShortLine,
} from "./text.ts";

/** Slack splits a message of over 4,000 characters, which would end a code span. */
const MAX_QUESTION_LENGTH = 1000;

/** Returns the notification for an event, if it needs one. `awaited` is the decision that its session awaits now. */
export function notificationOfEvent(event: SessionEvent, awaited: Decision | null): Notification | undefined {
  const { type, at, fleet, name, sessionId } = event;
  if (type === "decision:requested" && awaited && awaited.id === event.decision) return notificationOfDecision(awaited);
  // A scan's sessions, which are named SCAN/REPO, may fail by the thousand. Their run reports them all at once.
  if (type === "session:failed" && !name.includes("/")) {
    const cause = firstLine(event.error).replace(/ Its last output:$/, "");
    const text = `[${fleet}] ${name} has failed. ${cause}\nTo see why: ${formatCommand(fleet, "logs", name)}`;
    return { id: `${sessionId}.failed-${event.seq}`, type, text, at, fleet, name, sessionId };
  }
  return undefined;
}

export function notificationOfDecision(decision: Decision): Notification {
  const { id, fleet, name, reason, since } = decision;
  const message = shareableMessage(decision);
  const summary = reason === "publish" ? message : firstLine(message);
  return {
    id,
    type: "decision:requested",
    text: [`[${fleet}] ${summary}`, ...quoteQuestion(decision), ...describeHowToAnswer(decision)].join("\n"),
    at: since,
    fleet,
    name,
    sessionId: sessionOfDecision(id),
    decision: { ...decision, message },
  };
}

/**
 * Returns the part of a decision's message that may leave the machine. A tool's input and a screen may hold anything
 * that the agent has read. After its first paragraph, the question about a patch quotes the repository. An agent's
 * own question is written for a person, and has been scrubbed, so it is shared.
 */
function shareableMessage(decision: Decision): string {
  const { reason, message } = decision;
  if (reason === "publish") return message.split(/\n(?:\n|diff --git )/, 1)[0] ?? "";
  return isDialog(decision) ? firstLine(message) : message;
}

/** Quotes an agent's question as one code span on one line, so that it can hold no link and imitate no other line. */
function quoteQuestion({ reason, message }: Decision): string[] {
  if (reason !== "question") return [];
  const line = escapeInvisibleChars(
    stripControls(message.slice(firstLine(message).length))
      .replace(/\s+/g, " ")
      .trim(),
  );
  const characters = [...line];
  const rest = characters.length > MAX_QUESTION_LENGTH ? "…" : "";
  return [`It asks: ${toCodeSpan(characters.slice(0, MAX_QUESTION_LENGTH).join("") + rest)}`];
}

function describeHowToAnswer(decision: Decision): string[] {
  const { id, fleet, name, reason, choices } = decision;
  // Each command names the decision's id, so that a late answer cannot apply to a later question.
  const answers = choices.map((choice) => {
    const note = choice === "answer" ? ["--note", "TEXT"] : [];
    return `  ${formatCommand(fleet, "decide", name, choice, "--decision", id, ...note)}`;
  });
  if (reason === "publish") {
    const showPatch = formatCommand(fleet, "fixes", sessionOfDecision(id), "--patch");
    return [`To see the patch: ${showPatch}`, "To answer:", ...answers];
  }
  return reason === "turn-failed" || isDialog(decision) || isStanding(decision)
    ? [`To see it: ${formatCommand(fleet, "decisions")}`, "To answer:", ...answers]
    : [`To answer: ${formatCommand(fleet, "decisions")}`];
}

export function notificationOfWait({ id, fleet, name, sessionId, runId, cause, since }: StuckReport): Notification {
  const command = runId === undefined ? formatCommand(fleet, "ps") : formatCommand(fleet, "runs", runId);
  return {
    id: `stuck-${digest(id)}`,
    type: "session:stuck",
    text: `[${fleet}] ${name} is stuck. ${firstLine(cause)}\nTo see it: ${command}`,
    at: new Date().toISOString(),
    fleet,
    name,
    sessionId,
    wait: { cause, since },
  };
}

/**
 * Returns the notification for a run that has ended. There is none for a gate, which someone is watching, or for a run
 * that saw everything and found nothing new. A cancelled run reports only its new findings, which no later run would
 * report. The next run meets its failures and gaps again.
 */
export function notificationOfRun(
  record: RunRecord & { endedAt: string },
  results: readonly NamedResult[],
  { newFindings, severities, worst: found }: NewFindings,
): Notification | undefined {
  const { runId, fleet, scan, state, gate, endedAt } = record;
  const [ended, left] = state === "cancelled" ? [[], []] : [results, record.left ?? []];
  const failed = ended.filter(({ outcome }) => outcome === "failed").map(({ name }) => name);
  const partial = ended.filter((result) => result.partial).map(({ name }) => name);
  const news = [
    ...countIfAny(newFindings, "new finding", "new findings"),
    ...countIfAny(failed.length, "repository failed", "repositories failed"),
    ...countIfAny(partial.length, "report is partial", "reports are partial"),
    ...countIfAny(left.length, "repository left the list", "repositories left the list"),
    ...failureIfAny(record),
  ];
  if (gate || news.length === 0) return undefined;

  const worst = found && { ...found, rule: toShortLine(found.rule), path: found.path && toShortLine(found.path) };
  const text = [
    formatHeadline(record, news),
    ...(worst ? [describeWorst(worst)] : []),
    ...listIfAny("Failed", failed),
    ...listIfAny("Partial", partial),
    ...listIfAny("Left the list", left),
    `To see the run: ${formatCommand(fleet, "runs", runId)}`,
  ].join("\n");
  const run: RunFinishedDetails = {
    runId,
    state,
    newFindings,
    severities,
    worst,
    failedRepos: failed.length,
    failed: failed.slice(0, MAX_REPO_NAMES),
    partial: partial.slice(0, MAX_REPO_NAMES),
    left: left.slice(0, MAX_REPO_NAMES),
  };
  return { id: runId, type: "run:finished", text, at: endedAt, fleet, name: scan, run };
}

/**
 * Returns a reminder with its own text and id. A receiver that deduplicates would drop it if it had the original's id.
 */
export function labelReminder(notification: Notification): Notification {
  const { id, text, reminder } = notification;
  return reminder
    ? { ...notification, id: `${id}.reminder-${reminder}`, text: `Still waiting: ${text}` }
    : notification;
}

function describeWorst({ severity, rule, repo, path, line }: NonNullable<RunFinishedDetails["worst"]>): string {
  const location = path ? ` at ${toCodeSpan(line === null ? path : `${path}:${line}`)}` : "";
  return `The worst is ${severity}: ${toCodeSpan(rule)} in ${toShortLine(repo)}${location}`;
}
