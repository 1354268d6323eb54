// The arguments with which a client starts the `seat` workflow.

import type { MessageRef, SessionView, UpOrder } from "./session.ts";
import { type ConversationState, type SeatOrder, STATE_FORMAT } from "./state.ts";
import type { Parentage } from "./team.ts";

/** The input that begins a session. `id` is the id of the `up` order that it applies. */
export interface SeatStart extends Pick<UpOrder, "id" | "identity" | "plan"> {
  format: typeof STATE_FORMAT;
  fork?: ForkSource;
  /** Set for a seat that an agent has spawned. `host` is the name of its parent's host. */
  child?: { parentage: Parentage; task: MessageRef; host: string | null };
  /** The orders that were accepted after that one. */
  later?: SeatOrder[];
}

export function seatStart({ id, identity, plan }: Pick<UpOrder, "id" | "identity" | "plan">): SeatStart {
  return { format: STATE_FORMAT, id, identity, plan };
}

/** What a fork is made from. */
export interface ForkSource {
  parent: Pick<SessionView, "name" | "sessionId" | "host" | "lineage">;
  origin: NonNullable<ConversationState["origin"]>;
  /** The fork works in its parent's files, and not in a clone of its own. */
  inPlace: boolean;
}

/**
 * The argument of a `seat` workflow that recovers a lost seat. The order that caused the recovery follows as a signal.
 */
export interface SeatRecovery {
  format: typeof STATE_FORMAT;
  recover: { fleet: string; name: string };
  /** What `up` would start if the seat were new. */
  start?: SeatStart;
}
