// What a session writes to its journal, and the decisions that it asks a person to make.

import type { FailureKind } from "./jobs.ts";
import type { ResumeToken } from "./resume-token.ts";

export type EventType =
  | "session:start"
  | "session:config"
  | "session:resume"
  | "session:fresh"
  | "session:fork"
  | "session:suspend"
  | "session:stop"
  | "session:failed"
  | "session:stuck"
  | "session:recover"
  | "session:end"
  | "sandbox:ready"
  | "setup:done"
  | "setup:failed"
  | "mcp:skipped"
  | "token:captured"
  | "agent:ready"
  | "agent:exit"
  | "message:delivered"
  | "message:withdrawn"
  | "turn:done"
  | "turn:failed"
  | "turn:skipped"
  | "check:done"
  | "branch:moved"
  | "branch:failed"
  | "decision:requested"
  | "decision:made"
  | "decision:withdrawn"
  | "child:spawned"
  | "child:stopped"
  | "message:sent"
  | "reminder:set"
  | "agent:note"
  | "tool:refused"
  | "network:denied"
  | "run:finished"
  // No session emits `journal:gap`. Readers insert it where events are missing.
  | "journal:gap";

export type EventDetails = Record<string, string | number | boolean | object | null | undefined>;

export interface SessionEvent extends EventDetails {
  /** Counts from 1 in each session. */
  seq: number;
  at: string;
  sessionId: string;
  fleet: string;
  name: string;
  type: EventType;
}

/** Why an agent cannot be resumed. */
export type RecoveryReason =
  | "host-lost"
  | "resume-failed"
  | "crash-loop"
  | "pinned-unavailable"
  | "launch-only"
  | "no-token"
  | "token-mismatch"
  | "conversation-gone";

export type Reason = RecoveryReason | "turn-failed" | "permission" | "needs-input" | "publish" | "question" | "budget";

export const CHOICES = [
  "fresh",
  "retry",
  "stop",
  "restore",
  "token",
  "skip",
  "allow",
  "deny",
  "dismiss",
  "publish",
  "discard",
  "answer",
  "continue",
] as const;

export type Choice = (typeof CHOICES)[number];

export interface Decision {
  id: string;
  fleet: string;
  name: string;
  reason: Reason;
  /** One line that says what is asked. Any further lines are details, such as a tool's input or the screen. */
  message: string;
  choices: Choice[];
  since: string;
  /** With the choice `restore`: when the snapshot was taken. */
  snapshotAt?: string;
  /** For `turn-failed`: how the turn failed. */
  failure?: FailureKind;
  /** For `permission`: the tool that the agent wants to use. */
  tool?: string;
  /** For `permission`: the id of the request that this one has just replaced. */
  replaces?: string;
}

/** The argument of the `decide` signal. */
export interface Answer {
  decision: string;
  choice: Choice;
  by?: string;
  /** With the choice `answer`, this is what the agent is told. */
  note?: string;
  /** With the choice `token`. */
  token?: ResumeToken;
  /** Lets the sender tell its own answer from an earlier one. */
  request?: string;
}

/** How a decision ended: the answer to the `verdict` query. A null choice means that it was withdrawn. */
export interface DecisionResult {
  decision: string;
  choice: Choice | null;
  request: string | null;
}

/** Whether a live agent is waiting for the answer, in which case its seat is still `running`. */
export const isDialog = ({ reason }: Decision): boolean => reason === "permission" || reason === "needs-input";
