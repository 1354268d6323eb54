// What a seat owes other seats: its replies, and word that it has failed, stopped or been removed. Each is a letter with
// an id of its own, which stays in the outbox until its receiver's queue has it.

import { condition } from "@temporalio/workflow";
import { type Letter, type OfferedBranch, OWN_ID_PREFIX, type SeatRef, type SessionState } from "../contract/index.ts";
import { rethrowIfUnexpected, rootMessageOf } from "../runtime/activities.ts";
import type { Seat } from "../seat/orders.ts";
import { isAtRest } from "../session/phase.ts";
import { sandboxRefOf } from "../session/state.ts";
import { isBudgeted, isSpendingStale } from "../session/team.ts";
import { explainState } from "../session/view.ts";
import { type Member, memberOf } from "./member.ts";

type Report = Letter & { is: "report" };

/** Background task: posts the letters in order. */
export async function postLetters(member: Member): Promise<never> {
  const { state, team, self, activities } = member;
  // The receiver must learn what a reply has cost before it gets the reply, or it could begin a turn over its budget.
  const awaitsCosts = (): boolean => isBudgeted(state) && isSpendingStale(state) && !state.sandbox.isEnding;
  for (;;) {
    await condition(() => team.outbox.length > 0 && !awaitsCosts());
    const [letter] = team.outbox;
    if (letter) await activities.postLetter(self, letter, await offerBranch(member, letter.to));
    team.outbox.shift();
  }
}

/** Returns the seat's branch, if `to` is its parent and it has one. */
export async function offerBranch({ state, team, activities }: Member, to: SeatRef): Promise<OfferedBranch | null> {
  if (to.sessionId !== team.parentage?.parent.sessionId || !state.sandbox.clone || state.sandbox.isEnding) return null;
  // A seat that was stopped without its host would otherwise report that only when the host returns.
  if (state.host.outage && isAtRest(state)) return { fault: `Its host, ${state.host.name}, does not answer.` };
  return activities.offerBranch(sandboxRefOf(state), to).catch((error) => {
    rethrowIfUnexpected(error);
    return { fault: rootMessageOf(error) };
  });
}

/**
 * Background task: says when the seat has failed or stopped. Its messages stay queued, so their replies still come if a
 * person starts it again.
 */
export async function reportEndings({ state, team }: Member): Promise<never> {
  const { reports } = team;
  for (;;) {
    await condition(() => state.orders.waiting.length === 0 && endingOf(state) !== reports.last);
    const event = endingOf(state);
    if (event === reports.last || state.orders.waiting.length > 0) continue;
    reports.last = event;
    if (!event) continue;
    const cause = team.stoppedBy === "person" ? "A person has stopped it." : explainState(state);
    addReports(state, `report-${state.sessionId}-${++reports.count}`, { event, cause }, event === "failed");
  }
}

/** A stop that the parent has caused is no news. Nor is a stop of the whole fleet, since then no seat is left waiting. */
function endingOf(state: SessionState): "failed" | "stopped" | null {
  const { stoppedBy } = state.team ?? {};
  if (!isAtRest(state)) return null;
  if (state.phase.is === "failed") return "failed";
  return stoppedBy === undefined || stoppedBy === "person" ? "stopped" : null;
}

/** Handles the `leftStopped` signal: part of a stopped fleet runs again, and may be waiting for this seat. */
export function noteLeftStopped({ team }: SessionState): void {
  if (team?.stoppedBy === "fleet") team.stoppedBy = "person";
}

export const hasUntoldRequests = (state: SessionState): boolean => listAwaitingSeats(state).length > 0;

/** Tells the parent, and each seat that awaits a reply, that none will come. Returns once all letters are posted. */
export async function reportRemoval(seat: Seat): Promise<void> {
  const { state, team } = memberOf(seat);
  const [order] = state.orders.waiting;
  const isWithParent = order?.do === "rm" && order.reason === "parent";
  if (!isWithParent) addReports(state, `removed-${state.sessionId}`, { event: "removed", cause: null }, true);
  state.messages.queue = [];
  team.owed = [];
  await condition(() => team.outbox.length === 0);
}

function addReports(
  state: SessionState,
  name: string,
  news: Pick<Report, "event" | "cause">,
  tellsParent: boolean,
): void {
  const awaiting = listAwaitingSeats(state);
  const parent = tellsParent ? state.team?.parentage?.parent : undefined;
  const receivers = new Map([...awaiting, ...(parent ? [parent] : [])].map((seat) => [seat.sessionId, seat]));
  for (const to of receivers.values()) {
    const isAwaited = awaiting.some(({ sessionId }) => sessionId === to.sessionId);
    state.team?.outbox.push({ is: "report", to, label: `${OWN_ID_PREFIX}${name}`, isAwaited, ...news });
  }
}

function listAwaitingSeats({ messages, team }: SessionState): SeatRef[] {
  const queued = messages.queue.flatMap(({ from }) => (from?.kind === "request" ? [from] : []));
  return [...queued, ...(team?.owed ?? []).map(({ to }) => to)].map(({ name, sessionId }) => ({ name, sessionId }));
}
