// One launch of the agent: plan it, start it, apply its reports, wait until it is ready, and close it.

import { condition } from "@temporalio/workflow";
import {
  type AgentEnding,
  type AgentLaunch,
  explainDenial,
  isNewer,
  isSameToken,
  type JobReport,
  limitsOf,
  NO_STATUS,
  type ResumeToken,
  type SessionState,
} from "../contract/index.ts";
import {
  beginConversation,
  captureToken,
  markResumed,
  resetListingAttempts,
  trackConversation,
  undoBeginConversation,
} from "./conversation.ts";
import { upgradeStatus } from "./format-1.ts";
import { recordSkippedServers, setOpening } from "./messages.ts";
import { enterLaunching, enterRunning, isAgentUp } from "./phase.ts";
import { countEnding, countReady, countRestart } from "./recovery.ts";
import { requestSnapshot } from "./snapshots.ts";
import { emit, newKey, type Session, sandboxRefWithRecord } from "./state.ts";
import { cutOffTurn, isMidTurn, leaveConversation, watchTurns } from "./turns.ts";
import { totalUsageOf } from "./usage.ts";

const ASSUME_READY_MS = 1000;
/** Some apps name their conversation only at the first prompt, so a resume cannot wait for the name forever. */
const CONVERSATION_ID_TIMEOUT_MS = 3000;

/** Records a launch in a new conversation. The token is stored before the job can exist, so no crash loses it. */
export function planStart(state: SessionState, freshToken: ResumeToken | null): void {
  if (state.kind === "seat") leaveConversation(state);
  const wantsPrompt = state.conversations.nextLaunch === "fresh" || !state.turns.isPromptGivenUp;
  beginConversation(state, planLaunch(state, { resume: false, token: freshToken }), { fork: false });
  if (freshToken) captureToken(state, freshToken, "assigned");
  setOpening(state, state.plan.hasPrompt && wantsPrompt ? "prompt" : null);
}

/** A fork's own token comes from the app. Until the fork has had a turn, it can be forked again with nothing lost. */
export function planFork(state: SessionState, parentToken: ResumeToken): void {
  beginConversation(state, planLaunch(state, { resume: false, token: parentToken, fork: true }), { fork: true });
}

export function planResume(state: SessionState): void {
  planLaunch(state, { resume: true, token: state.conversations.current?.token ?? null });
}

function planLaunch(state: SessionState, options: Pick<AgentLaunch, "resume" | "token" | "fork">): string {
  const key = newKey(state, "agent");
  enterLaunching(state, {
    ...options,
    report: { key, state: { is: "absent" }, offset: 0, status: NO_STATUS },
    ready: false,
    readyOverdue: false,
    resumedWrongConversation: false,
    closed: false,
  });
  resetListingAttempts(state);
  countRestart(state.crashes);
  return key;
}

/** Starts or adopts the job of the planned launch. */
export async function startAgent({ state, host }: Session, launch: AgentLaunch): Promise<void> {
  const { report, resume, token, fork } = launch;
  const wentWithout = state.notices.leftOut.map(({ server }) => server);
  const { leftOut, ...started } = await host.launch(sandboxRefWithRecord(state), report.key, {
    resume,
    token,
    fork,
    wentWithout,
  });
  applyAgentReport(state, started);
  recordSkippedServers(state, leftOut, { resume });
  enterRunning(state, launch);
}

/** Applies a report of the agent's job. From another job's report, only the refused connections are used. */
export function applyAgentReport(state: SessionState, report: JobReport): void {
  emitDenials(state, report);
  const { launch } = state.phase;
  if (launch?.report.key !== report.key || launch.closed || !isNewer(report, launch.report)) return;
  const before = launch.report;
  const status = upgradeStatus(report.status);
  launch.report = { ...report, status, denials: undefined };
  watchTurns(launch, before);

  if (launch.resume && status.firstToken !== null && !isSameToken(status.firstToken, launch.token)) {
    launch.resumedWrongConversation = true;
  }
  if (!state.conversations.current || launch.resumedWrongConversation) return;
  trackConversation(state, launch, before.status);
  if (status.turnsEnded > before.status.turnsEnded) {
    resetListingAttempts(state);
    requestSnapshot(state);
  }
}

