// What `up` and `down` do with the seats that agents have spawned. A parent's workflow stops and resumes its children by
// itself. The commands give the same orders, so that they can wait for them, and can reach a child that is lost.

import type { LiveSession } from "../../activities/cluster/index.ts";
import { type Fleet, HoldfastError, type SeatConfig } from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import type { SessionStatus } from "../engine/session-status.ts";
import { findChildConfig } from "./child-configs.ts";
import { sessionNotFoundError } from "./lookup.ts";
import { awaitOrder, newOrderId, orderSeat } from "./orders.ts";
import { hasChanged, hasNewBudget } from "./seat-configs.ts";
import {
  ancestorsOf,
  awaitsParent,
  childrenOf,
  descendantsOf,
  hasEnded,
  hasOnlySandbox,
  listFleetsOf,
  parentOf,
} from "./seat-tree.ts";

/** What `up` does with one child. `down` gives a workflow back to a lost child that is not to run. */
export type ChildPlan = { session: LiveSession; config?: SeatConfig; isChanged: boolean } & (
  | { order: "resume" | "down" }
  | { order: "up" | "restart"; config: SeatConfig }
);

interface UpRequest {
  fleet: Fleet;
  /** The seats that `up` starts by name, or as seats of the file. */
  seats: readonly SeatConfig[];
  live: readonly LiveSession[];
  restart?: boolean;
  /** The values that are about to replace the saved secrets. */
  env?: NodeJS.ProcessEnv;
}

/** Plans for the descendants of the seats that `up` starts. A child that has ended by itself or on purpose stays so. */
export async function planChildren(link: Link, request: UpRequest): Promise<ChildPlan[]> {
  const { seats, live } = request;
  const isStarted = ({ name }: LiveSession): boolean => seats.some((seat) => seat.name === name);
  const others = live.filter((session) => !isStarted(session));
  const planBeneath = (parent: LiveSession, parentRuns: boolean): (ChildPlan | Promise<ChildPlan>)[] =>
    childrenOf(parent, others).flatMap((session) => {
      const runs = parentRuns && runsWithParent(session);
      const healing: ChildPlan[] = session.lost?.state ? [{ session, order: "down", isChanged: false }] : [];
      return [...(runs ? [planRunningChild(link, session, request)] : healing), ...planBeneath(session, runs)];
    });
  return Promise.all(live.filter(isStarted).flatMap((session) => planBeneath(session, true)));
}

/** Returns the failed descendants of the seats that `up` starts, except those that it starts by name. */
export function listFailedChildren({ seats, live }: Pick<UpRequest, "seats" | "live">): LiveSession[] {
  const started = live.filter(({ name }) => seats.some((seat) => seat.name === name));
  return descendantsOf(started, live).filter((child) => child.state === "failed" && !started.includes(child));
}

const runsWithParent = (child: LiveSession): boolean =>
  !hasEnded(child) || awaitsParent(child) || hasOnlySandbox(child);

async function planRunningChild(link: Link, session: LiveSession, request: UpRequest): Promise<ChildPlan> {
  const parentage = session.team?.parentage;
  const config = parentage && (await findChildConfig(link, request.fleet, session, parentage));
  if (!config) return { session, order: "resume", isChanged: false };
  const isChanged = hasChanged(link.host, session, config, request.env);
  if (isChanged && request.restart) return { session, config, isChanged, order: "restart" };
  // Like a seat of the file, a child takes an edit when it starts, and a new budget at once.
  const takesEdit = (isChanged && hasEnded(session)) || hasNewBudget(session, config);
  return takesEdit ? { session, config, isChanged, order: "up" } : { session, config, isChanged, order: "resume" };
}

/** Throws if a child has the name of a seat of the file, or if a child is to start without its parent. */
export function checkChildren({ seats, live }: Pick<UpRequest, "seats" | "live">): void {
  const isStarted = ({ name }: LiveSession): boolean => seats.some((seat) => seat.name === name);
  const willRun = (seat: LiveSession): boolean => {
    const parent = parentOf(seat, live);
    const isComingBack = parent && ancestorsOf(seat, live).some(isStarted) && willRun(parent) && runsWithParent(seat);
    return isStarted(seat) || Boolean(isComingBack) || !(hasEnded(seat) || seat.lost);
  };
  for (const config of seats) {
    const session = live.find(({ name }) => name === config.name);
    if (config.child && !session) throw sessionNotFoundError(config.fleet, config.name);
    if (session && !config.child) refuseTakenName(session);
    const obstacles = session ? ancestorsOf(session, live).filter((ancestor) => !willRun(ancestor)) : [];
    const nearest = obstacles.at(-1);
    if (!nearest) continue;
    const cause = `${config.name} runs only with ${nearest.name}, which ${nearest.state === "failed" ? "has" : "is"} ${nearest.state}`;
    const names = [...obstacles, config].map(({ name }) => name).join(" ");
    throw new HoldfastError("not-running", `${cause}, so nothing was started.\n  Run: holdfast up ${names}`);
  }
}

/** Call this for the session that has the name of a seat of the fleet file. */
export function refuseTakenName({ name, team }: LiveSession): void {
  if (!team?.parentage) return;
  const cause = `The file's seat ${name} was not started, since ${team.parentage.parent.name} has a child of that name.`;
  throw new HoldfastError("usage", `${cause}\n  Rename the seat, or remove the child: holdfast rm ${name}`);
}

/**
 * Waits until the descendants of the `tops` have followed their parents, whether those have stopped or started, and
 * returns the seats of their fleets. This also covers a child that was spawned while the command ran.
 */
export async function settleDescendants(
  link: Link,
  tops: readonly LiveSession[],
  onChange?: (status: SessionStatus) => void,
): Promise<LiveSession[]> {
  for (;;) {
    const seats = await listFleetsOf(link, tops);
    const id = newOrderId();
    const behind = descendantsOf(tops, seats).filter((child) => {
      const parent = parentOf(child, seats);
      return parent && !hasOnlySandbox(child) && (hasEnded(parent) ? !hasEnded(child) : awaitsParent(child));
    });
    if (behind.length === 0) return seats;
    await Promise.all(
      behind.map((child) =>
        orderSeat(link, child, hasEnded(child) ? { id, do: "resume" } : { id, do: "down", reason: "parent" }),
      ),
    );
    await awaitOrder(link, behind, id, onChange);
  }
}
