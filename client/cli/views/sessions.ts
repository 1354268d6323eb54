import { hostname } from "node:os";
import { shellQuoteIfNeeded, stripControls } from "../../../activities/platform/index.ts";
import { type Choice, isDialog } from "../../../workflows/contract/index.ts";
import type { PlannedChange, SessionStatus, UpStatus } from "../../index.ts";
import { hasConversation } from "../../sessions/predicates.ts";
import { formatLocalTime, formatShortDuration } from "../output/format.ts";
import { colors, indent, wrap } from "../output/print.ts";
import { type Cell, table } from "../output/table.ts";
import { highlightPatch } from "./diff.ts";

const STATE_COLORS: Partial<Record<SessionStatus["state"], (text: string) => string>> = {
  running: colors.green,
  "awaiting-decision": colors.yellow,
  failed: colors.red,
  lost: colors.red,
  suspended: colors.dim,
  stopped: colors.dim,
};

/** Formats a table of sessions, followed by the notes and open decisions of each. */
export function sessionTable(sessions: readonly SessionStatus[]): string {
  const manyFleets = new Set(sessions.map(({ fleet }) => fleet)).size > 1;
  const hasForks = sessions.some(({ parent }) => parent !== null);
  const manyHosts = new Set(sessions.flatMap(({ host }) => host ?? [])).add(hostname()).size > 1;
  const rows = sessions.map((session): Cell[] => [
    ...(manyFleets ? [session.fleet] : []),
    session.name,
    { text: session.state, color: STATE_COLORS[session.state] ?? String },
    activityCell(session),
    session.agent ?? "-",
    ...(manyHosts ? [session.host ?? "-"] : []),
    resumeCell(session),
    String(session.restarts),
    String(session.queued),
    ...(hasForks ? [session.parent ?? "-", String(session.depth)] : []),
  ]);
  const header = [
    ...(manyFleets ? ["FLEET"] : []),
    "NAME",
    "STATE",
    "ACTIVITY",
    "AGENT",
    ...(manyHosts ? ["HOST"] : []),
    "RESUME",
    "RESTARTS",
    "QUEUED",
    ...(hasForks ? ["PARENT", "DEPTH"] : []),
  ];
  const shared = sharedWaitCause(sessions);
  const remarks = sessions.flatMap((session) =>
    remarksOnSession(shared ? { ...session, note: null } : session, manyFleets),
  );
  return [table(header, rows), ...(shared ? [hangingIndent(`All wait: ${shared}`)] : []), ...remarks].join("\n\n");
}

/** Returns the cause for which all sessions wait, such as a full disk, so that it is printed only once. */
function sharedWaitCause(sessions: readonly SessionStatus[]): string | undefined {
  const [cause, ...others] = new Set(sessions.map(({ wait }) => wait?.cause));
  return sessions.length > 1 && others.length === 0 ? cause : undefined;
}

/** The table shows an activity's duration once it has lasted this long. */
const LONG_TURN_MS = 5000;

function activityCell({ activity, since }: SessionStatus): Cell {
  if (activity === "limited" || activity === "needs-input") return { text: activity, color: colors.yellow };
  const ms = since === null ? 0 : Date.now() - Date.parse(since);
  return activity === "unknown" ? "-" : `${activity}${ms < LONG_TURN_MS ? "" : ` ${formatShortDuration(ms)}`}`;
}

function resumeCell({ resumeDeclared, resumeTokenPresent }: SessionStatus): string {
  if (!resumeDeclared) return "-";
  return resumeTokenPresent ? "resumable" : "no token";
}

function remarksOnSession(session: SessionStatus, manyFleets: boolean): string[] {
  const { name, failedSteps, state, until } = session;
  const note =
    until === null || session.note === null
      ? session.note
      : `${session.note}\nIt continues by itself at ${formatLocalTime(until)}.`;
  const steps = failedSteps.length > 0 && state !== "failed" ? `Setup failed in: ${failedSteps.join(", ")}.` : null;
  const remarks = [note, steps && `${steps} See: holdfast logs ${name}`].filter((remark) => remark !== null);
  return [...remarks.map((remark) => hangingIndent(`${name}: ${remark}`)), ...describeDecision(session, manyFleets)];
}

const hangingIndent = (text: string): string => wrap(indent(stripControls(text)).trimStart());

