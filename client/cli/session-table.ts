import { hostname } from "node:os";
import { plainText } from "../../activities/host/plain-text.ts";
import { quoteIfNeeded } from "../../activities/host/shell-word.ts";
import type { SessionStatus } from "../index.ts";
import { hasConversation } from "../sessions/has-conversation.ts";
import { type Cell, colors, indent, table } from "./output.ts";
import { wrap } from "./wrap.ts";

const STATE_COLORS: Partial<Record<SessionStatus["state"], (text: string) => string>> = {
  running: colors.green,
  "awaiting-decision": colors.yellow,
  failed: colors.red,
  suspended: colors.dim,
  stopped: colors.dim,
};

/** The sessions in a table, and below it whatever a person should know of each. */
export function sessionTable(sessions: readonly SessionStatus[]): string {
  const manyFleets = new Set(sessions.map(({ fleet }) => fleet)).size > 1;
  const hasForks = sessions.some(({ parent }) => parent !== null);
  const manyHosts = new Set(sessions.flatMap(({ host }) => host ?? [])).add(hostname()).size > 1;
  const rows = sessions.map((session): Cell[] => [
    ...(manyFleets ? [session.fleet] : []),
    session.name,
    { text: session.state, color: STATE_COLORS[session.state] ?? String },
    session.activity === "unknown" ? "-" : session.activity,
    session.agent ?? "-",
    ...(manyHosts ? [session.host ?? "-"] : []),
    resumeOf(session),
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
  return [table(header, rows), ...sessions.flatMap((session) => remarksOn(session, manyFleets))].join("\n\n");
}

function resumeOf({ resumeDeclared, resumeTokenPresent }: SessionStatus): string {
  if (!resumeDeclared) return "-";
  return resumeTokenPresent ? "token held" : "no token";
}

function remarksOn(session: SessionStatus, manyFleets: boolean): string[] {
  const { name, note, failedSteps, state } = session;
  const steps = failedSteps.length > 0 && state !== "failed" ? `Setup failed in: ${failedSteps.join(", ")}.` : null;
  const remarks = [note, steps && `${steps} See: holdfast logs ${name}`].filter((remark) => remark !== null);
  return [...remarks.map((remark) => hanging(`${name}: ${remark}`)), ...describeDecision(session, manyFleets)];
}

const hanging = (text: string): string => wrap(indent(plainText(text)).trimStart());

/** What the session awaits, if anything, and the commands that answer. */
export function describeDecision(session: SessionStatus, withFleet: boolean): string[] {
  if (!session.decision) return [];
  const { fleet, name, message, choices, snapshotAt } = session.decision;
  const target = quoteIfNeeded(name);
  const fresh = hasConversation(session) ? "Start a new conversation:" : "Start it afresh:";
  const holdfast = withFleet ? `holdfast --fleet ${fleet}` : "holdfast";
  const answers = {
    fresh: `${fresh.padEnd(25)} ${holdfast} approve-fresh ${target}`,
    retry: `Try again:                ${holdfast} decide ${target} retry`,
    stop: `Leave it stopped:         ${holdfast} decide ${target} stop`,
    restore: `${`Use the ${snapshotAt && timeOf(snapshotAt)} snapshot:`.padEnd(25)} ${holdfast} decide ${target} restore`,
    token: `Give it a resume token:   ${holdfast} decide ${target} token < FILE`,
  };
  return [hanging([message, ...choices.map((choice) => answers[choice])].join("\n"))];
}

/** Local time, with the date unless it is today. */
function timeOf(moment: string): string {
  const date = new Date(moment);
  const day = date.toDateString() === new Date().toDateString() ? "" : `${date.toLocaleDateString("sv")} `;
  return day + date.toTimeString().slice(0, 5);
}
