import type { Argv, SecretSource } from "./config.ts";
import type { Decision } from "./decisions.ts";

export const NOTIFICATION_TYPES = ["decision:requested", "session:failed", "session:stuck", "run:finished"] as const;
export type NotificationType = (typeof NOTIFICATION_TYPES)[number];

type Severity = "info" | "low" | "medium" | "high" | "critical";

/** A URL is often itself a secret, so receivers stay sealed in the store, and all else names one by an id or its place. */
export type Receiver = {
  on: readonly NotificationType[];
  remindEveryMs?: number;
  /** New findings below this are no news to it. */
  severity?: Severity;
} & ({ webhook: string | { secret: string }; secret?: string } | { command: Argv; cwd: string });

/** A fleet file's `notify`, compiled. */
export interface NotifyConfig {
  receivers: readonly Receiver[];
  secretSources: Readonly<Record<string, SecretSource>>;
  callerEnv: Readonly<Record<string, string>>;
}

/** The body that a receiver gets. */
export interface Notification {
  /** The same in each try. A reminder has its own. */
  id: string;
  type: NotificationType;
  text: string;
  at: string;
  fleet: string;
  name: string;
  sessionId?: string;
  decision?: Decision;
  /** For `session:stuck`: what holds it up. */
  wait?: { cause: string; since: string };
  /** Counts from 1. */
  reminder?: number;
  run?: RunNews;
}

/** What `run:finished` tells. Each list of repositories has at most 100 names. */
export interface RunNews {
  runId: string;
  state: string;
  newFindings: number;
  /** How many of them have each severity. */
  severities: Partial<Record<Severity, number>>;
  /** The first of the most severe. Its message may quote the repository, so that does not leave the machine. */
  worst?: { id: string; severity: Severity; rule: string; repo: string; path: string | null; line: number | null };
  failedRepos: number;
  failed: string[];
  partial: string[];
  left: string[];
}

/** The argument of the `notify` workflow. */
export interface NotifyInput {
  notification: Notification;
  /** Its id in the fleet's saved receivers. */
  receiver: string;
  /** For a decision: where to look whether it is still open, and an event from before it was answered. */
  askedBy?: { workflowId: string; seq: number };
  /** How long the receiver's answers have put it off so far. */
  deferredMs?: number;
}

/** Tells a notification that has been put off to try now, since its receiver may have been mended. */
export const RETRY_SIGNAL = "retry";

/** An answer that says when to try again: `refused` calls for a person, and `throttled` names a wait. */
export type Deferral = { is: "refused" } | { is: "throttled"; waitMs: number };

export interface NotifyActivities {
  /** Tries once, and throws unless the receiver took it or put it off. A number is the time until a reminder. */
  sendNotification(input: NotifyInput): Promise<number | null | Deferral>;
}