/** Waits until the agent is ready, and has resumed the right conversation, or is gone. */
export async function awaitReady(state: SessionState, launch: AgentLaunch): Promise<void> {
  const { reportsReady, reportsConversation } = state.conversations.pinned.agent;
  const { readyOverdueMs } = limitsOf(state.plan);
  if (launch.ready) return;
  const isGone = (): boolean => !isAgentUp(state);
  const hasReportedReady = (): boolean =>
    launch.report.status.ready || (state.kind === "scan" && hasStartedWork(launch));

  if (state.kind === "scan" && launch.resume) await condition(() => isGone() || hasReportedReady(), ASSUME_READY_MS);
  if (state.kind === "seat" && !reportsReady) await condition(isGone, ASSUME_READY_MS);
  if (
    state.kind === "seat" &&
    reportsReady &&
    !(await condition(() => isGone() || hasReportedReady(), readyOverdueMs))
  ) {
    launch.readyOverdue = true;
    state.note = { is: "awaiting-ready" };
    await condition(() => isGone() || hasReportedReady());
    state.note = null;
  }
  // The note may be from an earlier history.
  if (state.note?.is === "awaiting-ready" && !state.beganInFormat1) state.note = null;
  const isNamed = (): boolean => isGone() || launch.report.status.firstToken !== null;
  if (launch.resume && reportsConversation && !isNamed()) await condition(isNamed, CONVERSATION_ID_TIMEOUT_MS);
  if (launch.resumedWrongConversation || (isGone() && !hasReportedReady())) return;

  launch.ready = true;
  countReady(state.crashes);
  if (state.kind === "seat") state.crashes.lostBoots = 0;
  stopStopwatch(state);
  if (launch.resume) markResumed(state);
}

/** A headless agent takes no message, so it need not report that it is ready. Any sign of work counts. */
function hasStartedWork({ report: { state: end, status } }: AgentLaunch): boolean {
  return status.firstToken !== null || (end.is === "exited" && (end.code === 0 || end.timedOut));
}

/** Counts the end of the agent's job and emits `agent:exit`, once. */
export function closeLaunch(state: SessionState, { onPurpose }: { onPurpose: boolean }): void {
  const { launch } = state.phase;
  if (!launch || launch.closed) return;
  state.turns.spent = totalUsageOf(state);
  launch.closed = true;
  const { state: end, status } = launch.report;
  const { resumedWrongConversation } = launch;
  const ending: AgentEnding =
    end.is === "exited" ? { by: "itself", code: end.code, timedOut: end.timedOut } : { by: "loss" };

  if (end.is === "refused") {
    if (!launch.resume) undoBeginConversation(state);
    return;
  }
  const how = ending.by === "itself" ? "exited" : onPurpose || resumedWrongConversation ? "stopped" : "lost";
  emit(state, "agent:exit", { how, code: ending.by === "itself" ? ending.code : null });
  const mustContinue =
    state.kind === "seat" && !resumedWrongConversation && cutOffTurn(state, launch, isMidTurn(status));
  if (mustContinue && !state.messages.opening) setOpening(state, "continue");
  if (onPurpose) return;

  if (resumedWrongConversation) state.conversations.lastLaunch = null;
  countEnding(state.crashes, launch, ending);
}

/**
 * Emits an event for each new connection that the proxy refused. Any job's report may contain them, also repeatedly.
 */
export function emitDenials(state: SessionState, { denials = [] }: JobReport): void {
  for (const { at, ...denial } of denials) {
    if (at <= state.journal.lastDenial) continue;
    state.journal.lastDenial = at;
    emit(state, "network:denied", { ...denial, message: explainDenial(denial) });
  }
}

export function startStopwatch(state: SessionState): void {
  state.timings.stopwatch = { lapAt: Date.now(), laps: [] };
}

/** Adds the time since the last lap to this phase of the launch. */
export function recordLap({ timings: { stopwatch } }: SessionState, phase: string): void {
  if (!stopwatch) return;
  const ms = Math.max(0, Date.now() - stopwatch.lapAt);
  stopwatch.lapAt = Date.now();
  const earlier = stopwatch.laps.find((timing) => timing.phase === phase);
  if (earlier) earlier.ms += ms;
  else stopwatch.laps.push({ phase, ms });
}

/** Emits `agent:ready`, with how long each phase of the launch took. */
function stopStopwatch(state: SessionState): void {
  recordLap(state, "ready");
  const laps = state.timings.stopwatch?.laps ?? [];
  state.timings.last = laps;
  state.timings.stopwatch = null;
  emit(state, "agent:ready", { ms: laps.reduce((sum, { ms }) => sum + ms, 0), timings: laps });
}
