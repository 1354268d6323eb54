import { type Decision, isDialog, sessionOfDecision } from "../../workflows/contract/decisions.ts";
import type { SessionEvent } from "../../workflows/contract/events.ts";
import type { Notification } from "../../workflows/contract/notifications.ts";
import type { RunEnding, RunHeader } from "../../workflows/contract/runs.ts";
import type { StuckReport } from "../../workflows/contract/waits.ts";
import { digest } from "../host/digest.ts";
import { quoteIfNeeded } from "../host/shell-word.ts";
import type { RepoResult } from "../runs/run-records.ts";

const firstLine = (text: unknown): string => String(text).split("\n", 1)[0] ?? "";
const counted = (count: number, one: string, many: string): string[] =>
  count === 0 ? [] : [`${count} ${count === 1 ? one : many}`];

function command(fleet: string, ...words: string[]): string {
  return ["holdfast", "--fleet", fleet, ...words].map(quoteIfNeeded).join(" ");
}

export function notificationOfDecision(decision: Decision): Notification {
  const { id, fleet, name, reason, message, choices, since } = decision;
  // With its id, so that a late answer cannot apply to a later question.
  const answers = choices.map((choice) => `  ${command(fleet, "decide", name, choice, "--decision", id)}`);
  const how =
    reason === "turn-failed" || isDialog(decision)
      ? [`To see it: ${command(fleet, "decisions")}`, "To answer:", ...answers]
      : [`To answer: ${command(fleet, "decisions")}`];
  return {
    id,
    type: "decision:requested",
    text: [`[${fleet}] ${firstLine(message)}`, ...how].join("\n"),
    at: since,
    fleet,
    name,
    sessionId: sessionOfDecision(id),
    // A tool's input and a screen may hold anything that the agent has read, so they do not leave the machine.
    decision: isDialog(decision) ? { ...decision, message: firstLine(message) } : decision,
  };
}

/** What an event is worth telling. `open` is the decision that its session awaits now. */
export function notificationOfEvent(event: SessionEvent, open: Decision | null): Notification | undefined {
  const { type, at, fleet, name, sessionId } = event;
  if (type === "decision:requested" && open && open.id === event.decision) return notificationOfDecision(open);
  // A scan's sessions, SCAN/REPO, may fail by the thousand. Their run tells of them, once.
  if (type === "session:failed" && !name.includes("/")) {
    const cause = firstLine(event.error).replace(/ Its last output:$/, "");
    const text = `[${fleet}] ${name} has failed. ${cause}\nTo see why: ${command(fleet, "logs", name)}`;
    return { id: `${sessionId}.failed-${event.seq}`, type, text, at, fleet, name, sessionId };
  }
  return undefined;
}

export function notificationOfWait({ id, fleet, name, sessionId, runId, cause, since }: StuckReport): Notification {
  const look = runId === undefined ? command(fleet, "ps") : command(fleet, "runs", runId);
  return {
    id: `stuck-${digest(id)}`,
    type: "session:stuck",
    text: `[${fleet}] ${name} is stuck. ${firstLine(cause)}\nTo see it: ${look}`,
    at: new Date().toISOString(),
    fleet,
    name,
    sessionId,
    wait: { cause, since },
  };
}

/** A gate or a cancelled run has someone watching it, and one with nothing new and no failure is no news. */
export function notificationOfRun(
  { runId, fleet, scan, state, error, gate, endedAt }: RunHeader & RunEnding & { endedAt: string },
  results: readonly RepoResult[],
): Notification | undefined {
  // An unchanged repository's findings stay new, and have been told of.
  const scanned = results.filter(({ outcome }) => outcome === "scanned");
  const newFindings = scanned.reduce((sum, { findings }) => sum + findings.new, 0);
  const failedRepos = results.filter(({ outcome }) => outcome === "failed").length;
  const news = [
    ...counted(newFindings, "new finding", "new findings"),
    ...counted(failedRepos, "repository failed", "repositories failed"),
    ...(state === "failed" ? [`the run failed: ${firstLine(error).replace(/\.$/, "")}`] : []),
  ];
  if (gate || state === "cancelled" || news.length === 0) return undefined;
  const text = `[${fleet}] ${scan}: ${news.join(", ")}.\nTo see the run: ${command(fleet, "runs", runId)}`;
  const run = { runId, state, newFindings, failedRepos };
  return { id: runId, type: "run:finished", text, at: endedAt, fleet, name: scan, run };
}

/** A reminder has an id of its own, or a receiver that deduplicates would drop it. */
export function asSent(notification: Notification): Notification {
  const { id, text, reminder } = notification;
  return reminder
    ? { ...notification, id: `${id}.reminder-${reminder}`, text: `Still waiting: ${text}` }
    : notification;
}
