// What a notification contains, and the input of the `notify` workflow. Its receivers are in config.ts.

import type { NotificationType, NotifySeverity } from "./config.ts";
import type { Decision } from "./events.ts";
import type { RepoOutcome } from "./scans.ts";

/** The body that a receiver gets. */
export interface Notification {
  /** The same in each attempt. A reminder has its own id. */
  id: string;
  type: NotificationType;
  text: string;
  at: string;
  fleet: string;
  name: string;
  sessionId?: string;
  decision?: Decision;
  /** For `session:stuck`: what holds the session up. */
  wait?: { cause: string; since: string };
  /** Counts from 1. */
  reminder?: number;
  run?: RunFinishedDetails;
}

/** The details of `run:finished`. Each list of repositories has at most 100 names. */
export interface RunFinishedDetails {
  runId: string;
  state: string;
  newFindings: number;
  /** How many new findings have each severity. */
  severities: Partial<Record<NotifySeverity, number>>;
  /** The first of the most severe findings. Its message is left out, because it may quote the repository. */
  worst?: {
    id: string;
    severity: NotifySeverity;
    rule: string;
    repo: string;
    path: string | null;
    line: number | null;
  };
  failedRepos: number;
  failed: string[];
  partial: string[];
  left: string[];
  /** Only for a fix run: the outcomes that are news, and the first 100 repositories that have one. */
  fix?: {
    outcomes: Partial<Record<RepoOutcome, number>>;
    repos: { name: string; outcome: RepoOutcome; pullRequest: string | null }[];
  };
}

/** The argument of the `notify` workflow. */
export interface NotifyInput {
  notification: Notification;
  /** The receiver's id in the fleet's saved receivers. */
  receiver: string;
  /**
   * For a decision: the workflow to ask whether it is still open, and the number of an event that precedes its answer.
   */
  askedBy?: { workflowId: string; seq: number };
  /** How long the receiver's responses have deferred the notification so far. */
  deferredMs?: number;
}

/** Makes a deferred notification retry now, because its receiver may have been fixed. */
export const RETRY_SIGNAL = "retry";

/** A receiver's response that defers a notification: `refused` needs a person, and `throttled` names a delay. */
export type Deferral = { is: "refused" } | { is: "throttled"; waitMs: number };

export interface NotifyActivities {
  /**
   * Tries once, and throws unless the receiver accepted or deferred it. A number is the time until the next reminder.
   */
  sendNotification(input: NotifyInput): Promise<number | null | Deferral>;
}
