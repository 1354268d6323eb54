// Anything that holds up a session or a run is a "wait". The server retries a failing activity, which adds nothing to
// the history, and the worker signals the cause. The workflow shows the cause, notifies a person if it lasts, and
// cancels the call at its deadline, if it has one. The workflow's side is in runtime/.

import type { SessionActivities } from "./activities.ts";
import { backoffMs } from "./backoff.ts";
import type { ErrorCode } from "./errors.ts";
import type { FixActivities } from "./fixes.ts";
import type { RunActivities, ScanActivities } from "./scans.ts";
import type { Wait } from "./session.ts";
import type { TeamActivities } from "./team-activities.ts";

/** A worker sends this to say why an activity has not ended. */
export const WAIT_SIGNAL = "wait";

/** The memo under which a run publishes its own `RunWait`, or null. A session's is in its view. */
export const WAIT_MEMO = "wait";

export interface WaitUpdate {
  /** The `callName` of the activity. */
  call: string;
  /** Null if a later attempt is under way, which may legitimately take hours. */
  cause: string | null;
  /** What has failed, named the same for every call that it holds up. An attempt that is only slow has none. */
  subject?: string;
}

export interface RunWait extends Wait {
  runId: string;
}

/** What a person is told about a wait that lasts. */
export interface StuckReport extends Wait {
  /** Reports with the same id make a single notification. */
  id: string;
  fleet: string;
  name: string;
  sessionId?: string;
  runId?: string;
}

export interface WaitActivities {
  announceStuck(report: StuckReport): Promise<void>;
}

type ActivityName = keyof (SessionActivities & ScanActivities & FixActivities & RunActivities & TeamActivities);

/** Names a call of an activity. Concurrent calls differ in their second argument, which is a job's key. */
export const callName = (activity: string, [, key]: readonly unknown[]): string =>
  typeof key === "string" ? `${activity} ${key}` : activity;

/** The workflow cannot continue without these, so every error of theirs is retried. */
const NO_FALLBACK_ACTIVITIES: readonly string[] = [
  ...(["endBoot", "destroySandbox", "watchJob", "reportJob", "markDelivered", "record"] satisfies ActivityName[]),
  ...(["recoverSeat", "recordUsage", "recordOutcome", "recordRefusal", "closeRun"] satisfies ActivityName[]),
  ...(["spawnChild", "sendRequest", "postLetter", "saveOwnMessage"] satisfies ActivityName[]),
  ...(["describePeers", "orderSeats", "stopChild", "syncSpending"] satisfies ActivityName[]),
  ...["announceStuck", "place", "supersede", "answer"],
];

/** These are retried while a vault is locked, a git server is down, or a file awaits approval. */
const STARTUP_ACTIVITIES: readonly string[] = [
  ...(["openSandbox", "runStep", "restoreSnapshot", "probe", "launch"] satisfies ActivityName[]),
  ...(["openRun", "checkOut", "openFix", "checkOutForCheck", "takePatch"] satisfies ActivityName[]),
  ...(["planPublishing", "publishFix"] satisfies ActivityName[]),
];

/** These may run for a long time without that counting as a wait. */
export const LONG_RUNNING_ACTIVITIES: readonly string[] = [
  "awaitFreeSlot",
  "keepFindings",
  "judgeCheck",
  "applyRetention",
] satisfies ActivityName[];

/** Whether a `HoldfastError` is retried, as any other error is. Otherwise it is thrown in the workflow. */
export function isRetriedError(activity: string, code: ErrorCode): boolean {
  if (activity === "deliver") return code !== "not-found";
  // The workflow itself waits for the forge, so that it can let go of the scan's lock meanwhile.
  if (activity === "publishFix" && code === "unreachable") return false;
  const passes = code === "missing-secret" || code === "unreachable" || code === "unapproved";
  return NO_FALLBACK_ACTIVITIES.includes(activity) || (passes && STARTUP_ACTIVITIES.includes(activity));
}

/**
 * The first retries are quick. Later ones come after a tenth of the time that has passed, and at least once a minute.
 */
export function retryDelayMs(attempt: number, waitedMs: number): number {
  return Math.min(Math.max(backoffMs(attempt, 50, 3000), waitedMs / 10), 60_000);
}
