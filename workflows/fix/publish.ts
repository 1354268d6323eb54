// What becomes of a verified patch: it is kept, or published, with a person's consent where that is needed.

import { sleep } from "@temporalio/workflow";
import {
  type FixInput,
  limitsOf,
  publishLockId,
  type RepoEnding,
  retryDelayMs,
  scanTimeoutOf,
} from "../contract/index.ts";
import { errorCodeOf, rootMessageOf, watchCancellation } from "../runtime/activities.ts";
import { park, type RepoSession, recordFailure } from "../scan/repo-session.ts";
import { requestLiveDecision } from "../session/decisions.ts";
import { enterSuspended } from "../session/phase.ts";
import { releaseSandbox } from "../session/session.ts";
import { withLock } from "./lock.ts";

const MIN_RETRY_DELAY_MS = 1000;

export async function publishOrKeep(self: RepoSession, input: FixInput): Promise<RepoEnding> {
  const isCancelled = watchCancellation();
  enterSuspended(self.session.state);
  // The patch is in the store, and a decision may wait for weeks.
  await releaseSandbox(self.session);
  try {
    return await askAndPublish(self, input);
  } catch (error) {
    if (!errorCodeOf(error) || isCancelled()) throw error;
    const hint = `Its verified patch is kept. To publish it: holdfast fix ${input.scan}`;
    return recordFailure(self, `${rootMessageOf(error)}\n${hint}`);
  }
}

async function askAndPublish(self: RepoSession, input: FixInput): Promise<RepoEnding> {
  const { session, activities, target } = self;
  const { state } = session;
  const move = await activities.planPublishing(target);
  if ("outcome" in move) return move;
  if (move.do === "publish") return publish(self, input, scanTimeoutOf(state.plan));

  requestLiveDecision(state, { reason: "publish", message: move.question, choices: ["publish", "discard"] });
  await park(self);
  if (state.decisions.answered?.choice !== "publish") {
    return activities.recordRefusal({ ...target, outcome: "discarded", error: null });
  }
  await activities.recordApproval(target);
  // The fix has given up its slot, so it can afford to wait for longer.
  return publish(self, input, Math.max(scanTimeoutOf(state.plan), limitsOf(state.plan).approvedPublishMs));
}

/**
 * Each try holds the scan's lock, so that no other repository takes the last place below `max_open` between the count
 * and the creation. Between tries the lock is free, since the forge may be failing for this repository alone.
 */
async function publish(
  { session: { state }, activities, target }: RepoSession,
  { fleet, scan }: FixInput,
  timeoutMs: number,
): Promise<RepoEnding> {
  state.note = { is: "remark", text: "Its patch is being published. A scan publishes one at a time." };
  let failingSince: number | undefined;
  for (let attempt = 1; ; attempt++) {
    try {
      const ending = await withLock(publishLockId(fleet, scan), () => activities.publishFix(target));
      state.note = null;
      return ending;
    } catch (error) {
      failingSince ??= Date.now();
      const waitedMs = Date.now() - failingSince;
      if (errorCodeOf(error) !== "unreachable" || waitedMs >= timeoutMs) throw error;
      state.note = { is: "awaiting-forge", cause: rootMessageOf(error) };
      await sleep(Math.ceil(Math.max(MIN_RETRY_DELAY_MS, retryDelayMs(attempt, waitedMs))));
    }
  }
}
