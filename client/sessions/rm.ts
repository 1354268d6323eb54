import { describeWorkAtRisk, type LiveSession } from "../../activities/cluster/index.ts";
import { removeSandbox } from "../../activities/gc/index.ts";
import { pollUntil } from "../../activities/platform/index.ts";
import { loadConfig, removeSeatRecords } from "../../activities/store/index.ts";
import { HoldfastError, type SeatConfig } from "../../workflows/contract/index.ts";
import { askSessionHost, hostSilentError } from "../cluster/remote-session.ts";
import { refuseOtherCheckout } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { findStoredConfig } from "./child-configs.ts";
import { getSeats, reportWait, stopSeats } from "./down.ts";
import { requireWorkflow } from "./lookup.ts";
import { newOrderId, orderSeat } from "./orders.ts";
import { ancestorsOf, descendantsOf, listFleetsOf, parentOf } from "./seat-tree.ts";

export type Removed = Pick<SessionStatus, "fleet" | "name" | "sessionId">;

export interface RmOptions {
  /** Called once every name is known to be a seat, with their descendants too. Nothing is removed unless it returns true. */
  confirm?(seats: readonly string[]): Promise<boolean>;
  /** Remove a private clone even if it holds work that was not pushed. */
  force?: boolean;
}

/** Ends the sessions of the seats and their descendants, and deletes their sandboxes. A `dir` is never touched. */
export async function rm(context: Context, names: readonly string[], options: RmOptions = {}): Promise<Removed[]> {
  await refuseOtherCheckout(context);
  const link = await context.link();
  const named = await getSeats(context, names);
  const all = await listFleetsOf(link, named);
  const isNamed = (seat: LiveSession): boolean => named.some(({ sessionId }) => sessionId === seat.sessionId);
  const tops = named.filter((seat) => !ancestorsOf(seat, all).some(isNamed));
  const treeOf = (top: LiveSession): LiveSession[] => [top, ...descendantsOf([top], all)];
  const seats = tops.flatMap(treeOf);
  if (!options.force) await refuseToLoseWork(link, seats, { tops });
  if (options.confirm) {
    const agreed = await options.confirm(seats.map(({ name }) => name));
    if (!agreed) throw new HoldfastError("usage", "Nothing was removed.");
  }
  // Two kinds of seat are stopped first. A lost seat gets a workflow again that way. A seat with a clone is checked
  // again once it has stopped, because a live agent may have done more work since the check above, or spawned a child.
  const mustStop = async (seat: LiveSession): Promise<boolean> =>
    seat.lost !== undefined || (!options.force && (await mayHaveWorkAtRisk(link, seat)));
  const stopsFirst = await Promise.all(
    tops.map(async (top) => (await Promise.all(treeOf(top).map(mustStop))).includes(true)),
  );
  const toStop = tops.filter((_, index) => stopsFirst[index]);
  const stopped = await stopSeats(context, toStop, all);
  if (!options.force) await refuseToLoseWork(link, stopped, { tops, stopped: true });

  await Promise.all(tops.map((seat) => removeSeat(link, seat)));
  const removed = await awaitRemoval(context, tops, [...seats, ...stopped]);
  return removed.map(({ fleet, name, sessionId }) => ({ fleet, name, sessionId }));
}

async function removeSeat(link: Link, seat: LiveSession, reason?: "parent"): Promise<void> {
  if (await orderSeat(link, seat, { id: newOrderId(), do: "rm", reason })) return;
  await removeSeatRecords(link.host.store, seat.fleet, seat.name);
  await removeSandbox(link.host, seat.sessionId);
}

/** Waits until the `known` seats are gone, and with them any child that they have spawned meanwhile. Returns them all. */
async function awaitRemoval(
  context: Context,
  tops: readonly LiveSession[],
  known: readonly LiveSession[],
): Promise<LiveSession[]> {
  const link = await context.link();
  const removed = new Map(known.map((seat) => [seat.sessionId, seat]));
  const ordered = new Set(tops.map(({ sessionId }) => sessionId));
  const reportedCauses = new Map<string, string | undefined>();
  await pollUntil(async () => {
    const all = await listFleetsOf(link, tops);
    for (const seat of descendantsOf([...removed.values()], all)) removed.set(seat.sessionId, seat);
    const remaining = all.filter(({ sessionId }) => removed.has(sessionId));
    for (const seat of remaining) {
      if (ordered.has(seat.sessionId)) requireWorkflow(seat);
      // A parent's workflow passes the order on, but a lost child misses it, and a parent may have had no workflow.
      else if (!parentOf(seat, all)) await removeSeat(link, seat, "parent").then(() => ordered.add(seat.sessionId));
      const status = sessionStatusOf(context.home, seat);
      if (reportedCauses.get(seat.sessionId) !== status.wait?.cause) reportWait(context, status);
      reportedCauses.set(seat.sessionId, status.wait?.cause);
    }
    return remaining.length === 0;
  });
  return [...removed.values()];
}

/** Throws if one of the seats has work that exists only in its private clone. */
async function refuseToLoseWork(
  link: Link,
  seats: readonly LiveSession[],
  { tops, stopped = false }: { tops: readonly LiveSession[]; stopped?: boolean },
): Promise<void> {
  const atRisk: { name: string; work: string }[] = [];
  for (const seat of seats) {
    const work = await describeUnpushedWork(link, seat);
    if (work) atRisk.push({ name: seat.name, work });
  }
  const [first] = atRisk;
  if (!first) return;
  const lines = [
    `${atRisk.map(({ name, work }) => `${name} has ${work}`).join("; ")}, so nothing was removed${stopped ? ", only stopped" : ""}.`,
    `Look at it:    holdfast exec ${first.name} -- git status`,
    `Keep it:       commit it on ${first.name}'s branch, and push that if its repo is a URL`,
    `Throw it away: holdfast rm --force ${tops.map(({ name }) => name).join(" ")}`,
  ];
  throw new HoldfastError("unpushed-work", lines.join("\n  "));
}

/** Also true if the seat's configuration is lost, since the seat may then have a clone. */
async function worksInClone(link: Link, seat: LiveSession): Promise<boolean> {
  const config = await loadConfig<SeatConfig>(link.host, seat.sandbox.config).catch(() => undefined);
  return !config || Boolean(config.repo);
}

/** Whether the seat has a clone, or could spawn a child that has one. */
async function mayHaveWorkAtRisk(link: Link, seat: LiveSession): Promise<boolean> {
  return (await worksInClone(link, seat)) || Boolean((await findStoredConfig(link, seat))?.roles);
}

async function describeUnpushedWork(link: Link, seat: LiveSession): Promise<string | null> {
  if (seat.reach === "here") return describeWorkAtRisk(link.host, seat.sandbox);
  if (!(await worksInClone(link, seat))) return null;
  const work = await askSessionHost(link, seat, "unsavedWork", seat.sandbox);
  if (work !== undefined) return work;
  throw hostSilentError(seat, `nothing was removed: it may have unpushed work. To remove it anyway, add --force.`);
}
