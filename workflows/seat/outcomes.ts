// Gives each turn of a seat its outcome, and each message the outcome of its turn. Only a completed turn answers a
// message. session/turns.ts handles the turns that fail or are cut off.

import { condition } from "@temporalio/workflow";
import {
  type AgentLaunch,
  limitsOf,
  type PendingMessage,
  type SessionState,
  type TurnEnd,
  type TurnFailure,
  turnId,
} from "../contract/index.ts";
import { rethrowIfUnexpected, rootMessageOf } from "../runtime/activities.ts";
import { exportSeatBranch } from "../session/boot.ts";
import { dropContinue } from "../session/messages.ts";
import { isAgentUp } from "../session/phase.ts";
import { emit, type Session, sandboxRefOf } from "../session/state.ts";
import { settleReplies } from "../session/team.ts";
import {
  abandonPending,
  advanceSetback,
  cancelCheck,
  closeMessages,
  failTurn,
  hasUnreadTurns,
  interruptWaitingTurn,
  TIMED_OUT,
  wakeTime,
} from "../session/turns.ts";
import { takeCarriedUsage } from "../session/usage.ts";

/** How long after a turn that was steered the app may take to begin the next by itself. */
const NEXT_TURN_MS = 2000;

const NEVER_BEGUN: TurnFailure = {
  kind: "other",
  message: "It showed a dialog when it was given the message, and began no turn.",
  until: null,
  promptDropped: true,
};

type JobTurnEnd = TurnEnd & { job: string };

/** Reads and applies the outcomes of the turns that have ended. Their replies go to the store. */
export async function readTurnOutcomes(session: Session, launch: AgentLaunch): Promise<void> {
  const { state, host } = session;
  const { watch, report } = launch;
  if (!watch || !hasUnreadTurns(launch)) return;
  if (isAgentUp(state) && state.turns.pending.some(({ steers }) => steers)) {
    await condition(() => hasBegunAfter(launch, report.status.turnsEnded), NEXT_TURN_MS);
  }
  const upTo = { turns: report.status.turnsEnded, offset: report.offset };
  // Export before the outcome, so that whoever has waited for the turn finds its commits.
  await exportSeatBranch(session);
  const { ends, read } = await host.readTurns(state.sessionId, report.key, watch.read, upTo).catch((error) => {
    rethrowIfUnexpected(error);
    const failure: TurnFailure = {
      kind: "other",
      message: `Its outcome could not be read. ${rootMessageOf(error)}`,
      until: null,
    };
    return { ends: [{ number: upTo.turns, usage: null, outcome: "failed", failure } as const], read: upTo };
  });
  watch.read = read;
  for (const end of ends) endTurn(state, launch, { ...end, job: report.key });
}

/** Records that something has reached the agent: the message with this id or, with no id, the request to continue. */
export function trackOutcome(state: SessionState, id: string | undefined, message: Omit<PendingMessage, "id">): void {
  const { turns } = state;
  const { turn, check, isPrompt, isFirst } = message;
  if (turn === null) {
    // No turn will follow, so end whatever was waiting for one.
    if (check) cancelCheck(state, check);
    if (id !== undefined) settleReplies(state, [id], "no-turn");
    if (id === undefined && (turns.setback || turns.pending.length > 0)) interruptWaitingTurn(state);
  } else if (id === undefined) {
    for (const each of turns.pending) each.isFirst = isFirst;
    trackContinuation(state, turn);
  } else {
    // A new conversation's first prompt is the next try of a turn that failed in the old one.
    if (isPrompt && turns.pending.length === 0) advanceSetback(state, "retrying");
    turns.pending.push({ id, ...message });
  }
}

function trackContinuation(state: SessionState, turn: number): void {
  for (const message of state.turns.pending) message.turn = turn;
  dropContinue(state);
  advanceSetback(state, "retrying");
}

const hasBegunAfter = ({ report: { status } }: AgentLaunch, turn: number): boolean =>
  status.turnsEnded > turn || (status.turnsEnded === turn && status.inTurn === true);

