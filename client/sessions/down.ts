import type { LiveSession } from "../../activities/cluster/index.ts";
import { sessionPaths } from "../../activities/home/index.ts";
import { isAnyBootAlive, stopSandbox } from "../../activities/sandbox/index.ts";
import { refuseOtherCheckout } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { readSeat } from "../engine/list-sessions.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { describeFullDisk } from "../engine/status.ts";
import { pauseSchedules } from "../fleet/schedules.ts";
import { settleDescendants } from "./children.ts";
import { getSeat } from "./lookup.ts";
import { awaitOrder, newOrderId, orderSeat } from "./orders.ts";
import {
  descendantsOf,
  hasEnded,
  hasOnlySandbox,
  listFleetsOf,
  listSeats,
  parentOf,
  withParentage,
} from "./seat-tree.ts";

/**
 * Stops the seats and their descendants, and keeps their sandboxes and conversations. With no names, stops every seat of
 * the fleet and pauses its schedules.
 */
export async function down(context: Context, names: readonly string[] = []): Promise<SessionStatus[]> {
  const fleet = names.length === 0 ? await context.requireFleet() : undefined;
  await refuseOtherCheckout(context);
  const link = await context.link();
  const named = await getSeats(context, names);
  const all = fleet ? await listSeats(link, fleet) : await listFleetsOf(link, named);
  const tops = fleet ? all.filter((seat) => !parentOf(seat, all)) : named;
  if (fleet) await pauseSchedules(link, fleet);
  return (await stopSeats(context, tops, all, fleet ? "fleet" : undefined)).map((session) =>
    sessionStatusOf(context.home, session),
  );
}

/** Orders the `tops` and their descendants among `all` to stop, and returns them once they have. */
export async function stopSeats(
  context: Context,
  tops: readonly LiveSession[],
  all: readonly LiveSession[],
  reason?: "fleet",
): Promise<LiveSession[]> {
  const link = await context.link();
  await endProcessesIfDiskIsFull(context, [...tops, ...descendantsOf(tops, all)]);
  const id = newOrderId();
  const onChange = (status: SessionStatus): void => reportWait(context, status);
  const ordered = await orderTreesDown(link, tops, all, { id, reason });
  const stopped = await awaitOrder(link, ordered, id, onChange);
  const withoutWorkflow = tops.filter(hasOnlySandbox).map(({ fleet, name }) => readSeat(link, fleet, name));
  const isTop = ({ workflowId }: LiveSession): boolean => tops.some((top) => top.workflowId === workflowId);
  return [
    ...stopped.filter(isTop),
    ...(await Promise.all(withoutWorkflow)).filter((seat) => seat !== undefined),
    ...descendantsOf(tops, await settleDescendants(link, tops, onChange)),
  ];
}

/** Returns the seats that have a workflow to wait for. */
export async function orderTreesDown(
  link: Link,
  tops: readonly LiveSession[],
  all: readonly LiveSession[],
  { id, reason }: { id: string; reason?: "fleet" },
): Promise<LiveSession[]> {
  const descendants = descendantsOf(tops, all).filter((seat) => seat.lost || !hasEnded(seat));
  const ordered: LiveSession[] = [];
  // The tops come first, so that a command which is killed halfway leaves no child stopped beneath a running parent.
  for (const seats of [tops, descendants]) {
    const isOrdered = await Promise.all(
      seats.map((seat) => orderSeat(link, seat, { id, do: "down", reason: seats === tops ? reason : "parent" })),
    );
    ordered.push(...seats.filter((_, index) => isOrdered[index]));
  }
  return ordered;
}

/** Kills the seats' processes directly: on a full disk no workflow can make progress, and an agent may be the cause. */
async function endProcessesIfDiskIsFull({ home, onProgress }: Context, seats: readonly LiveSession[]): Promise<void> {
  if (!describeFullDisk(home)) return;
  for (const { name, sessionId, reach } of seats) {
    const paths = sessionPaths(home, sessionId);
    if (reach !== "here" || !isAnyBootAlive(paths)) continue;
    await stopSandbox(paths);
    onProgress?.(`${name}: Its processes were ended. Its stop is recorded once the disk has room.`);
  }
}

export function reportWait({ onProgress }: Context, { name, wait }: SessionStatus): void {
  if (wait) onProgress?.(`${name}: ${wait.cause}`);
}

/** Looks up all the names first, so that a mistyped one is refused before any seat is touched. Drops duplicates. */
export async function getSeats(context: Context, names: readonly string[]): Promise<LiveSession[]> {
  const [link, fleet] = await Promise.all([context.link(), context.fleet()]);
  const seats = await Promise.all(names.map(async (name) => withParentage(link, await getSeat(link, fleet, name))));
  return [...new Map(seats.map((seat) => [seat.workflowId, seat])).values()];
}
