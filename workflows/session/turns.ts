// Follows the turns of a launch, and handles those that do not complete. A failed turn becomes a "setback": the session
// waits for the provider or asks a person, and then tells the agent to continue. The turn's messages stay pending until
// it is completed, interrupted or skipped.

import {
  type AgentLaunch,
  type AgentStatus,
  backoffMs,
  type JobReport,
  limitsOf,
  type PendingCheck,
  type PendingMessage,
  type SessionState,
  type Setback,
  type TurnFailure,
  type Usage,
  type WorkflowLimits,
} from "../contract/index.ts";
import { markMaybeEmpty } from "./conversation.ts";
import { predatesOutcomes } from "./format-1.ts";
import { dropContinue } from "./messages.ts";
import { emit } from "./state.ts";
import { settleReplies } from "./team.ts";
import { takeCarriedUsage } from "./usage.ts";

/** After this many consecutive failures, the delays grow even if the provider keeps naming a reset time. */
const MAX_TRUSTED_RESETS = 3;

export const TIMED_OUT: TurnFailure = {
  kind: "other",
  message: "It worked for longer than its turn_timeout, and was interrupted.",
  until: null,
};

export const isMidTurn = ({ activity, turnsStarted, turnsEnded, inTurn }: AgentStatus): boolean =>
  activity === "working" || (activity !== "idle" && (inTurn ?? turnsStarted > turnsEnded));

export const hasUnreadTurns = ({ watch, report, closed }: AgentLaunch): boolean =>
  !closed && watch !== undefined && watch.read.turns < report.status.turnsEnded;

/** Whether a failed turn waits for the provider or for a person. No queued message is typed meanwhile. */
export const isBlockedBySetback = ({ turns: { setback } }: SessionState): boolean =>
  setback?.is === "waiting" || setback?.is === "asking";

/** Updates the turn clocks of a launch whose report has just replaced `before`. */
export function watchTurns(launch: AgentLaunch, before: JobReport): void {
  if (predatesOutcomes(launch.report)) return;
  const now = Date.now();
  const [was, is] = [before.status, launch.report.status];
  launch.watch ??= { read: { turns: was.turnsEnded, offset: before.offset }, since: now, workedMs: 0 };
  const { watch } = launch;
  if (is.turnsStarted > was.turnsStarted && (!was.inTurn || is.turnsEnded > was.turnsEnded)) watch.beganAt = now;
  if (was.activity === is.activity && was.turnsEnded === is.turnsEnded && was.dialogs === is.dialogs) return;
  const hasWorkedMs = watch.workedMs + (was.activity === "working" ? now - watch.since : 0);
  watch.workedMs = was.turnsEnded === is.turnsEnded ? hasWorkedMs : 0;
  watch.since = now;
}

/** The error that the agent has reported since its last turn began. */
export function reportedFailureOf({ error, errorCause }: AgentStatus): TurnFailure | null {
  return error === null ? null : { kind: "other", until: null, ...errorCause, message: error };
}

/** What a failed turn leads to: a wait for the provider, or a question to a person. */
export function nextSetback(
  failure: TurnFailure,
  earlier: Setback | null,
  now: number,
  limits: WorkflowLimits,
): Setback {
  const { count = 0, waitedMs = 0 } = earlier ?? {};
  const streak = { failure, since: earlier && count > 0 ? earlier.since : now, count: count + 1, waitedMs };
  if (failure.kind !== "limit" && failure.kind !== "unavailable") return { ...streak, is: "asking" };

  const afterDelay = (nth: number): number =>
    now + backoffMs(nth - 1, limits.minProviderDelayMs, limits.maxProviderDelayMs);
  const reset = failure.until === null ? null : Date.parse(failure.until);
  // Trust a reset in the past once, since the worker may have been down. If it is named again, it is evidently wrong.
  const isReset = reset !== null && (reset > now || streak.count === 1);
  const earliest = streak.count > MAX_TRUSTED_RESETS ? afterDelay(streak.count - MAX_TRUSTED_RESETS) : 0;
  const until = isReset ? Math.max(reset, earliest) : afterDelay(streak.count);
  const totalMs = waitedMs + Math.max(0, until - now);
  if (totalMs > limits.maxProviderWaitMs) return { ...streak, is: "asking" };
  return { ...streak, is: "waiting", until, waitedMs: totalMs, resetAt: isReset ? reset : undefined };
}

export function recordSetback(state: SessionState, failure: TurnFailure): void {
  state.turns.setback = nextSetback(failure, state.turns.setback, Date.now(), limitsOf(state.plan));
}

/**
 * When the agent continues: just after a reset, to allow for the provider's clock and for an app that continues by
 * itself.
 */
export function wakeTime({ until, resetAt }: Setback & { is: "waiting" }, { plan }: SessionState): number {
  return until + (resetAt === undefined ? 0 : limitsOf(plan).afterResetMs);
}

