// Seats that hand work to each other: the tools that an agent calls, and what seats tell each other. The workflow's
// side is in team/.

import type { Decision } from "./events.ts";
import type { Usage } from "./jobs.ts";

/** The name of the built-in MCP server. */
export const TOOL_SERVER = "holdfast";

export const TEAM_TOOLS = ["spawn", "send", "list", "stop", "ask_human", "note", "remind"] as const;

export const TEAM_LIMITS = {
  maxChildren: 4,
  maxDepth: 1,
  /** Stopped children keep their sandboxes, so they are limited too. */
  keptChildren: 200,
  reminders: 500,
  questions: 10,
  maxReminderMs: 30 * 24 * 3_600_000,
  /** A call travels in a Temporal payload. This is the limit for a prompt, a message, a reminder and an answer. */
  textBytes: 100_000,
  questionLength: 4000,
  noteLength: 500,
  budgetWindowMs: 24 * 3_600_000,
  /** A child's `suspend_after`, unless its role sets one. */
  suspendAfterMs: 30_000,
};

/** A call of a team tool. The host has checked its arguments' form, and scrubbed its texts of secrets. */
export type ToolCall = {
  /** Unique in the session, and safe as a file's name. */
  id: string;
} & (
  | { tool: "spawn"; role: string; name: string; prompt: string }
  | { tool: "send"; seat: string; text: string; key: string }
  | { tool: "list" }
  | { tool: "stop"; seat: string }
  | { tool: "ask_human"; question: string }
  | { tool: "note"; text: string }
  | { tool: "remind"; afterMs: number; text: string }
);

/** The argument of the `toolCall` signal. The host takes `sessionId` from the sandbox in which it found the call. */
export interface ToolCallSignal {
  sessionId: string;
  call: ToolCall;
}

/** What the model is told. */
export interface ToolResult {
  text: string;
  isError: boolean;
}

/** One session of a seat in the same fleet. A later seat of the same name is another. */
export interface SeatRef {
  name: string;
  sessionId: string;
}

/** A child's place in its tree. */
export interface Parentage {
  parent: SeatRef;
  role: string;
  /** The children of a seat that no agent has spawned have depth 1. */
  depth: number;
  /** The session at the top of the tree. */
  rootSessionId: string;
  /** The greatest depth that its ancestors allow. */
  maxDepth: number;
}

/** Where a message comes from, if no person has sent it. Only a `request` is replied to. */
export type MessageOrigin =
  /** A `send` has a `key`, and a child's task has none. */
  | ({ kind: "request"; key?: string } & SeatRef)
  /** A reply, or the report that a seat has failed, stopped or been removed. */
  | ({ kind: "reply" } & SeatRef)
  | { kind: "reminder" }
  /** A person's answer to `ask_human`. */
  | { kind: "answer" };

/** What a seat publishes about its team. */
export interface TeamView {
  parentage?: Parentage;
  /** The agent's last `note`. */
  progress?: { text: string; at: string };
  /** What the seat and all its descendants have used, including those that were removed. */
  usage?: Usage;
  /** The seat has or had descendants, and it or one of them has worked without reporting a cost. */
  isCostPartial?: boolean;
  budget?: { limitUsd: number; spentUsd: number };
  /** The seat whose used-up budget holds this seat's queue: itself, or an ancestor. */
  heldBy?: string;
  /** Why a stopped child was stopped. After `parent`, it comes back with its parent. */
  stoppedBy?: StopCause;
}

/** `parent` means that the parent has stopped, and `tool` that the parent's agent has called `stop`. */
export type StopCause = "parent" | "tool";

/** How a request ended. */
export type RequestOutcome = "answered" | "interrupted" | "skipped" | "withdrawn" | "no-turn" | "lost";

/** A message that one seat has yet to get to another. */
export type Letter = { to: SeatRef; label: string } & (
  | { is: "reply"; outcome: RequestOutcome; turns: string[]; key?: string; isPartial?: boolean }
  | { is: "report"; event: "failed" | "stopped" | "removed"; cause: string | null; isAwaited: boolean }
);

/** What the journal still says of the team of a seat that has no record. */
export interface TeamRemains {
  parentage?: Parentage;
  children: (SeatRef & { role: string })[];
  /** The latest requests that the seat was given, by their keys in the store. */
  requests: { request: string; from: MessageOrigin & { kind: "request" } }[];
  /** The reminders that it has yet to get. */
  reminders: { id: string; label: string; dueAt: number; fingerprint: string }[];
  spending?: Spending;
}

/** A message from a seat to itself. A question that was dismissed has no `answer`. */
export type OwnMessage =
  | { kind: "reminder"; text: string }
  | { kind: "answer"; question: string; answer: string | null; isReplyOwed: boolean };

/** A child's branch, as its parent can get it. */
export type OfferedBranch =
  | {
      branch: string;
      /** The shell command with which the parent gets the branch's commit as FETCH_HEAD. */
      fetch: string;
      commit: string;
      /** What else the parent should know, such as that the child has uncommitted changes. Whole sentences. */
      remark?: string;
    }
  | { fault: string };

/** What one seat of a tree has spent. Only that seat writes it, and it outlives the seat. */
export interface Spending extends SeatRef {
  parentSessionId: string | null;
  usage: Usage | null;
  reportsCost: boolean;
  /** What the seat has spent within the budget's window, as pairs of a time and dollars. */
  costs: [at: number, usd: number][];
  /** `since` is when a person last granted the budget anew. */
  budget?: { limitUsd: number; since: number };
}

/** What follows for one seat from the spending of its whole tree. */
export interface SpendingSummary {
  usage: Usage | null;
  isCostPartial: boolean;
  /** What counts against the seat's own budget. */
  spentUsd: number;
  /** The seat or one of its ancestors has a budget. */
  isBudgeted: boolean;
  /** The nearest of those budgets that is used up. */
  exhausted: (SeatRef & { limitUsd: number }) | null;
  /** When costs will have left the window, so that the summary should be made again. */
  validUntil: number | null;
}

/** A decision that holds up no turn, and so may be open beside another. */
export const isStanding = ({ reason }: Pick<Decision, "reason">): boolean =>
  reason === "question" || reason === "budget";
