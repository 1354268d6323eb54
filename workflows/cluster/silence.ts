import { condition, defineSignal, setHandler } from "@temporalio/workflow";
import { type PresenceActivities, SILENCE_SIGNAL } from "../contract/cluster.ts";
import { withdrawHostLost } from "../session/decision.ts";
import { hostActivities } from "../session/proxy.ts";
import type { SessionState, Silence } from "../session/state.ts";

/** Where every worker was down, the time is up as the first comes back, and the host gets this long to answer. */
const LAST_CALL_MS = 2000;

/**
 * For as long as the session lives: notes that its host is silent, and asks the host itself when that is over. So a
 * false or late alarm does no harm, and the session's own work, which has only been waiting, goes on where it stood.
 */
export async function heedHost(state: SessionState): Promise<void> {
  if (!state.plan.placement) return;
  setHandler(defineSignal<[unknown]>(SILENCE_SIGNAL), (hostQueue) => {
    if (hostQueue === state.hostQueue) state.silence ??= { since: Date.now() };
  });
  for (;;) {
    await condition(() => state.silence !== undefined);
    await hostActivities<PresenceActivities>(state.hostQueue).answer();
    if (state.silence?.verdict) return;
    state.silence = undefined;
    withdrawHostLost(state);
  }
}

/** Waits until the session's host has been silent for `host_timeout`. */
export async function awaitLoss(state: SessionState): Promise<Silence> {
  for (;;) {
    await condition(() => state.silence !== undefined);
    const { silence } = state;
    if (!silence) continue;
    if (silence.verdict) return silence;
    const isOver = (): boolean => state.silence !== silence;
    const left = silence.since + (state.plan.placement?.timeoutMs ?? 0) - Date.now();
    if (left > 0 && (await condition(isOver, left))) continue;
    if (!(await condition(isOver, LAST_CALL_MS))) return silence;
  }
}