function endTurn(state: SessionState, launch: AgentLaunch, end: JobTurnEnd): void {
  const { turns } = state;
  const cause = launch.interrupt?.turn === end.number ? launch.interrupt.by : undefined;
  if (cause) launch.interrupt = undefined;
  // The hooks of 0.1.0 report a failed turn exactly like a completed one.
  if (state.sandbox.boot?.hasOldHooks && !cause && turns.pending.length === 0) return;
  if (isOwnContinuation(state, launch, end)) trackContinuation(state, end.number);
  for (const message of turns.pending.filter(({ steers, turn }) => steers && turn === end.number)) {
    // An app that gets a message too late for the running turn starts the next turn with it.
    if (!cause && end.outcome === "completed" && hasBegunAfter(launch, end.number)) message.turn = end.number + 1;
    message.steers = false;
  }
  const turnMessages = turns.pending.filter(({ turn }) => turn !== null && turn <= end.number);
  // An aside is a turn that does not settle the failed one, such as one that a person typed while the failed turn
  // waits.
  const isAside = turns.setback !== null && turns.setback.is !== "retrying" && turnMessages.length === 0;
  const details = { turn: turnId(end.job, end.number), usage: takeCarriedUsage(state, end.usage) };

  if (cause === "person") {
    emit(state, "turn:done", { outcome: "interrupted", ...details, messages: abandonPending(state) });
  } else if (cause === "timeout") {
    const promptDropped = end.outcome === "interrupted" && end.promptDropped;
    failTurn(state, turnMessages, { ...TIMED_OUT, promptDropped }, details, isAside);
  } else if (end.outcome === "failed") {
    failTurn(state, turnMessages, end.failure, details, isAside);
  } else {
    const messages = turnMessages.map(({ id }) => id);
    emit(state, "turn:done", { outcome: end.outcome, ...details, messages });
    if (end.outcome === "completed") settleReplies(state, messages, "answered", details.turn);
    closeMessages(state, turnMessages, end.outcome === "completed");
    if (turns.setback?.is === "retrying") turns.setback = null;
    // The provider evidently takes requests again.
    if (turns.setback?.is === "waiting" && end.outcome === "completed") advanceSetback(state, "due");
  }
}

/**
 * Some apps continue by themselves when a limit resets, and are then not told to. A turn that begins at any other time
 * is a person's, or has another cause, and answers no message.
 */
function isOwnContinuation(
  { turns: { setback, pending } }: SessionState,
  { watch }: AgentLaunch,
  end: TurnEnd,
): boolean {
  const resetAt = setback?.is === "waiting" || setback?.is === "due" ? setback.resetAt : undefined;
  const isAfterReset = resetAt !== undefined && (watch?.beganAt ?? 0) >= resetAt;
  return (
    isAfterReset && pending.every(({ turn, isSaved }) => turn === null && isSaved) && end.outcome !== "interrupted"
  );
}

export function skipTurn(state: SessionState): void {
  state.turns.setback = null;
  settleReplies(
    state,
    state.turns.pending.map(({ id }) => id),
    "skipped",
  );
  emit(state, "turn:skipped", { messages: abandonPending(state) });
}

/** Fails the turn of an agent that ignored the interrupt at its `turn_timeout`, and cannot be restarted. */
export function timeOutTurn(state: SessionState): void {
  failTurn(state, state.turns.pending, TIMED_OUT, { usage: null }, state.turns.setback?.is === "asking");
}

/**
 * Whether the app answered a message with a dialog, which has closed again, and has yet to begin the message's turn.
 */
export function isTurnOverdue({ turns }: SessionState, { report: { status } }: AgentLaunch): boolean {
  const isIdle = status.activity === "idle" && !status.inTurn && turns.setback?.is !== "asking";
  return isIdle && turns.pending.some(({ turn }) => turn !== null && turn > status.turnsEnded);
}

/** The turn may only be late. If it never begins, the dialog has swallowed the message, and a person is asked. */
export async function awaitOverdueTurn(state: SessionState, launch: AgentLaunch): Promise<void> {
  const isOver = (): boolean => !isAgentUp(state) || !isTurnOverdue(state, launch);
  if (await condition(isOver, limitsOf(state.plan).turnStartMs)) return;
  failTurn(
    state,
    state.turns.pending.filter(({ turn }) => turn !== null),
    NEVER_BEGUN,
    { usage: null },
  );
}

/** Background task: ends each wait for the provider when its time has come. */
export async function endProviderWaits({ state, host }: Session): Promise<never> {
  const { turns } = state;
  for (;;) {
    await condition(() => turns.setback?.is === "waiting");
    const { setback } = turns;
    if (setback?.is !== "waiting") continue;
    const hasChanged = (): boolean => turns.setback !== setback;
    if (await condition(hasChanged, Math.max(1, wakeTime(setback, state) - Date.now()))) continue;
    // Stagger the seats: those that share an account reach the same reset, and would use up the new allowance together.
    const gapMs = await host.reserveLaunch(sandboxRefOf(state)).catch((error) => {
      rethrowIfUnexpected(error);
      return 0;
    });
    if (!(await condition(hasChanged, Math.max(1, gapMs)))) advanceSetback(state, "due");
  }
}
