import type { Order, UpOrder } from "../contract/session.ts";
import { newSession, type SessionState } from "../session/state.ts";

/** The argument of the `seat` workflow, at its start and at each roll-over. */
export interface SeatInput {
  state: SessionState;
  orders: Order[];
}

export function firstInput(order: UpOrder, later: Order[] = []): SeatInput {
  return { state: { ...newSession("seat", order.identity, order.plan), obeyed: [order.id] }, orders: later };
}
