// Suspends an agent that has been idle for `suspend_after`, and wakes it when there is work or someone attaches.

import { CancellationScope, condition } from "@temporalio/workflow";
import type { AgentLaunch, SessionState } from "../contract/index.ts";
import { rethrowIfUnexpected } from "../runtime/activities.ts";
import { endCurrentBoot } from "../session/boot.ts";
import { canResume } from "../session/conversation.ts";
import { applyAgentReport, closeLaunch } from "../session/launch.ts";
import { enterLaunching, enterSuspended } from "../session/phase.ts";
import { hasBackgroundWork } from "../session/setup.ts";
import { snapshotAtStop } from "../session/snapshots.ts";
import { emit, type Session, sandboxRefOf } from "../session/state.ts";
import { isOverBudget } from "../session/team.ts";
import { hasUnreadTurns, isBlockedBySetback } from "../session/turns.ts";
import { activityOf } from "../session/view.ts";
import { readTurnOutcomes } from "./outcomes.ts";

/** `attach` signals before it joins, which revives a suspended seat and keeps a running one up. */
export function acceptVisit(state: SessionState, visit: { sessionId?: string } | undefined): void {
  if (visit?.sessionId === state.sessionId) state.orders.visited = true;
}

/** Waits until `isNeeded` holds, or suspends the agent once it has been idle for `suspend_after`. */
export async function idleUntil(session: Session, launch: AgentLaunch, isNeeded: () => boolean): Promise<void> {
  const { state, host } = session;
  const { suspendAfterMs } = state.plan;
  await condition(() => isNeeded() || (suspendAfterMs !== undefined && canSuspend(state)));
  if (isNeeded() || suspendAfterMs === undefined) return;

  state.orders.visited = false;
  const { key, offset } = launch.report;
  const hasActivity = (): boolean => isNeeded() || state.orders.visited || launch.report.offset !== offset;
  if (await condition(hasActivity, suspendAfterMs)) return;
  const hasVisitors = await host.hasVisitors(sandboxRefOf(state)).catch((error) => {
    rethrowIfUnexpected(error);
    return true;
  });
  if (hasVisitors) return;
  // Fetch a fresh report, because the signal about a turn that has just begun may still be on its way.
  applyAgentReport(state, await host.reportJob(state.sessionId, key));
  if (!hasActivity()) await CancellationScope.nonCancellable(() => suspend(session, launch));
}

/** The agent must be known to be idle, and able to come back without a decision and without restarting a setup step. */
function canSuspend(state: SessionState): boolean {
  return (
    activityOf(state) === "idle" &&
    canResume(state) &&
    !hasBackgroundWork(state) &&
    state.turns.setback?.is !== "asking"
  );
}

async function suspend(session: Session, launch: AgentLaunch): Promise<void> {
  const { state } = session;
  await endCurrentBoot(session);
  if (hasUnreadTurns(launch)) await readTurnOutcomes(session, launch);
  closeLaunch(state, { onPurpose: true });
  enterSuspended(state);
  emit(state, "session:suspend");
  await snapshotAtStop(state);
}

export async function awaitWakeUp(state: SessionState, orElse: () => boolean): Promise<void> {
  const { messages, turns, orders } = state;
  const hasWork = (): boolean =>
    messages.queue.length + turns.checks.length > 0 || messages.opening !== null || turns.setback !== null;
  const isWanted = (): boolean => orders.visited || (hasWork() && !isBlockedBySetback(state) && !isOverBudget(state));
  await condition(() => isWanted() || orElse());
  if (isWanted()) enterLaunching(state);
}
