import type { Activity } from "../contract/jobs.ts";
import type { SessionStateName, SessionView } from "../contract/session.ts";
import { noteOnLeftOut } from "./left-out.ts";
import { isAgentUp, type SessionState, sandboxOf, snapshotsOfConversation } from "./state.ts";

export function viewOf(state: SessionState): SessionView {
  const { sessionId, fleet, name, kind, pinned, launch, decision } = state;
  const stateName = stateNameOf(state);
  return {
    sessionId,
    fleet,
    name,
    kind,
    state: stateName,
    activity: stateName === "running" ? activityOf(state) : "unknown",
    agent: pinned.agent.name,
    host: state.host,
    hostQueue: state.hostQueue,
    hostIsSilent: state.silence !== undefined,
    resumeDeclared: pinned.agent.conversation === "resumable",
    resumeTokenPresent: Boolean(state.conversation?.token),
    lastLaunch: state.lastLaunch,
    lineage: state.lineage,
    lastSnapshot: snapshotsOfConversation(state).at(-1)?.at ?? null,
    suspends: state.plan.suspendAfterMs !== undefined,
    restarts: state.restarts,
    queued: state.queue.length,
    decision,
    lastDecision: decision?.id ?? state.verdicts.at(-1)?.decision ?? null,
    note: state.note ?? state.snapshots.fault ?? noteOnLeftOut(state),
    failedSteps: state.steps.filter(({ record }) => record.outcome === "failed").map((step) => step.name),
    timings: state.timings,
    definition: state.plan.definition,
    config: state.plan.config,
    sandbox: sandboxOf(state),
    job: launch?.report.key ?? null,
    turnsEnded: launch?.report.status.turnsEnded ?? 0,
    obeyed: [...state.obeyed],
  };
}

export function stateNameOf(state: SessionState): SessionStateName {
  const { phase, launch } = state;
  if (phase === "deciding" || state.decision) return "awaiting-decision";
  if (phase === "suspended" || phase === "stopped" || phase === "failed") return phase;
  if (state.silence) return "unknown";
  if (phase === "running" && isAgentUp(state) && (launch?.ready || launch?.silent)) return "running";
  return state.ending || (phase === "running" && !isAgentUp(state)) ? "restarting" : "starting";
}

export function activityOf({ launch, pinned }: SessionState): Activity {
  const activity = launch?.report.status.activity ?? "unknown";
  if (activity === "working" || activity === "needs-input") return activity;
  return pinned.agent.reportsTurns && launch?.ready ? "idle" : "unknown";
}
