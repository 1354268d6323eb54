import { hostname } from "node:os";
import { openDecisionsOf } from "../../../workflows/contract/index.ts";
import type { PlannedChange, SessionStatus, UpStatus } from "../../index.ts";
import { arrangeTree, markPartialCosts } from "../../sessions/team-tree.ts";
import { formatLocalTime, formatShortDuration } from "../output/format.ts";
import { colors, hangingIndent } from "../output/print.ts";
import { type Cell, table } from "../output/table.ts";
import { describeDecision } from "./decisions.ts";
import { nameCell, teamTable } from "./team.ts";

const STATE_COLORS: Partial<Record<SessionStatus["state"], (text: string) => string>> = {
  running: colors.green,
  "awaiting-decision": colors.yellow,
  failed: colors.red,
  lost: colors.red,
  suspended: colors.dim,
  stopped: colors.dim,
};

/** Formats a table of sessions, with children below their parents, followed by the teams, notes and open decisions. */
export function sessionTable(sessions: readonly SessionStatus[]): string {
  const manyFleets = new Set(sessions.map(({ fleet }) => fleet)).size > 1;
  const hasForks = sessions.some(({ parent, role }) => parent !== null && role === null);
  const manyHosts = new Set(sessions.flatMap(({ host }) => host ?? [])).add(hostname()).size > 1;
  const tree = arrangeTree(markPartialCosts(sessions));
  const cellsOf = (session: SessionStatus, name: Cell): Cell[] => [
    ...(manyFleets ? [session.fleet] : []),
    name,
    { text: session.state, color: STATE_COLORS[session.state] ?? String },
    activityCell(session),
    session.agent ?? "-",
    ...(manyHosts ? [session.host ?? "-"] : []),
    resumeCell(session),
    String(session.restarts),
    String(session.queued),
    ...(hasForks ? [session.parent ?? "-", String(session.depth)] : []),
  ];
  const rows = tree.map((row) => cellsOf(row.seat, nameCell(row)));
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
  const remarks = tree.flatMap(({ seat: session }) =>
    remarksOnSession(shared ? { ...session, note: null } : session, manyFleets),
  );
  return [
    table(header, rows),
    ...teamTable(tree, manyFleets),
    ...(shared ? [hangingIndent(`All wait: ${shared}`)] : []),
    ...remarks,
  ].join("\n\n");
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
  const decisions = openDecisionsOf(session).map((each) => describeDecision(session, each, { withFleet: manyFleets }));
  return [...remarks.map((remark) => hangingIndent(`${name}: ${remark}`)), ...decisions];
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

export function describePlan(plan: readonly PlannedChange[]): string {
  const rows = plan.map(({ action, kind, name, reason }) => [action, kind, name, reason]);
  return rows.length > 0
    ? `${table(["WOULD", "KIND", "NAME", "WHY"], rows)}\n\nNothing was changed.`
    : "There is nothing to do.";
}
