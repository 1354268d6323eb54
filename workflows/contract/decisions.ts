export type Reason =
  | "host-lost"
  | "resume-failed"
  | "crash-loop"
  | "pinned-unavailable"
  | "launch-only"
  | "no-token"
  | "token-mismatch"
  | "conversation-gone";

export const CHOICES = ["fresh", "retry", "stop", "restore", "token"] as const;
export type Choice = (typeof CHOICES)[number];

export interface Decision {
  id: string;
  fleet: string;
  name: string;
  reason: Reason;
  message: string;
  choices: Choice[];
  since: string;
  /** With the choice `restore`: when the snapshot was taken. */
  snapshotAt?: string;
}

/** The argument of the `decide` signal. */
export interface Answer {
  decision: string;
  choice: Choice;
  by?: string;
  note?: string;
  /** With the choice `token`. */
  token?: string;
  /** Lets the sender tell its own answer from an earlier one. */
  request?: string;
}

/** What became of a decision: the answer to the `verdict` query. Without a choice, it was withdrawn. */
export interface Verdict {
  decision: string;
  choice: Choice | null;
  request: string | null;
}

export const decisionId = (sessionId: string, count: number): string => `${sessionId}.${count}`;

export const sessionOfDecision = (id: string): string => id.slice(0, Math.max(0, id.lastIndexOf(".")));
