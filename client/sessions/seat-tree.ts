// Which seats an agent has spawned beneath which. A child names its parent by session id, so a later seat of the same
// name has none of its children.

import type { LiveSession } from "../../activities/cluster/index.ts";
import { journalKey, readEvents, storeKeys } from "../../activities/store/index.ts";
import { type Parentage, seatWorkflowId } from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import { listSessionsWithLost, readSession } from "../engine/list-sessions.ts";

/** Lists a fleet's seats, with the lost ones and with those that are too new for Temporal's list. */
export async function listSeats(link: Link, fleet: string): Promise<LiveSession[]> {
  const listed = (await listSessionsWithLost(link, fleet)).filter(({ kind }) => kind === "seat");
  const names = new Set(listed.map(({ name }) => name));
  const unlisted = (await link.host.store.list(storeKeys.seat(fleet))).filter((name) => !names.has(name));
  const found = await Promise.all(unlisted.map((name) => readSession(link, seatWorkflowId(fleet, name))));
  return Promise.all(
    [...listed, ...found.filter((seat) => seat !== undefined)].map((seat) => withParentage(link, seat)),
  );
}

export async function listFleetsOf(link: Link, seats: readonly LiveSession[]): Promise<LiveSession[]> {
  const fleets = [...new Set(seats.map(({ fleet }) => fleet))];
  return (await Promise.all(fleets.map((fleet) => listSeats(link, fleet)))).flat();
}

/** Whether the seat has lost both its workflow and its record. */
export const hasOnlySandbox = ({ lost }: LiveSession): boolean => lost !== undefined && !lost.state;

/** A child that has only its sandbox left still has its parent in its journal. */
export async function withParentage(link: Link, seat: LiveSession): Promise<LiveSession> {
  if (!hasOnlySandbox(seat)) return seat;
  const events = await readEvents(link.host.store, journalKey(seat), 0);
  const parentage = events.find(({ type }) => type === "session:start")?.parentage as Parentage | undefined;
  return parentage ? { ...seat, team: { parentage } } : seat;
}

export const parentOf = ({ team }: LiveSession, seats: readonly LiveSession[]): LiveSession | undefined =>
  team?.parentage && seats.find(({ sessionId }) => sessionId === team.parentage?.parent.sessionId);

export const childrenOf = ({ sessionId }: LiveSession, seats: readonly LiveSession[]): LiveSession[] =>
  seats.filter(({ team }) => team?.parentage?.parent.sessionId === sessionId);

/** Returns the seat's ancestors, its parent last. */
export function ancestorsOf(seat: LiveSession, seats: readonly LiveSession[]): LiveSession[] {
  const parent = parentOf(seat, seats);
  return parent ? [...ancestorsOf(parent, seats), parent] : [];
}

/** Returns all that descends from the `tops` and is not one of them, each parent before its children. */
export function descendantsOf(tops: readonly LiveSession[], seats: readonly LiveSession[]): LiveSession[] {
  const others = seats.filter((seat) => !tops.some(({ sessionId }) => sessionId === seat.sessionId));
  const beneath = (parent: LiveSession): LiveSession[] =>
    childrenOf(parent, others).flatMap((child) => [child, ...beneath(child)]);
  return tops.flatMap(beneath);
}

/** Whether the seat has stopped or failed. A lost seat counts as what it was when it was lost. */
export function hasEnded(seat: LiveSession): boolean {
  return hasOnlySandbox(seat) || ["stopped", "failed"].includes(seat.lost?.state?.phase.is ?? seat.state);
}

export const awaitsParent = ({ team }: LiveSession): boolean => team?.stoppedBy === "parent";
