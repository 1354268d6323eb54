// Opens and ends a session, which is what a seat and a repository's scan have in common. Start reading here, then
// phase.ts and bring-up.ts.

import { CancellationScope, condition, workflowInfo } from "@temporalio/workflow";
import {
  type EventDetails,
  hasEnded,
  type JobState,
  limitsOf,
  type SessionActivities,
  type SessionState,
  type StatusNote,
  type WaitActivities,
} from "../contract/index.ts";
import { CallTracker, ignoreDeadlineExceeded, proxyHostActivities } from "../runtime/activities.ts";
import { describeStall, notifyOfLongWaits, trackWaits, type WaitCause } from "../runtime/waits.ts";
import { endCurrentBoot } from "./boot.ts";
import { watchHostOutage } from "./cluster.ts";
import { withdrawDecision } from "./decisions.ts";
import { applyAgentReport, closeLaunch, emitDenials } from "./launch.ts";
import { enterStopped } from "./phase.ts";
import { announceConfigs, awaitAnnouncement, startPublisher } from "./publisher.ts";
import { keepsLosingBoots } from "./recovery.ts";
import { runBackgroundSteps } from "./setup.ts";
import { emit, type Session, sandboxRefOf } from "./state.ts";
import { explainState } from "./view.ts";

/** These activities need nothing from the session's host, and must keep working while it is lost. */
const HOST_INDEPENDENT: readonly PropertyKey[] = [
  ...["record", "nextTime"],
  ...["describePeers", "sendRequest", "postLetter", "saveOwnMessage", "orderSeats", "stopChild", "syncSpending"],
];
const WAITING_NOTES: readonly (StatusNote["is"] | undefined)[] = [
  "awaiting-host",
  "awaiting-ready",
  "awaiting-delivery",
];

export function openSession(state: SessionState): Session {
  const calls = new CallTracker(state.beganInFormat1 ?? false);
  const host = currentHostActivities<SessionActivities>(state, calls);
  const awaited = new Map<string, JobState | undefined>();

  const session: Session = {
    state,
    host,
    calls,
    flush: startPublisher(state, host),
    acceptJobUpdate(update) {
      if (update?.sessionId !== state.sessionId || !update.report) return;
      const { report } = update;
      applyAgentReport(state, report);
      if (awaited.has(report.key) && hasEnded(report.state)) awaited.set(report.key, report.state);
    },
    async runJob(key, start, orElse = () => false) {
      // Register before the job starts: its last signal may overtake the activity's result.
      awaited.set(key, undefined);
      try {
        const report = await start();
        if (report) emitDenials(state, report);
        if (!report || hasEnded(report.state)) return report?.state ?? null;
        await condition(() => awaited.get(key) !== undefined || orElse());
        return awaited.get(key) ?? null;
      } finally {
        awaited.delete(key);
      }
    },
  };
  void CancellationScope.nonCancellable(() =>
    Promise.all([runBackgroundSteps(session), announceConfigs(session), watchHostOutage(state)]),
  );
  return session;
}

/** Ends the session for good: its processes, its sandbox and its journal. */
export async function endSession(session: Session, details: EventDetails = {}): Promise<void> {
  const { state, host } = session;
  withdrawDecision(state);
  await awaitAnnouncement(state);
  state.sandbox.isEnding = true;
  try {
    if (state.phase.launch && !state.phase.launch.closed) await endCurrentBoot(session);
    closeLaunch(state, { onPurpose: true });
    await host.destroySandbox(sandboxRefOf(state), state.fleet);
  } catch (error) {
    // Only a scan has a deadline here, and `gc` removes its sandbox later.
    ignoreDeadlineExceeded(error);
  }
  state.sandbox.boot = null;
  enterStopped(state);
  emit(state, "session:end", details);
  await session.flush();
}

/** Deletes the sandbox of a session that has more to do, but no more jobs to run. Any host can then do the rest. */
export async function releaseSandbox({ state, host }: Session): Promise<void> {
  await awaitAnnouncement(state);
  await host.destroySandbox(sandboxRefOf(state), state.fleet);
  state.sandbox.boot = null;
  state.host.queue = workflowInfo().taskQueue;
  state.host.outage = null;
}

/**
 * Returns the activities of whichever host the session has at the time of each call. Once the session has abandoned
 * that host, they never resolve, because its next history would not know what they started.
 */
export function currentHostActivities<T extends object>({ host }: Pick<SessionState, "host">, calls: CallTracker): T {
  function activity(name: PropertyKey): unknown {
    if (HOST_INDEPENDENT.includes(name)) return Reflect.get(proxyHostActivities(workflowInfo().taskQueue, calls), name);
    return host.outage?.verdict
      ? () => new Promise(() => {})
      : Reflect.get(proxyHostActivities(host.queue, calls), name);
  }
  return new Proxy({} as T, { get: (_, name) => activity(name) });
}

/**
 * Background task: shows what holds the session up. A run's sessions that wait for the same thing share one
 * notification.
 */
export function watchWaits(session: Session, runId?: string): Promise<unknown> {
  const { state } = session;
  const { sessionId, fleet, name } = state;
  // This call is untracked and runs on any host, because it must get through while the session's own calls do not.
  const { announceStuck } = proxyHostActivities<WaitActivities>(workflowInfo().taskQueue);
  return Promise.all([
    trackWaits(state, () => causeOfWait(session)),
    notifyOfLongWaits(
      state,
      () => limitsOf(state.plan).stuckMs,
      ({ cause, since, subject }) => {
        if (!state.sandbox.isEnding) emit(state, "session:stuck", { cause, since });
        const id = runId && subject ? `${runId} ${subject}` : `${sessionId} ${since}`;
        return announceStuck({ id, fleet, name, sessionId, runId, cause, since });
      },
    ),
  ]);
}

function causeOfWait({ state, calls }: Session): WaitCause | undefined {
  const [stall] = calls.stalled;
  if (stall) return describeStall(stall);
  // An open decision has already notified a person.
  if (state.beganInFormat1 || state.decisions.live) return undefined;
  if (state.note?.is === "awaiting-forge") return describeStall({ cause: state.note.cause, subject: "forge" });
  const { is: phase } = state.phase;
  if (phase !== "launching" && phase !== "running") return undefined;
  const { note } = state;
  if (WAITING_NOTES.includes(note?.is)) return { cause: explainState(state) ?? "", subject: note?.is };
  if (state.kind === "scan" || !keepsLosingBoots(state.crashes)) return undefined;
  return { cause: "Its sandbox keeps ending before its agent is ready. Holdfast keeps trying. See: holdfast doctor" };
}
