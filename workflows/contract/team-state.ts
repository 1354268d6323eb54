// What a seat's workflow keeps of its team. It is part of the session's state, and so is stored.

import type { Usage } from "./jobs.ts";
import type {
  Letter,
  Parentage,
  SeatRef,
  Spending,
  SpendingSummary,
  StopCause,
  TeamView,
  ToolCall,
  ToolResult,
} from "./team.ts";

export interface TeamState {
  parentage?: Parentage;
  /** Who ordered the last stop, if anybody did. `fleet` means that every seat was stopped, and still is. */
  stoppedBy?: StopCause | "person" | "fleet";
  isLeaving?: boolean;
  progress?: TeamView["progress"];
  readonly calls: ToolCallState;
  children: Child[];
  /** The requests that the agent has been given, and that have no reply yet. */
  owed: OwedReply[];
  /** The first letter stays here until it has been posted. */
  outbox: Letter[];
  /** The failure or stop that was last reported, until the seat is started again. `count` numbers the reports. */
  readonly reports: { last: "failed" | "stopped" | null; count: number };
  reminders: Reminder[];
  /** Only the first is being asked. */
  questions: AgentQuestion[];
  readonly budget: BudgetState;
}

export interface ToolCallState {
  /** The first call stays here until it has been answered. */
  waiting: ToolCall[];
  /** The result of the first call, once that has been carried out. */
  result?: ToolResult;
  /** The ids of the most recently answered calls. */
  done: string[];
  /** When each call of the last hour that counts against `messagesPerHour` was made. */
  sentAt: number[];
  /** Set from a call that this limit has refused until the time at which the next is allowed. */
  refusedUntil?: number;
}

export interface Child extends SeatRef {
  role: string;
  /** The call that is starting the child. Until that has ended, the child may or may not exist. */
  startedBy?: string;
  /** The last order that the child got because of its parent's own state. */
  ordered: "down" | "resume";
}

export interface OwedReply {
  to: SeatRef;
  /** The request's key in the store, and the `key` that its sender gave. */
  request: string;
  key?: string;
  /** The messages whose turns the reply still lacks: the request, and a person's answer to each question about it. */
  awaited: string[];
  /** The completed turns whose replies make up the reply. */
  turns: string[];
  /** One of those messages was withdrawn, or its turn was not completed. */
  isPartial?: boolean;
}

export interface Reminder {
  /** The message's key in the store, and its id. */
  id: string;
  label: string;
  dueAt: number;
  /** Tells a repeated call from a new one. */
  fingerprint: string;
}

export interface AgentQuestion {
  /** The id that the answer will have as a message. */
  label: string;
  text: string;
  /** Null if the question was dismissed. */
  answer?: string | null;
}

export interface BudgetState {
  costs: Spending["costs"];
  /** How much of the seat's total cost has been entered in `costs`. */
  countedUsd: number;
  /** When a person last granted the budget anew. */
  grantedAt: number;
  /** What the store has of this seat. */
  stored: { usage: Usage | null; budget: Spending["budget"] } | null;
  summary: SpendingSummary | null;
  /** The summary is out of date while fewer refreshes are `served` than were `asked` for. */
  asked: number;
  served: number;
}
