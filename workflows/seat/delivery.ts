// Types one message at a time into the agent's terminal, and finds out whether it arrived.

import { CancellationScope, isCancellation, sleep } from "@temporalio/workflow";
import {
  type AgentLaunch,
  type AgentStatus,
  DELIVERY_EXIT_CODES,
  type Delivery,
  type DeliveryInFlight,
  describeFailureKind,
  displayIdOf,
  type JobState,
  limitsOf,
  type MessageState,
  OWN_ID_PREFIX,
  type QueuedMessage,
  type SessionState,
} from "../contract/index.ts";
import { errorCodeOf, rethrowIfUnexpected, rootMessageOf } from "../runtime/activities.ts";
import { endCurrentBoot } from "../session/boot.ts";
import { markHasContent, resetListingAttempts } from "../session/conversation.ts";
import { applyAgentReport } from "../session/launch.ts";
import { markNoticesDelivered, messageInFlight, setOpening } from "../session/messages.ts";
import { isAgentUp } from "../session/phase.ts";
import { MAX_CRASHES } from "../session/recovery.ts";
import { emit, newKey, type Session, sandboxRefWithRecord } from "../session/state.ts";
import { isHeldByBudget, oweReply } from "../session/team.ts";
import { interruptWaitingTurn, isBlockedBySetback } from "../session/turns.ts";
import { trackOutcome } from "./outcomes.ts";
import { dropMessage, messageKindOf, senderOf } from "./queue.ts";

const DELIVERY_RETRY_MS = 300;

/** What may be typed right now: never into a dialog, and into a running turn only if it is meant to steer it. */
export function nextDelivery(state: SessionState): QueuedMessage | "opening" | undefined {
  const { launch } = state.phase;
  const { opening, queue } = state.messages;
  if (!launch?.ready || !isAgentUp(state)) return undefined;
  const { activity } = launch.report.status;
  if (activity === "needs-input") return undefined;
  // An app's own command, such as /compact or /model, may fix the failure, so it is let through.
  if (isBlockedBySetback(state)) return queue.find(({ now, command }) => now && command);
  const urgent = queue.find(({ now }) => now);
  if (activity === "working") return urgent;
  if (isHeldByBudget(state)) return undefined;
  return opening || state.turns.setback?.is === "due" ? "opening" : (urgent ?? queue[0]);
}

function openingText({ messages, turns: { setback, pending } }: SessionState): Delivery["text"] {
  if (messages.opening?.kind === "prompt") return { prompt: true };
  const again = pending.filter(({ isSaved }) => !isSaved).map(({ id }) => id);
  if (again.length > 0) return { again };
  const cause =
    setback?.is === "due"
      ? `Your last turn was cut off: ${describeFailureKind(setback.failure)}.`
      : "You were restarted in the middle of your last turn.";
  return { literal: `[Holdfast] ${cause} Check what is already done, and continue.` };
}

export async function deliverMessage(
  session: Session,
  launch: AgentLaunch,
  next: QueuedMessage | "opening",
): Promise<void> {
  const { state, host } = session;
  const { messages, conversations } = state;
  const { key: to, offset, status } = launch.report;
  const message = next === "opening" ? undefined : next;
  if (!message && !messages.opening) setOpening(state, "continue");
  const job = newKey(state, "message");
  const promptId =
    !message && messages.opening?.kind === "prompt" ? `${OWN_ID_PREFIX}prompt-${state.counter}` : undefined;
  const delivery: Delivery = {
    to,
    offset,
    text: message?.heartbeat ? { heartbeat: true } : message ? { message: message.id } : openingText(state),
    keepAs: message?.heartbeat ? displayIdOf(message) : promptId,
    notices: conversations.current && !message?.command ? state.notices.untold.map(({ text }) => text) : [],
    followsGivenUp: state.turns.hasGivenUp && !message?.command,
    now: status.activity === "working",
    repeat: Boolean((message ?? messages.opening)?.repeat),
  };
  messages.delivery = {
    job,
    message: message?.id ?? null,
    turnsBefore: status.turnsStarted,
    // A message that steers a turn belongs to whichever runs when it arrives.
    endedBefore: delivery.now ? undefined : status.turnsEnded,
    dialogsBefore: status.dialogs,
    promptId,
    isFirst: conversations.current?.content !== "some",
    notices: delivery.notices.length,
  };
  if (!message?.command) markHasContent(state);

  let notFoundError: string | undefined;
  const end = await session
    .runJob(job, () => host.deliver(sandboxRefWithRecord(state), job, delivery))
    .finally(noteWhenOverdue(state))
    .catch((error) => {
      rethrowIfUnexpected(error);
      state.note = { is: "undelivered", cause: rootMessageOf(error) };
      if (errorCodeOf(error) === "not-found") notFoundError = rootMessageOf(error);
      return notFoundError ? null : ({ is: "exited", code: DELIVERY_EXIT_CODES.notTyped, timedOut: false } as const);
    });
  if (notFoundError && launch.watch) {
    if (message) dropMessage(state, message, notFoundError);
    else interruptWaitingTurn(state);
  }
  if (end === null) return dequeue(messages);
  // Half a message may be left in the input box, and only a new boot is sure to clear it.
  if (end.is !== "exited") await endCurrentBoot(session);
  if (!(await settleDelivery(session, end)) && nextDelivery(state)) await sleep(DELIVERY_RETRY_MS);
}

