import { CancellationScope, defineSignal, isCancellation, setHandler, sleep } from "@temporalio/workflow";
import { DELIVERY, type Delivery } from "../contract/activities.ts";
import type { JobState } from "../contract/jobs.ts";
import { type MessageRef, SIGNALS } from "../contract/session.ts";
import { endBoot } from "../session/boot.ts";
import { absorbAgentReport, LISTINGS } from "../session/conversation.ts";
import { codeOf, reasonOf } from "../session/proxy.ts";
import { CRASH_LIMIT } from "../session/recovery.ts";
import type { Session } from "../session/session.ts";
import { emit, isAgentUp, newKey, type QueuedMessage, type SessionState, sandboxOf } from "../session/state.ts";

const CONTINUE =
  "[Holdfast] You were restarted in the middle of your last turn. Check what is already done, and continue.";
const RETRY_MS = 300;
const OVERDUE_MS = 15_000;
const OVERDUE = "It has not taken its last message, so the others wait. Attach to see why.";

export function acceptMessages(state: SessionState): void {
  setHandler(defineSignal<[Partial<MessageRef>?]>(SIGNALS.message), (message) => {
    const { id, now, command } = message ?? {};
    if (typeof id === "string" && !state.queue.some((queued) => queued.id === id))
      state.queue.push({ id, now, command });
  });
}

/** What may be typed right now: never into a dialog, and into a running turn only where it is meant to steer it. */
export function nextMessage(state: SessionState): QueuedMessage | "opening" | undefined {
  if (!state.launch?.ready || !isAgentUp(state)) return undefined;
  const { activity } = state.launch.report.status;
  if (activity === "needs-input") return undefined;
  const urgent = state.queue.find(({ now }) => now);
  if (activity === "working") return urgent;
  return state.opening ? "opening" : (urgent ?? state.queue[0]);
}

export async function deliver(session: Session, next: QueuedMessage | "opening"): Promise<void> {
  const { state, host } = session;
  if (!state.launch) return;
  const { key: to, offset, status } = state.launch.report;
  const message = next === "opening" ? undefined : next;
  const opening: Delivery["text"] = state.opening?.kind === "prompt" ? { prompt: true } : { literal: CONTINUE };
  const delivery: Delivery = {
    to,
    offset,
    text: message?.heartbeat ? { heartbeat: true } : message ? { message: message.id } : opening,
    notices: state.conversation && !message?.command ? state.notices.slice() : [],
    now: status.activity === "working",
    repeat: Boolean((message ?? state.opening)?.repeat),
  };
  const job = newKey(state, "message");
  const turnsBefore = status.turnsStarted;
  state.delivery = { job, message: message?.id ?? null, turnsBefore, notices: delivery.notices.length };
  if (state.conversation && !message?.command) state.conversation.content = "some";

  const end = await session
    .runJob(job, () => host.deliver(sandboxOf(state), job, delivery))
    .finally(noteWhenOverdue(state))
    .catch((error) => {
      if (!codeOf(error)) throw error;
      state.note = `A message could not be delivered: ${reasonOf(error)}`;
      return codeOf(error) === "not-found"
        ? null
        : ({ is: "exited", code: DELIVERY.notTyped, timedOut: false } as const);
    });
  if (end === null) return dequeue(state);
  // Half a message may stand in the input box, and only a new boot is sure to be rid of it.
  if (end.is !== "exited") await endBoot(session);
  if (!(await settleDelivery(session, end)) && nextMessage(state)) await sleep(RETRY_MS);
}

/** Gives the function that calls it off. */
function noteWhenOverdue(state: SessionState): () => void {
  const scope = new CancellationScope();
  void scope
    .run(() => sleep(OVERDUE_MS))
    .then(() => Object.assign(state, { note: OVERDUE }))
    .catch((error) => {
      if (!isCancellation(error)) throw error;
    });
  return () => {
    scope.cancel();
    if (state.note === OVERDUE) state.note = null;
  };
}

/** Draws the consequence of how the delivery in flight ended, and says whether its message arrived. */
export async function settleDelivery({ state, host }: Session, known?: JobState): Promise<boolean> {
  const { delivery, launch, sessionId } = state;
  if (!delivery || !launch) return false;
  const end = known ?? (await host.reportJob(sessionId, delivery.job)).state;
  // The agent's own report of the new turn may still be on its way, and the next message must wait for that turn.
  absorbAgentReport(state, await host.reportJob(sessionId, launch.report.key));
  const { turnsStarted, turnsEnded, activity } = launch.report.status;
  const message = delivery.message === null ? state.opening : state.queue.find(({ id }) => id === delivery.message);

  const turnStarted = turnsStarted > delivery.turnsBefore;
  const verdict = judgeDelivery(end, { turnStarted, deaths: message?.deaths ?? 0 });
  if (verdict !== "delivered") {
    if (verdict === "in-doubt" && message) {
      message.repeat = true;
      if (end.is === "exited") message.deaths = (message.deaths ?? 0) + 1;
    }
    state.delivery = null;
    return false;
  }

  const finished = turnStarted ? turnsEnded : null;
  const turn = activity === "working" || activity === "needs-input" ? turnsEnded + 1 : finished;
  const isHeartbeat = state.queue.some(({ id, heartbeat }) => heartbeat && id === delivery.message);
  if (delivery.message !== null && !isHeartbeat)
    await host.markDelivered(sessionId, delivery.message, { job: launch.report.key, turn });
  const kind = delivery.message === null ? state.opening?.kind : isHeartbeat ? "heartbeat" : "message";
  emit(state, "message:delivered", {
    kind,
    message: delivery.message,
    possibleRepeat: Boolean(message?.repeat),
    confirmed: turnStarted,
  });
  state.notices.splice(0, delivery.notices);
  state.listings = LISTINGS;
  dequeue(state);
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

function dequeue(state: SessionState): void {
  const id = state.delivery?.message;
  if (id === null) state.opening = null;
  state.queue = state.queue.filter((queued) => queued.id !== id);
  state.delivery = null;
}
