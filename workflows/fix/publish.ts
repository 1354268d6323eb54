// What becomes of a verified patch: it is kept, or published, with a person's consent where that is needed.

import { type FixInput, publishLockId, type RepoEnding } from "../contract/index.ts";
import { park, type RepoSession } from "../scan/repo-session.ts";
import { requestLiveDecision } from "../session/decisions.ts";
import { enterSuspended } from "../session/phase.ts";
import { releaseSandbox } from "../session/session.ts";
import { withLock } from "./lock.ts";

export async function publishOrKeep(self: RepoSession, { fleet, scan }: FixInput): Promise<RepoEnding> {
  const { session, activities, target } = self;
  const { state } = session;
  enterSuspended(state);
  // The patch is in the store, and a decision may wait for weeks.
  await releaseSandbox(session);
  const move = await activities.planPublishing(target);
  if ("outcome" in move) return move;

  if (move.do === "ask") {
    requestLiveDecision(state, { reason: "publish", message: move.question, choices: ["publish", "discard"] });
    await park(self);
    if (state.decisions.answered?.choice !== "publish") {
      return activities.recordRefusal({ ...target, outcome: "discarded", error: null });
    }
    await activities.recordApproval(target);
  }
  state.note = { is: "remark", text: "Its patch is being published. A scan publishes one at a time." };
  // Under the lock, no other repository can take the last place below `max_open` between the count and the creation.
  return withLock(publishLockId(fleet, scan), () => activities.publishFix(target));
}
