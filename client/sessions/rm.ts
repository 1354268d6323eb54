import { pollUntil } from "../../activities/host/wait-until.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { getSeats, stop } from "./down.ts";
import { fleetOf, type LiveSession, listSessions } from "./list.ts";
import { newOrderId, sendOrder } from "./orders.ts";
import type { SessionStatus } from "./status.ts";
import { refuseToLoseWork, worksInClone } from "./unpushed.ts";

export type Removed = Pick<SessionStatus, "fleet" | "name" | "sessionId">;

export interface RmOptions {
  /** Asked once every name is known to be a seat. Unless it agrees, nothing is removed. */
  confirm?(seats: readonly string[]): Promise<boolean>;
  /** Remove a private clone even where it holds work that was not pushed. */
  force?: boolean;
}

/** Ends the seats' sessions and deletes their sandboxes. A seat's `dir` is never touched. */
export async function rm(context: Context, names: readonly string[], options: RmOptions = {}): Promise<Removed[]> {
  const link = await context.link();
  const seats = await getSeats(context, names);
  if (!options.force) await refuseToLoseWork(link, seats);
  if (options.confirm) {
    const agreed = await options.confirm(seats.map(({ name }) => name));
    if (!agreed) throw new HoldfastError("usage", "Nothing was removed.");
  }
  if (!options.force) await stopAndLookAgain(link, seats);
  await Promise.all(seats.map(({ workflowId }) => sendOrder(link, workflowId, { id: newOrderId(), do: "rm" })));

  const ids = new Set(seats.map(({ sessionId }) => sessionId));
  const fleet = fleetOf(seats.map(({ workflowId }) => workflowId));
  await pollUntil(async () => !(await listSessions(link, fleet)).some(({ sessionId }) => ids.has(sessionId)));
  return seats.map(({ fleet, name, sessionId }) => ({ fleet, name, sessionId }));
}

/** A live agent works on after any look at its clone, so only a look at a stopped one is sure. */
async function stopAndLookAgain(link: Link, seats: readonly LiveSession[]): Promise<void> {
  const inClone = await Promise.all(seats.map((seat) => worksInClone(link, seat)));
  const cloned = seats.filter((_, index) => inClone[index]);
  if (cloned.length > 0) await refuseToLoseWork(link, await stop(link, cloned), { stopped: true });
}