export function advanceSetback({ turns }: SessionState, is: "due" | "retrying"): void {
  turns.setback &&= { ...turns.setback, is };
}

/**
 * A person has ended the wait or answered the decision. The turn is continued, and its earlier failures no longer
 * count.
 */
export function resetSetback({ turns }: SessionState): void {
  turns.setback &&= { ...turns.setback, is: "due", count: 0, waitedMs: 0, resetAt: undefined };
}

export function clearSetback({ turns }: SessionState): void {
  turns.setback = null;
}

export function failTurn(
  state: SessionState,
  turnMessages: PendingMessage[],
  failure: TurnFailure,
  details: { turn?: string; usage: Usage | null },
  isAside = false,
): void {
  const { kind, message: error, until } = failure;
  emit(state, "turn:failed", { kind, error, until, ...details, messages: turnMessages.map(({ id }) => id) });
  if (isAside) return;
  for (const message of turnMessages) {
    message.turn = null;
    message.isSaved ||= !failure.promptDropped;
    if (message.isFirst && !message.isSaved) markMaybeEmpty(state);
  }
  dropContinue(state);
  recordSetback(state, failure);
}

/**
 * Handles the end of the agent's job. Returns whether a turn was cut off, which the resumed agent must be told to
 * continue.
 */
export function cutOffTurn(state: SessionState, launch: AgentLaunch, wasMidTurn: boolean): boolean {
  const { turns } = state;
  const { status } = launch.report;
  const turnMessages = turns.pending.filter(({ turn }) => turn !== null);
  if (!launch.watch || (!wasMidTurn && turnMessages.length === 0)) return wasMidTurn;

  const failure = launch.interrupt?.by === "timeout" ? TIMED_OUT : reportedFailureOf(status);
  const usage = takeCarriedUsage(state, status.turnUsage);
  if (launch.interrupt?.by === "person") {
    emit(state, "turn:done", { outcome: "interrupted", usage, messages: abandonPending(state) });
  } else if (failure && !isBlockedBySetback(state)) {
    failTurn(state, turnMessages, failure, { usage });
  } else {
    turns.carried = usage;
    for (const message of turnMessages) {
      message.turn = null;
      message.isSaved ||= wasMidTurn;
    }
    return turns.setback === null || turns.setback.is === "retrying";
  }
  return false;
}

/** Ends a turn that is not running, but waits to be continued. Returns whether there was one. */
export function interruptWaitingTurn(state: SessionState): boolean {
  const { setback, pending } = state.turns;
  const isWaiting = setback
    ? setback.is !== "asking"
    : pending.length > 0 || state.messages.opening?.kind === "continue";
  if (isWaiting)
    emit(state, "turn:done", {
      outcome: "interrupted",
      usage: takeCarriedUsage(state),
      messages: abandonPending(state),
    });
  return isWaiting;
}

/**
 * Handles the pending messages when their conversation is left behind. Those that the provider cut off are typed again,
 * except a first prompt, which the new conversation gets anyway. The others end here.
 */
export function leaveConversation(state: SessionState): void {
  const { turns } = state;
  if (!turns.setback && turns.pending.length > 0) interruptWaitingTurn(state);
  turns.hasGivenUp = false;
  if (!turns.setback) return;
  turns.pending = turns.pending.filter(({ isPrompt }) => !isPrompt).map((message) => ({ ...message, isSaved: false }));
  if (turns.setback.is === "retrying") advanceSetback(state, "due");
  // The failed turn was typed in the terminal, so there is nothing to type again.
  if (turns.pending.length === 0 && !state.plan.hasPrompt) turns.setback = null;
}

/** Closes all pending messages as unanswered, unless a decision about them is open. Returns their ids. */
export function abandonPending(state: SessionState): string[] {
  const { turns } = state;
  if (turns.setback?.is === "asking") return [];
  const messages = turns.pending;
  closeMessages(state, messages, false);
  turns.setback = null;
  turns.hasGivenUp = true;
  dropContinue(state);
  return messages.map(({ id }) => id);
}

export function closeMessages(state: SessionState, messages: PendingMessage[], isAnswered: boolean): void {
  const { turns } = state;
  turns.pending = turns.pending.filter((message) => !messages.includes(message));
  if (!isAnswered)
    settleReplies(
      state,
      messages.map(({ id }) => id),
      "interrupted",
    );
  for (const { check, isPrompt } of messages) {
    if (check && isAnswered) turns.checks.push(check);
    else if (check) cancelCheck(state, check);
    if (isPrompt) turns.isPromptGivenUp = !isAnswered;
  }
}

export function cancelCheck(state: SessionState, check: PendingCheck): void {
  state.turns.checks = state.turns.checks.filter((each) => each !== check);
  emit(state, "check:done", { message: check.message, turns: check.turn, result: "cancelled" });
}
