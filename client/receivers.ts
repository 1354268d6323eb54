import { type FailingReceiver, failingReceivers } from "../activities/notify/receivers.ts";
import type { Context } from "./context.ts";

export const MEND_RECEIVER = "It is tried again. To change it, edit the fleet file and run: holdfast up";

export async function failingIn(context: Context): Promise<FailingReceiver[]> {
  return failingReceivers((await context.link()).host.store, await context.fleet());
}

export function describeFailure({ fleet, receiver, since, error }: FailingReceiver): string {
  const when = new Date(since).toLocaleString("sv").slice(0, 16);
  return `Receiver ${receiver} in the notify list of ${fleet} has failed since ${when}: ${error.replace(/\.$/, "")}.`;
}
