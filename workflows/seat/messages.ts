import { CancellationScope, isCancellation, sleep } from "@temporalio/workflow";
import { DELIVERY, type Delivery } from "../contract/activities.ts";
import type { JobState } from "../contract/jobs.ts";
import { limitsOf } from "../contract/plan.ts";
import type { MessageRef } from "../contract/session.ts";
import { endBoot } from "../session/boot.ts";
import { noteContent, renewListings } from "../session/conversation.ts";
import { emit } from "../session/journal.ts";
import { absorbAgentReport, type Launch } from "../session/launch.ts";
import { markNoticesTold } from "../session/notices.ts";
import { isAgentUp } from "../session/phase.ts";
import { codeOf, reasonOf } from "../session/proxy.ts";
import { CRASH_LIMIT } from "../session/recovery.ts";
import type { Session } from "../session/session.ts";
import { newKey, type SessionState, sandboxOf } from "../session/state.ts";

const CONTINUE =
  "[Holdfast] You were restarted in the middle of your last turn. Check what is already done, and continue.";
const RETRY_MS = 300;

/** What is known of earlier tries to deliver something. */
interface DeliveryAttempts {
  /** The agent may have got it already. */
  repeat?: boolean;
  /** How often the agent died before it had confirmed it. */
  deaths?: number;
}

export interface QueuedMessage extends MessageRef, DeliveryAttempts {
  heartbeat?: boolean;
}

export interface Messages {
  /** What Holdfast itself has to say to the agent, ahead of the queue. */
  opening: ({ kind: "prompt" | "continue" } & DeliveryAttempts) | null;
  queue: QueuedMessage[];
  /** The delivery in flight. Its `message` is null for the opening. */
  delivery: { job: string; message: string | null; turnsBefore: number; notices: number } | null;
  nextBeat: number | null;
}

export function acceptMessage({ messages: { queue } }: SessionState, message: Partial<MessageRef> | undefined): void {
  const { id, now, command } = message ?? {};
  if (typeof id === "string" && !queue.some((queued) => queued.id === id)) queue.push({ id, now, command });
}

export function setOpening({ messages }: SessionState, kind: "prompt" | "continue" | null): void {
  messages.opening = kind && { kind };
}

/** What may be typed right now: never into a dialog, and into a running turn only where it is meant to steer it. */
export function nextMessage(state: SessionState): QueuedMessage | "opening" | undefined {
  const { launch } = state.phase;
  const { opening, queue } = state.messages;
  if (!launch?.ready || !isAgentUp(state)) return undefined;
  const { activity } = launch.report.status;
  if (activity === "needs-input") return undefined;
  const urgent = queue.find(({ now }) => now);
  if (activity === "working") return urgent;
  return opening ? "opening" : (urgent ?? queue[0]);
}

export async function deliver(session: Session, launch: Launch, next: QueuedMessage | "opening"): Promise<void> {
  const { state, host } = session;
  const { messages } = state;
  const { key: to, offset, status } = launch.report;
  const message = next === "opening" ? undefined : next;
  const opening: Delivery["text"] = messages.opening?.kind === "prompt" ? { prompt: true } : { literal: CONTINUE };
  const delivery: Delivery = {
    to,
    offset,
    text: message?.heartbeat ? { heartbeat: true } : message ? { message: message.id } : opening,
    notices: state.conversations.current && !message?.command ? state.notices.untold.map(({ text }) => text) : [],
    now: status.activity === "working",
    repeat: Boolean((message ?? messages.opening)?.repeat),
  };
  const job = newKey(state, "message");
  const turnsBefore = status.turnsStarted;
  messages.delivery = { job, message: message?.id ?? null, turnsBefore, notices: delivery.notices.length };
  if (!message?.command) noteContent(state);

  const end = await session
    .runJob(job, () => host.deliver(sandboxOf(state), job, delivery))
    .finally(noteWhenOverdue(state))
    .catch((error) => {
      if (!codeOf(error)) throw error;
      state.note = { is: "remark", text: `A message could not be delivered: ${reasonOf(error)}` };
      return codeOf(error) === "not-found"
        ? null
        : ({ is: "exited", code: DELIVERY.notTyped, timedOut: false } as const);
    });
  if (end === null) return dequeue(messages);
  // Half a message may stand in the input box, and only a new boot is sure to be rid of it.
  if (end.is !== "exited") await endBoot(session);
  if (!(await settleDelivery(session, end)) && nextMessage(state)) await sleep(RETRY_MS);
}

/** Gives the function that calls it off. */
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

/** Draws the consequence of how the delivery in flight ended, and says whether its message arrived. */
export async function settleDelivery({ state, host }: Session, known?: JobState): Promise<boolean> {
  const { messages, sessionId } = state;
  const { delivery } = messages;
  const { launch } = state.phase;
  if (!delivery || !launch) return false;
  const end = known ?? (await host.reportJob(sessionId, delivery.job)).state;
  // The agent's own report of the new turn may still be on its way, and the next message must wait for that turn.
  absorbAgentReport(state, await host.reportJob(sessionId, launch.report.key));
  const { turnsStarted, turnsEnded, activity } = launch.report.status;
  const message = inFlight(messages);

  const turnStarted = turnsStarted > delivery.turnsBefore;
  const verdict = judgeDelivery(end, { turnStarted, deaths: message?.deaths ?? 0 });
  if (verdict !== "delivered") {
    if (verdict === "in-doubt" && message) {
      message.repeat = true;
      if (end.is === "exited") message.deaths = (message.deaths ?? 0) + 1;
    }
    messages.delivery = null;
    return false;
  }

  const finished = turnStarted ? turnsEnded : null;
  const turn = activity === "working" || activity === "needs-input" ? turnsEnded + 1 : finished;
  const isHeartbeat = messages.queue.some(({ id, heartbeat }) => heartbeat && id === delivery.message);
  if (delivery.message !== null && !isHeartbeat)
    await host.markDelivered(sessionId, delivery.message, { job: launch.report.key, turn });
  const kind = delivery.message === null ? messages.opening?.kind : isHeartbeat ? "heartbeat" : "message";
  emit(state, "message:delivered", {
    kind,
    message: delivery.message,
    possibleRepeat: Boolean(message?.repeat),
    confirmed: turnStarted,
  });
  markNoticesTold(state, delivery.notices);
  renewListings(state);
  dequeue(messages);
  return true;
}

export function judgeDelivery(
  end: JobState,
  { turnStarted, deaths }: { turnStarted: boolean; deaths: number },
): "delivered" | "not-delivered" | "in-doubt" {
  if (end.is === "refused" || (end.is === "exited" && end.code === DELIVERY.notTyped)) return "not-delivered";
  if (turnStarted || (end.is === "exited" && end.code === DELIVERY.done)) return "delivered";
  // An agent can die twice by chance. One that dies on a message all through a crash loop is killed by that message.
  return end.is === "exited" && deaths + 1 >= CRASH_LIMIT ? "delivered" : "in-doubt";
}

/** The host is lost, so nobody can tell whether the message in flight arrived. */
export function doubtDelivery({ messages }: SessionState): void {
  const message = inFlight(messages);
  if (message) message.repeat = true;
  messages.delivery = null;
}

function inFlight({ delivery, opening, queue }: Messages): DeliveryAttempts | null | undefined {
  return delivery?.message === null ? opening : queue.find(({ id }) => id === delivery?.message);
}

function dequeue(messages: Messages): void {
  const id = messages.delivery?.message;
  if (id === null) messages.opening = null;
  messages.queue = messages.queue.filter((queued) => queued.id !== id);
  messages.delivery = null;
}
