// The activities that start a seat's children and carry its messages, with their arguments and results.

import type { Order, SandboxRef, SessionStateName } from "./session.ts";
import type {
  Letter,
  OfferedBranch,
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
  /** The first line of what it waits for. */
  waitsFor: string | null;
  progress: string | null;
  costUsd: number | null;
  stoppedBy?: StopCause;
}

export interface SpawnRequest {
  child: SeatRef;
  parentage: Parentage;
  prompt: string;
}

export type SpawnResult =
  /** `remark` has whole sentences about the child's workspace. */
  { is: "started"; remark: string } | { is: "name-taken" };

export type SendResult =
  | { is: "queued"; state: SessionStateName }
  /** An earlier call has used the key. */
  | { is: "repeat"; isSameText: boolean }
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
  sendRequest(from: Sender, to: SeatRef, call: ToolCall & { tool: "send" }): Promise<SendResult>;
  /** A letter to a seat that has been removed is dropped. */
  postLetter(from: Sender, letter: Letter, branch: OfferedBranch | null): Promise<void>;
  /** Stores the text of a message from the seat to itself, and returns its key. */
  saveOwnMessage(from: Sender, label: string, text: string): Promise<string>;
  orderSeats(from: Sender, seats: SeatRef[], order: Exclude<Order, { do: "up" }>): Promise<void>;
  /** Stores the seat's spending, if given, and signals the seats that this concerns. */
  syncSpending(from: Sender, own: Spending | null): Promise<SpendingSummary>;
}
