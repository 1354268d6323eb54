// Builds a seat's state from its workflow's argument. The client calls this too, so it must not import Temporal.

import type { ForkSource, Order, SeatStart, SessionState, SessionView } from "../contract/index.ts";
import { type Format1State, migrateState } from "../session/format-1.ts";
import { addNotice } from "../session/messages.ts";
import { emit, newSession } from "../session/state.ts";
import { teamOf } from "../session/team.ts";
import { viewOf } from "../session/view.ts";

/** A start, or the state that a roll-over carries. */
export type SeatInput = SeatStart | { state: SessionState } | { state: Format1State; orders: Order[] };

export function initialState(input: SeatInput): SessionState {
  if ("orders" in input) return migrateState(input.state, input.orders);
  if ("state" in input) return { ...input.state, beganInFormat1: undefined };
  const state = newSession("seat", input.identity, input.plan);
  state.orders.done = [input.id];
  state.orders.waiting = input.later ?? [];
  if (input.fork) beginAsFork(state, input.fork);
  if (input.child) beginAsChild(state, input.child);
  return state;
}

/** The view to start the workflow with, so that the seat is listed before any worker has run it. */
export const initialView = (input: SeatInput): SessionView => viewOf(initialState(input));

function beginAsChild(state: SessionState, { parentage, task, host }: NonNullable<SeatStart["child"]>): void {
  teamOf(state).parentage = parentage;
  state.host.name = host;
  state.messages.queue.push(task);
  // If the child loses its record too, its `session:start` still says where it belongs.
  state.journal.unrecorded = state.journal.unrecorded.map((event) => ({ ...event, parentage }));
}

function beginAsFork(state: SessionState, { parent, origin, inPlace }: ForkSource): void {
  const depth = (parent.lineage?.depth ?? 0) + 1;
  state.conversations.lineage = { parent: parent.name, root: parent.lineage?.root ?? parent.name, depth };
  state.conversations.origin = origin;
  state.host.name = parent.host;
  emit(state, "session:fork", { parent: parent.name, parentSessionId: parent.sessionId, depth });
  const files = inPlace
    ? "You work in the same files."
    : "Your workspace is a copy of its own as it was, and you are on a branch of your own.";
  const team = state.plan.team ? " You have no parent and no children: those that it has remain its own." : "";
  addNotice(state, {
    about: "conversation",
    text:
      `This conversation is a fork of ${parent.name}'s, and you are now ${state.name}. ${parent.name} goes on by ` +
      `itself, and does not see what is said here. ${files}${team}`,
  });
}
