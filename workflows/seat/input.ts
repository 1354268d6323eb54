import type { Order, SessionView, UpOrder } from "../contract/session.ts";
import { tellOfConversation } from "../session/conversation.ts";
import { emit, newSession, type SessionState } from "../session/state.ts";

/** The argument of the `seat` workflow, at its start and at each roll-over. */
export interface SeatInput {
  state: SessionState;
  orders: Order[];
}

export function firstInput(order: UpOrder, later: Order[] = []): SeatInput {
  return { state: { ...newSession("seat", order.identity, order.plan), obeyed: [order.id] }, orders: later };
}

export function forkInput(
  { id, identity, plan }: Pick<UpOrder, "id" | "identity" | "plan">,
  parent: SessionView & { inPlace: boolean },
  origin: SessionState["origin"],
): SeatInput {
  const depth = (parent.lineage?.depth ?? 0) + 1;
  const lineage = { parent: parent.name, root: parent.lineage?.root ?? parent.name, depth };
  const state = { ...newSession("seat", identity, plan), host: parent.host, lineage, origin, obeyed: [id] };
  emit(state, "session:fork", { parent: parent.name, parentSessionId: parent.sessionId, depth });
  const files = parent.inPlace ? "You work in the same files." : "Your workspace is a new clone, without its changes.";
  tellOfConversation(
    state,
    `is a fork of ${parent.name}'s, and you are now ${identity.name}. ${parent.name} goes on by itself, and does not ` +
      `see what is said here. ${files}`,
  );
  return { state, orders: [] };
}