/** Describes the session's open decision, if any, with the command for each answer. */
function describeDecision(session: SessionStatus, withFleet: boolean, { withPatch = false } = {}): string[] {
  if (!session.decision) return [];
  const { id, fleet, name, reason, message, choices, snapshotAt } = session.decision;
  const target = shellQuoteIfNeeded(name);
  const holdfast = withFleet ? `holdfast --fleet ${fleet}` : "holdfast";
  // Pin the command to this decision: another dialog can replace it at any moment, and must not receive its answer.
  const pin = isDialog(session.decision) ? ` --decision ${id}` : "";
  const decide = (choice: string): string => `decide ${target} ${choice}${pin}`;
  const endsRun = reason === "turn-failed" && session.kind === "scan";
  const answers: Record<Choice, [label: string, command: string]> = {
    fresh: [hasConversation(session) ? "Start a new conversation" : "Start it afresh", `approve-fresh ${target}`],
    retry: ["Try again", decide("retry")],
    stop: [endsRun ? "Cancel the run" : "Leave it stopped", decide("stop")],
    restore: [`Use the ${snapshotAt && formatLocalTime(snapshotAt)} snapshot`, decide("restore")],
    token: ["Give it a resume token", decide("token < FILE")],
    skip: [endsRun ? "Give up this repository" : "Give up this turn", decide("skip")],
    allow: ["Allow it, this once", decide("allow")],
    deny: ["Deny it", decide("deny")],
    dismiss: ["Press Escape", decide("dismiss")],
    publish: ["Publish it", decide("publish")],
    discard: ["Discard it", decide("discard")],
    answer: ["Answer it", decide("answer --note TEXT")],
    continue: ["Grant the budget again", decide("continue")],
  };
  const offered = choices.map((choice) => answers[choice]);
  if (reason === "needs-input") offered.unshift(["Answer it yourself", `attach ${target}`]);
  if (reason === "publish") offered.unshift(["Read the whole patch", `fixes ${session.sessionId} --patch`]);
  const [question = "", ...details] = message.split("\n");
  // The bar marks the agent's text, so that it cannot pass for one of the commands below it.
  const quoted = isDialog(session.decision) ? details.map((line) => `│ ${line}`) : details;
  const lines = offered.map(([label, command]) => `${`${label}:`.padEnd(25)} ${holdfast} ${command}`);
  if (reason !== "publish") return [hangingIndent([question, ...quoted, ...lines].join("\n"))];
  // The first paragraph says what was verified. The rest quotes a scanner and a patch, whose lines are never wrapped.
  const end = details.includes("") ? details.indexOf("") : details.length;
  const summary = hangingIndent([question, ...details.slice(0, end)].join("\n"));
  const excerpt = withPatch ? highlightPatch(details.slice(end + 1).join("\n")) : "";
  const barred = excerpt ? [excerpt.replace(/^/gm, "  │ ")] : [];
  return [[summary, ...barred, wrap(indent(stripControls(lines.join("\n"))))].join("\n")];
}

/** Formats how long each phase of each running seat's last launch took. */
export function timingsTable(sessions: readonly UpStatus[]): string {
  const rows = sessions.flatMap(({ name, timings }) => {
    if (timings.length === 0) return [];
    const total = { phase: "total", ms: timings.reduce((sum, { ms }) => sum + ms, 0) };
    return [...timings, total].map(({ phase, ms }, index) => [
      index === 0 ? name : "",
      phase,
      `${(ms / 1000).toFixed(2)} s`,
    ]);
  });
  return rows.length > 0 ? table(["NAME", "PHASE", "TIME"], rows) : "No seat is running, so there are no timings.";
}

export const describeSessions = (sessions: SessionStatus[]): string =>
  sessions.length > 0 ? sessionTable(sessions) : "No sessions. To start the seats, run: holdfast up";

/** Describes every open decision, the oldest first. */
export function describeDecisions(sessions: readonly SessionStatus[], namesFleet: boolean): string {
  const since = ({ decision }: SessionStatus): string => decision?.since ?? "";
  const waiting = sessions.filter(since).sort((a, b) => since(a).localeCompare(since(b)));
  const withFleet = namesFleet || new Set(waiting.map(({ fleet }) => fleet)).size > 1;
  return (
    waiting.flatMap((session) => describeDecision(session, withFleet, { withPatch: true })).join("\n\n") ||
    "Nothing awaits a decision."
  );
}

export function describePlan(plan: readonly PlannedChange[]): string {
  const rows = plan.map(({ action, kind, name, reason }) => [action, kind, name, reason]);
  return rows.length > 0
    ? `${table(["WOULD", "KIND", "NAME", "WHY"], rows)}\n\nNothing was changed.`
    : "There is nothing to do.";
}
