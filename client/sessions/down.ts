import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { pauseSchedules } from "../scans/schedules.ts";
import { getSeat, type LiveSession, listSessions } from "./list.ts";
import { awaitOrder, newOrderId, sendOrder } from "./orders.ts";
import { type SessionStatus, statusOf } from "./status.ts";

/** Stops the seats, and keeps their sandboxes and conversations. With none named: all, and the schedules too. */
export async function down(context: Context, names: readonly string[] = []): Promise<SessionStatus[]> {
  const fleet = names.length === 0 ? await context.requireFleet() : undefined;
  const link = await context.link();
  const seats = fleet
    ? (await listSessions(link, fleet)).filter(({ kind }) => kind === "seat")
    : await getSeats(context, names);
  if (fleet) await pauseSchedules(link, fleet);
  return (await stop(link, seats)).map((session) => statusOf(context.home, session));
}

export async function stop(link: Link, seats: readonly LiveSession[]): Promise<LiveSession[]> {
  const id = newOrderId();
  const workflowIds = seats.map(({ workflowId }) => workflowId);
  await Promise.all(workflowIds.map((workflowId) => sendOrder(link, workflowId, { id, do: "down" })));
  return awaitOrder(link, workflowIds, id);
}

/** Every name is looked up before any seat is touched. */
export async function getSeats(context: Context, names: readonly string[]): Promise<LiveSession[]> {
  const [link, fleet] = await Promise.all([context.link(), context.fleet()]);
  const seats = await Promise.all(names.map((name) => getSeat(link, fleet, name)));
  return [...new Map(seats.map((seat) => [seat.workflowId, seat])).values()];
}
