import { startDeliveries } from "../activities/notify/announce.ts";
import { notificationOfDecision } from "../activities/notify/compose.ts";
import {
  type FailingReceiver,
  failingReceivers,
  loadReceivers,
  saveReceivers,
} from "../activities/notify/receivers.ts";
import type { Fleet } from "../workflows/contract/config.ts";
import type { Context } from "./context.ts";
import type { Link } from "./engine/link.ts";
import { listSessions } from "./sessions/list.ts";

export const MEND_RECEIVER =
  "This clears when it next takes a notification.\nTo change it, edit the fleet file and run: holdfast up";

/** Saves the fleet's `notify`. A receiver that is new is told of the decisions that already wait. */
export async function applyReceivers(link: Link, { name, notify }: Fleet): Promise<void> {
  await saveReceivers(link.host, name, notify);
  const saved = await loadReceivers(link.host, name);
  if (!saved) return;
  for (const { workflowId, decision } of await listSessions(link, name)) {
    if (!decision) continue;
    const what = { notification: notificationOfDecision(decision), askedBy: { workflowId, seq: 0 } };
    await link.use((client) => startDeliveries(link.host, client, saved, what));
  }
}

export async function failingIn(context: Context): Promise<FailingReceiver[]> {
  return failingReceivers((await context.link()).host, await context.fleet());
}

export function describeFailure({ fleet, receiver, since, error }: FailingReceiver): string {
  const when = new Date(since).toLocaleString("sv").slice(0, 16);
  return `Receiver ${receiver} in the notify list of ${fleet} has failed since ${when}: ${error.replace(/\.$/, "")}.`;
}
