// Derives what `ps` shows from a session's state. The client calls this too, so it must not import Temporal.

import {
  type AgentActivity,
  describeFailureKind,
  isDialog,
  type SessionState,
  type SessionStateName,
  type SessionView,
  skippedServerTitle,
} from "../contract/index.ts";
import { isAgentUp, openDecisions, pendingDecision } from "./phase.ts";
import { snapshotsOfConversation } from "./snapshots.ts";
import { sandboxRefOf } from "./state.ts";
import { describeBudgetHold, describeRefusals, teamViewOf } from "./team.ts";
import { hasUnreadTurns, isBlockedBySetback, isMidTurn } from "./turns.ts";
import { totalUsageOf } from "./usage.ts";

export function viewOf(state: SessionState): SessionView {
  const { sessionId, fleet, name, kind, host, wait } = state;
  const { pinned, current, lastLaunch, lineage } = state.conversations;
  const { launch } = state.phase;
  const [decision = null, ...otherDecisions] = openDecisions(state);
  const { onTrial, verdicts } = state.decisions;
  const stateName = stateNameOf(state);
  return {
    format: state.format,
    sessionId,
    fleet,
    name,
    kind,
    state: stateName,
    ...activityFieldsOf(state, stateName),
    usage: totalUsageOf(state) ?? undefined,
    interrupts: state.interrupts.results,
    agent: pinned.agent.name,
    host: host.name,
    hostQueue: host.queue,
    hostIsSilent: host.outage !== null,
    resumeDeclared: pinned.agent.conversation === "resumable",
    resumeTokenPresent: Boolean(current?.token),
    lastLaunch,
    lineage,
    lastSnapshot: snapshotsOfConversation(state).at(-1)?.at ?? null,
    suspends: state.plan.suspendAfterMs !== undefined,
    restarts: state.crashes.restarts,
    queued: state.messages.queue.length,
    decision,
    otherDecisions: otherDecisions.length > 0 ? otherDecisions : undefined,
    team: teamViewOf(state, launch ? hasUnreadTurns(launch) : false),
    lastDecision: (pendingDecision(state) ?? onTrial ?? decision)?.id ?? verdicts.at(-1)?.decision ?? null,
    note: noteOf(state),
    wait: wait && { cause: wait.cause, since: wait.since },
    failedSteps: state.setup.steps.filter(({ record }) => record.outcome === "failed").map((step) => step.name),
    timings: state.timings.last,
    definition: state.plan.definition,
    config: state.plan.config,
    sandbox: sandboxRefOf(state),
    job: launch?.report.key ?? null,
    turnsEnded: launch?.report.status.turnsEnded ?? 0,
    obeyed: [...state.orders.done],
  };
}

function noteOf(state: SessionState): string | null {
  const { wait, snapshots, messages, sandbox } = state;
  const minorNote = snapshots.fault ?? messages.beatFault ?? describeSkippedServers(state) ?? sandbox.clone?.note;
  const teamNote = describeBudgetHold(state) ?? describeRefusals(state);
  const note = wait?.cause ?? explainState(state) ?? describeProviderWait(state) ?? teamNote ?? minorNote;
  return [note, sandbox.clone?.fault].filter(Boolean).join("\n") || null;
}

export function stateNameOf(state: SessionState): SessionStateName {
  const { is: phase, launch } = state.phase;
  const decision = pendingDecision(state);
  if ((decision && !isDialog(decision)) || awaitsBudget(state)) return "awaiting-decision";
  if (phase === "suspended" || phase === "stopped" || phase === "failed") return phase;
  if (state.host.outage) return "unknown";
  // A scan's agent has exited, and is launched again when its wait is over.
  if (state.kind === "scan" && isBlockedBySetback(state)) return "suspended";
  if (decision) return "running";
  if (phase === "running" && isAgentUp(state) && (launch?.ready || launch?.readyOverdue)) return "running";
  return state.crashes.ending || (phase === "running" && !isAgentUp(state)) ? "restarting" : "starting";
}

/** A turn that is under way when the budget runs out is still `running`, since it is allowed to end. */
function awaitsBudget({ decisions, phase }: SessionState): boolean {
  if (!decisions.standing?.some(({ reason }) => reason === "budget")) return false;
  if (phase.is !== "running") return phase.is === "suspended";
  return !isMidTurn(phase.launch.report.status) && !hasUnreadTurns(phase.launch);
}

export function activityOf({ phase: { launch }, conversations: { pinned } }: SessionState): AgentActivity {
  const activity = launch?.report.status.activity ?? "unknown";
  if (activity === "working" || activity === "needs-input") return activity;
  return pinned.agent.reportsTurns && launch?.ready ? "idle" : "unknown";
}

function activityFieldsOf(
  state: SessionState,
  stateName: SessionStateName,
): Pick<SessionView, "activity" | "since" | "until"> {
  const iso = (time: number): string => new Date(time).toISOString();
  const activity = stateName === "running" ? activityOf(state) : "unknown";
  const { setback } = state.turns;
  const watch = state.phase.launch?.watch;
  if (watch && activity === "working") return { activity, since: iso(watch.since - watch.workedMs) };
  if (watch && activity === "needs-input") return { activity, since: iso(watch.since) };
  if (setback?.is !== "waiting" || ["stopped", "failed", "awaiting-decision"].includes(stateName)) return { activity };
  return { activity: "limited", since: iso(setback.since), until: iso(setback.until) };
}

/** Why the session waits for its provider, or for the answer to another repository's question about it. */
export function describeProviderWait(state: SessionState): string | null {
  const { setback } = state.turns;
  if (!setback || !isBlockedBySetback(state) || pendingDecision(state)) return null;
  const wait = setback.is === "waiting" ? "It waits" : "It waits for its run's decision";
  return `${wait}, since ${describeFailureKind(setback.failure)}: ${setback.failure.message}`;
}

/** Returns the session's note, or why it failed, as text for a person. */
export function explainState({ phase, note }: SessionState): string | null {
  if (phase.is === "failed") return phase.error;
  switch (note?.is) {
    case "awaiting-host":
      return `It waits for a host${note.pin === undefined ? "" : ` with the name or label ${note.pin}`}, since none is up.`;
    case "awaiting-secret":
    case "awaiting-forge":
      return `${note.cause} Holdfast keeps trying.`;
    case "awaiting-ready":
      return "It has not reported that it is ready, so its messages wait. Attach to see why.";
    case "awaiting-delivery":
      return "It has not taken its last message, so the others wait. Attach to see why.";
    case "undelivered":
      return `A message could not be delivered: ${note.cause}`;
    case "awaiting-check":
      return "Its work is being checked by the command of send --until.";
    default:
      return note?.text ?? null;
  }
}

function describeSkippedServers({ notices: { leftOut }, phase }: SessionState): string | null {
  if (phase.is !== "running" || leftOut.length === 0) return null;
  const lines = leftOut.map(({ server, cause }) => `${skippedServerTitle(server)}. ${cause}`);
  return [...lines, "Provide what is missing, and run: holdfast up --restart"].join("\n");
}
