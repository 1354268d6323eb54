import type { Activity } from "../contract/jobs.ts";
import type { SessionStateName, SessionView } from "../contract/session.ts";
import { openDecision } from "./decision.ts";
import { explainState, noteOnLeftOut } from "./notices.ts";
import { isAgentUp } from "./phase.ts";
import { snapshotsOfConversation } from "./snapshots.ts";
import { type SessionState, sandboxOf } from "./state.ts";

export function viewOf(state: SessionState): SessionView {
  const { sessionId, fleet, name, kind, host } = state;
  const { pinned, current, lastLaunch, lineage } = state.conversations;
  const { launch } = state.phase;
  const decision = openDecision(state);
  const stateName = stateNameOf(state);
  return {
    format: state.format,
    sessionId,
    fleet,
    name,
    kind,
    state: stateName,
    activity: stateName === "running" ? activityOf(state) : "unknown",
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
    lastDecision: decision?.id ?? state.decisions.verdicts.at(-1)?.decision ?? null,
    note: explainState(state) ?? state.snapshots.fault ?? noteOnLeftOut(state),
    failedSteps: state.setup.steps.filter(({ record }) => record.outcome === "failed").map((step) => step.name),
    timings: state.timings.last,
    definition: state.plan.definition,
    config: state.plan.config,
    sandbox: sandboxOf(state),
    job: launch?.report.key ?? null,
    turnsEnded: launch?.report.status.turnsEnded ?? 0,
    obeyed: [...state.orders.done],
  };
}

export function stateNameOf(state: SessionState): SessionStateName {
  const { is: phase, launch } = state.phase;
  if (openDecision(state)) return "awaiting-decision";
  if (phase === "suspended" || phase === "stopped" || phase === "failed") return phase;
  if (state.host.outage) return "unknown";
  if (phase === "running" && isAgentUp(state) && (launch?.ready || launch?.readyOverdue)) return "running";
  return state.crashes.ending || (phase === "running" && !isAgentUp(state)) ? "restarting" : "starting";
}

export function activityOf({ phase: { launch }, conversations: { pinned } }: SessionState): Activity {
  const activity = launch?.report.status.activity ?? "unknown";
  if (activity === "working" || activity === "needs-input") return activity;
  return pinned.agent.reportsTurns && launch?.ready ? "idle" : "unknown";
}
