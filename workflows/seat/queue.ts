// A seat's queue of messages, and the heartbeats that join it. delivery.ts takes them to the agent.

import { condition } from "@temporalio/workflow";
import {
  displayIdOf,
  type Mailbox,
  type MessageKind,
  type MessageRef,
  OWN_ID_PREFIX,
  type QueuedMessage,
  type SessionState,
} from "../contract/index.ts";
import { rethrowIfUnexpected, rootMessageOf } from "../runtime/activities.ts";
import { emit, newKey, type Session } from "../session/state.ts";
import { oweReply, settleReplies } from "../session/team.ts";
import { cancelCheck } from "../session/turns.ts";

/** Queues a message, unless it is for an earlier session of this name. The sender detects that case and reports it. */
export function acceptMessage(state: SessionState, message: Partial<MessageRef> | undefined): void {
  const { queue } = state.messages;
  const { id, label, now, command, maxTurns, sessionId, from } = message ?? {};
  if (typeof id !== "string" || (sessionId ?? state.sessionId) !== state.sessionId) return;
  if (queue.some((queued) => queued.id === id)) return;
  const check = maxTurns === undefined ? undefined : { message: displayIdOf({ id, label }), turn: 1, maxTurns };
  queue.push({ id, label, now, command, check, sessionId, from });
}

/** Withdraws a queued message, unless it is already being typed. */
export function withdrawMessage(state: SessionState, { id, key }: { id?: string; key?: string } = {}): void {
  const { messages } = state;
  const message = messages.queue.find((queued) => displayIdOf(queued) === id || queued.id === key);
  if (!message || messages.delivery?.message === message.id) return;
  dropMessage(state, message);
}

/** Removes a message that will never be delivered from the queue. `error` says why, unless a person asked for it. */
export function dropMessage(state: SessionState, message: QueuedMessage, error?: string): void {
  state.messages.queue = state.messages.queue.filter((queued) => queued !== message);
  emit(state, "message:withdrawn", {
    kind: messageKindOf(message),
    message: displayIdOf(message),
    from: senderOf(message),
    error,
  });
  oweReply(state, message);
  settleReplies(state, [displayIdOf(message)], "withdrawn");
  if (message.check) cancelCheck(state, message.check);
}

export function messageKindOf({ heartbeat, check, from }: QueuedMessage): MessageKind {
  if (from) return from.kind;
  if (heartbeat) return "heartbeat";
  return check && check.turn > 1 ? "check" : "message";
}

/** The name of the seat that has sent the message. */
export const senderOf = ({ from }: QueuedMessage): string | undefined =>
  from && "name" in from ? from.name : undefined;

export function mailboxOf({ messages: { queue }, journal }: SessionState): Mailbox {
  const inOrder = [...queue.filter(({ now }) => now), ...queue.filter(({ now }) => !now)];
  return {
    queue: inOrder.map((message) => ({
      id: displayIdOf(message),
      kind: messageKindOf(message),
      from: senderOf(message),
    })),
    unrecorded: journal.unrecorded,
    recordedSeq: journal.seq - journal.unrecorded.length,
  };
}

/** Background task: queues the seat's heartbeat when it is due, unless the last one is still queued. */
export async function queueHeartbeats({ state, host }: Session): Promise<never> {
  const { messages } = state;
  for (;;) {
    if (!wantsHeartbeats(state)) withdrawHeartbeat(state);
    await condition(() => wantsHeartbeats(state));
    const { plan } = state;
    if (!plan.heartbeat) continue;
    const { when, command } = plan.heartbeat;
    let due: number;
    try {
      due =
        messages.nextBeat ?? ("everyMs" in when ? Date.now() + when.everyMs : await host.nextTime(when, Date.now()));
    } catch (error) {
      rethrowIfUnexpected(error);
      messages.beatFault = `It gets no heartbeat. ${rootMessageOf(error)}`;
      await condition(() => state.plan !== plan);
      messages.beatFault = undefined;
      continue;
    }
    if (state.plan !== plan) continue;

    messages.nextBeat = due;
    const isWithdrawn = (): boolean => !wantsHeartbeats(state) || messages.nextBeat !== due;
    if (await condition(isWithdrawn, Math.max(1, due - Date.now()))) continue;
    const isQueued = (): boolean => messages.queue.some(({ heartbeat }) => heartbeat);
    if (isQueued()) {
      // Wait without a timer, so that the history of a seat that is held up does not grow.
      if (!state.beganInFormat1) await condition(() => !isQueued() || isWithdrawn());
    } else if (!isWithdrawn()) {
      const id = newKey(state, "heartbeat");
      messages.queue.push({ id, label: `${OWN_ID_PREFIX}${id}`, heartbeat: true, command });
    }
    messages.nextBeat = null;
  }
}

const wantsHeartbeats = ({ plan, phase }: SessionState): boolean =>
  plan.heartbeat !== undefined && ["launching", "running", "suspended"].includes(phase.is);

export function withdrawHeartbeat({ messages }: SessionState): void {
  messages.queue = messages.queue.filter(({ heartbeat }) => !heartbeat);
  messages.nextBeat = null;
}
