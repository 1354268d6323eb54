// Arranges seats by who has spawned whom. The dashboard's page uses this file, so it must import nothing of Node.

import type { SessionStatus } from "../engine/session-status.ts";

type Member = Pick<SessionStatus, "fleet" | "name" | "parent" | "role">;

export interface TreeRow<Seat> {
  seat: Seat;
  /** How many of the seat's ancestors are above it in the list. */
  level: number;
  /** Those of its descendants that are in the list, in the list's order. */
  descendants: Seat[];
}

/**
 * Puts each spawned seat below its parent, and otherwise keeps the order. A fork is not a child, and a child whose
 * parent is not in the list stays at the top level.
 */
export function arrangeTree<Seat extends Member>(seats: readonly Seat[]): TreeRow<Seat>[] {
  const byName = new Map(seats.map((seat) => [`${seat.fleet}/${seat.name}`, seat]));
  const children = new Map<Seat | undefined, Seat[]>();
  for (const seat of seats) {
    const parent = seat.role === null ? undefined : byName.get(`${seat.fleet}/${seat.parent}`);
    if (!children.get(parent)?.push(seat)) children.set(parent, [seat]);
  }

  const placed = new Set<Seat>();
  function place(seat: Seat, level: number): TreeRow<Seat>[] {
    if (placed.has(seat)) return [];
    placed.add(seat);
    const below = (children.get(seat) ?? []).flatMap((child) => place(child, level + 1));
    return [{ seat, level, descendants: below.map((row) => row.seat) }, ...below];
  }
  // Names are reused, so for a moment two seats may each name the other as parent. The second pass places those.
  return [...(children.get(undefined) ?? []), ...seats].flatMap((seat) => place(seat, 0));
}

/** Marks a parent's total as partial if it, or one of its descendants in the list, has reported no cost. */
export function markPartialCosts(sessions: readonly SessionStatus[]): SessionStatus[] {
  const lacksCost = ({ usage }: SessionStatus): boolean => typeof usage?.costUsd !== "number";
  const partial = new Set(
    arrangeTree(sessions)
      .filter(({ seat, descendants }) => descendants.length > 0 && [seat, ...descendants].some(lacksCost))
      .map(({ seat }) => seat),
  );
  return sessions.map((session) => (partial.has(session) ? { ...session, isTeamCostPartial: true } : session));
}

/** Whether the seat has a team's total to show beside its own usage. That outlasts its children. */
export const hasTeamTotal = ({ usage, teamUsage, isTeamCostPartial }: SessionStatus): boolean =>
  isTeamCostPartial ||
  (["inputTokens", "outputTokens", "costUsd"] as const).some((key) => (teamUsage?.[key] ?? 0) > (usage?.[key] ?? 0));
