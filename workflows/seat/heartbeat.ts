import { condition } from "@temporalio/workflow";
import type { Session } from "../session/session.ts";
import { newKey, type SessionState } from "../session/state.ts";

const isBeating = ({ plan, phase }: SessionState): boolean =>
  plan.heartbeat !== undefined && (phase === "launching" || phase === "running" || phase === "suspended");

/** For as long as the seat lives: queues its heartbeat when that is due, unless the last one still waits. */
export async function beat({ state, host }: Session): Promise<never> {
  for (;;) {
    if (!isBeating(state)) withdrawHeartbeat(state);
    await condition(() => isBeating(state));
    const { plan } = state;
    if (!plan.heartbeat) continue;
    const { when, command } = plan.heartbeat;
    const due =
      state.nextBeat ?? ("everyMs" in when ? Date.now() + when.everyMs : await host.nextTime(when, Date.now()));
    if (state.plan !== plan) continue;

    state.nextBeat = due;
    const isWithdrawn = (): boolean => !isBeating(state) || state.nextBeat !== due;
    if (await condition(isWithdrawn, Math.max(1, due - Date.now()))) continue;
    if (!isWithdrawn() && !state.queue.some(({ heartbeat }) => heartbeat)) {
      state.queue.push({ id: newKey(state, "heartbeat"), heartbeat: true, command });
    }
    state.nextBeat = null;
  }
}

export function withdrawHeartbeat(state: SessionState): void {
  state.queue = state.queue.filter(({ heartbeat }) => !heartbeat);
  state.nextBeat = null;
}
