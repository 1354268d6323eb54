import { condition } from "@temporalio/workflow";
import { OWN_ID } from "../contract/turns.ts";
import type { Session } from "../session/session.ts";
import { newKey, type SessionState } from "../session/state.ts";

const isBeating = ({ plan, phase }: SessionState): boolean =>
  plan.heartbeat !== undefined && ["launching", "running", "suspended"].includes(phase.is);

/** For as long as the seat lives: queues its heartbeat when that is due, unless the last one still waits. */
export async function beat({ state, host }: Session): Promise<never> {
  const { messages } = state;
  for (;;) {
    if (!isBeating(state)) withdrawHeartbeat(state);
    await condition(() => isBeating(state));
    const { plan } = state;
    if (!plan.heartbeat) continue;
    const { when, command } = plan.heartbeat;
    const due =
      messages.nextBeat ?? ("everyMs" in when ? Date.now() + when.everyMs : await host.nextTime(when, Date.now()));
    if (state.plan !== plan) continue;

    messages.nextBeat = due;
    const isWithdrawn = (): boolean => !isBeating(state) || messages.nextBeat !== due;
    if (await condition(isWithdrawn, Math.max(1, due - Date.now()))) continue;
    if (!isWithdrawn() && !messages.queue.some(({ heartbeat }) => heartbeat)) {
      const id = newKey(state, "heartbeat");
      messages.queue.push({ id, label: `${OWN_ID}${id}`, heartbeat: true, command });
    }
    messages.nextBeat = null;
  }
}

export function withdrawHeartbeat({ messages }: SessionState): void {
  messages.queue = messages.queue.filter(({ heartbeat }) => !heartbeat);
  messages.nextBeat = null;
}
