// The activities that start a seat's children and carry its messages, with their arguments and results.

import type { Order, SandboxRef, SessionStateName } from "./session.ts";
import type {
  Letter,
  OfferedBranch,
  OwnMessage,
  Parentage,
  SeatRef,
  Spending,
  SpendingSummary,
  StopCause,
  ToolCall,
  ToolResult,
} from "./team.ts";

/** What the tools tell an agent of another seat. */
export interface PeerStatus extends SeatRef {
  state: SessionStateName;
  activity: string;
  queued: number;
  waitsFor: string | null;
  progress: string | null;
  costUsd: number | null;
  stoppedBy?: StopCause;
}

export interface SpawnRequest {
  child: SeatRef;
  parentage: Parentage;
  prompt: string;
  /** The parent's host, which the child shares. */
  host: { queue: string; name: string | null };
}

export type SpawnResult =
  /** `remark` has whole sentences about the child's workspace. */
  { is: "started"; remark: string } | { is: "name-taken" } | { is: "failed"; cause: string };

export type SendResult =
  /** An earlier call has used the key. */
  | { is: "repeat"; isSameText: boolean }
  /** `state` is the receiver's, once it had the message. It reports only a later stop by itself. */
  | { is: "queued"; state: SessionStateName }
  | { is: "gone" | "queue-full" | "no-turns" };

/** A seat, as the activities that need no host know it. */
export interface Sender extends SeatRef {
  fleet: string;
  parentage?: Parentage;
}

/** Each of these may run twice. The first three need the seat's host, and the rest run on any. */
export interface TeamActivities {
  answerToolCall(sessionId: string, call: string, result: ToolResult): Promise<void>;
  /** Starts the child on this host, unless it has been started. */
  spawnChild(sandbox: SandboxRef, request: SpawnRequest): Promise<SpawnResult>;
  /** Makes the seat's branch ready for its parent to fetch. Returns null if the seat has no clone. */
  offerBranch(sandbox: SandboxRef, parent: SeatRef): Promise<OfferedBranch | null>;

  /** Leaves out the seats that are gone. A seat without a `sessionId` is whichever has that name now. */
  describePeers(from: Sender, seats: { name: string; sessionId?: string }[]): Promise<PeerStatus[]>;
  sendRequest(
    from: Sender,
    to: SeatRef,
    call: ToolCall & { tool: "send" },
    branch: OfferedBranch | null,
  ): Promise<SendResult>;
  /** A letter to a seat that has been removed is dropped. */
  postLetter(from: Sender, letter: Letter, branch: OfferedBranch | null): Promise<void>;
  /** Returns the message's key, and the digest of its text. */
  saveOwnMessage(from: Sender, label: string, message: OwnMessage): Promise<{ id: string; digest: string }>;
  orderSeats(from: Sender, seats: SeatRef[], order: Exclude<Order, { do: "up" }>): Promise<void>;
  /** Orders the child to stop, and waits briefly for that. Returns null if it is gone. */
  stopChild(from: Sender, child: SeatRef, orderId: string): Promise<PeerStatus | null>;
  /** Stores the seat's spending if it has changed, and signals the seats that the change concerns. */
  syncSpending(from: Sender, own: Spending, change: "usage" | "budget" | null): Promise<SpendingSummary>;
}
