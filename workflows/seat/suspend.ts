import { CancellationScope, condition, defineSignal, setHandler } from "@temporalio/workflow";
import { SIGNALS } from "../contract/session.ts";
import { hasBackgroundWork } from "../session/background.ts";
import { endBoot } from "../session/boot.ts";
import { absorbAgentReport } from "../session/conversation.ts";
import { closeLaunch } from "../session/launch.ts";
import { codeOf } from "../session/proxy.ts";
import type { Session } from "../session/session.ts";
import { snapshotAtStop } from "../session/snapshots.ts";
import { emit, type SessionState, sandboxOf } from "../session/state.ts";
import { activityOf } from "../session/view.ts";

/** `attach` signals before it joins, which revives a suspended seat and keeps a running one up. */
export function acceptVisits(state: SessionState): void {
  setHandler(defineSignal<[{ sessionId?: string }?]>(SIGNALS.visit), (visit) => {
    if (visit?.sessionId === state.sessionId) state.visited = true;
  });
}

/** Waits until `isNeeded` holds, or suspends the agent once it has been idle for `suspend_after`. */
export async function idleUntil(session: Session, isNeeded: () => boolean): Promise<void> {
  const { state, host } = session;
  const { suspendAfterMs } = state.plan;
  await condition(() => isNeeded() || (suspendAfterMs !== undefined && canSuspend(state)));
  if (isNeeded() || suspendAfterMs === undefined || !state.launch) return;

  state.visited = false;
  const { key, offset } = state.launch.report;
  const hasStirred = (): boolean => isNeeded() || state.visited || state.launch?.report.offset !== offset;
  if (await condition(hasStirred, suspendAfterMs)) return;
  const hasVisitors = await host.hasVisitors(sandboxOf(state)).catch((error) => {
    if (!codeOf(error)) throw error;
    return true;
  });
  if (hasVisitors) return;
  // The news of a turn that has just begun may still be on its way.
  absorbAgentReport(state, await host.reportJob(state.sessionId, key));
  if (!hasStirred()) await CancellationScope.nonCancellable(() => suspend(session));
}

/** Only an agent that is known to be idle, and that can come back without a decision and with no step begun anew. */
function canSuspend(state: SessionState): boolean {
  const { conversation, pinned } = state;
  const canReturn = Boolean(conversation?.token) || conversation?.content === "none";
  return (
    activityOf(state) === "idle" && pinned.agent.conversation === "resumable" && canReturn && !hasBackgroundWork(state)
  );
}

async function suspend(session: Session): Promise<void> {
  const { state } = session;
  await endBoot(session);
  closeLaunch(state, { onPurpose: true });
  state.phase = "suspended";
  emit(state, "session:suspend");
  await snapshotAtStop(state);
}

export async function awaitRevival(state: SessionState, orElse: () => boolean): Promise<void> {
  const isWanted = (): boolean => state.queue.length > 0 || state.opening !== null || state.visited;
  await condition(() => isWanted() || orElse());
  if (isWanted()) state.phase = "launching";
}