/** Finishes a delivery that an earlier history began. */
export async function resumeDelivery(session: Session, { job }: DeliveryInFlight): Promise<void> {
  const { state, host } = session;
  const end = await session.runJob(job, () => host.watchJob(state.sessionId, job)).finally(noteWhenOverdue(state));
  if (end?.is === "lost") await endCurrentBoot(session);
  await settleDelivery(session, end ?? undefined);
}

/** Shows a note if the delivery takes too long. Returns a function that cancels the timer and clears the note. */
function noteWhenOverdue(state: SessionState): () => void {
  const scope = new CancellationScope();
  void scope
    .run(() => sleep(limitsOf(state.plan).deliveryOverdueMs))
    .then(() => {
      state.note = { is: "awaiting-delivery" };
    })
    .catch((error) => {
      if (!isCancellation(error)) throw error;
    });
  return () => {
    scope.cancel();
    if (state.note?.is === "awaiting-delivery") state.note = null;
  };
}

/** Updates the state from how the delivery in flight ended, and returns whether its message arrived. */
export async function settleDelivery({ state, host }: Session, known?: JobState): Promise<boolean> {
  const { messages, sessionId } = state;
  const { delivery } = messages;
  const { launch } = state.phase;
  if (!delivery || !launch) return false;
  const end = known ?? (await host.reportJob(sessionId, delivery.job)).state;
  // The agent's own report of the new turn may still be on its way, and the next message must wait for that turn.
  applyAgentReport(state, await host.reportJob(sessionId, launch.report.key));
  const { status } = launch.report;
  const attempts = messageInFlight(messages);

  const turnStarted = status.turnsStarted > delivery.turnsBefore;
  const isOnTrial = state.decisions.onTrial !== undefined;
  const result = classifyDelivery(end, { turnStarted, deaths: isOnTrial ? 0 : (attempts?.deaths ?? 0) });
  if (result !== "delivered") {
    if (result === "in-doubt" && attempts) {
      attempts.repeat = true;
      // Deaths during a trial do not count, or launches that nobody asked for would use up one message after another.
      if (end.is === "exited" && !isOnTrial) attempts.deaths = (attempts.deaths ?? 0) + 1;
    }
    messages.delivery = null;
    return false;
  }

  const message = messages.queue.find(({ id }) => id === delivery.message);
  const id = message ? displayIdOf(message) : delivery.promptId;
  const turn = launch.watch ? turnOf(delivery, status, message) : null;
  if (delivery.message !== null && !message?.heartbeat) {
    await host.markDelivered(sessionId, delivery.message, { id, job: launch.report.key, turn });
  }
  emit(state, "message:delivered", {
    kind: message ? messageKindOf(message) : (messages.opening?.kind ?? "continue"),
    message: id ?? null,
    from: message && senderOf(message),
    request: message?.from?.kind === "request" ? message.from : undefined,
    possibleRepeat: Boolean(attempts?.repeat),
    confirmed: turnStarted,
    awaitsTurn: turn !== null,
    follows: message && messageKindOf(message) === "check" ? message.check?.message : undefined,
  });
  if (!message?.command) state.turns.hasGivenUp = false;
  if (message) oweReply(state, message);
  trackOutcome(state, id, {
    turn,
    check: message?.check,
    isFirst: delivery.isFirst,
    isPrompt: id === delivery.promptId,
    steers: delivery.endedBefore === undefined,
  });
  if (launch.watch && (state.note?.is === "undelivered" || state.note?.is === "awaiting-delivery")) state.note = null;
  markNoticesDelivered(state, delivery.notices);
  resetListingAttempts(state);
  dequeue(messages);
  return true;
}

/** The number of the turn whose end is the outcome of the delivered message. Null if the message began no turn. */
function turnOf(
  { turnsBefore, endedBefore, dialogsBefore }: DeliveryInFlight,
  status: AgentStatus,
  message?: QueuedMessage,
): number | null {
  const { turnsStarted, turnsEnded, activity } = status;
  const isBusy = activity === "working" || activity === "needs-input";
  if (endedBefore === undefined) return message?.command ? null : turnsEnded + (isBusy ? 1 : 0) || null;
  // A dialog can come first, as while OpenCode loads a conversation's page. A command's menu is no sign of a turn.
  const hasOpenedDialog = (status.dialogs ?? 0) > (dialogsBefore ?? 0) && !message?.command;
  const hasBegun = turnsStarted > turnsBefore || turnsEnded > endedBefore || hasOpenedDialog;
  return hasBegun ? endedBefore + 1 : null;
}

export function classifyDelivery(
  end: JobState,
  { turnStarted, deaths }: { turnStarted: boolean; deaths: number },
): "delivered" | "not-delivered" | "in-doubt" {
  if (end.is === "refused" || (end.is === "exited" && end.code === DELIVERY_EXIT_CODES.notTyped))
    return "not-delivered";
  if (turnStarted || (end.is === "exited" && end.code === DELIVERY_EXIT_CODES.done)) return "delivered";
  // An agent can die twice by chance. If it dies on one message all through a crash loop, that message is killing it,
  // and counts as delivered.
  return end.is === "exited" && deaths + 1 >= MAX_CRASHES ? "delivered" : "in-doubt";
}

function dequeue(messages: MessageState): void {
  const id = messages.delivery?.message;
  if (id === null) messages.opening = null;
  messages.queue = messages.queue.filter((queued) => queued.id !== id);
  messages.delivery = null;
}
