// How long a repository's session waits for whatever holds it up.

import { limitsOf, type ScanInput, type ScanResult, type SessionState, scanTimeoutOf } from "../contract/index.ts";
import { type StalledCall, watchCancellation } from "../runtime/activities.ts";
import { backgroundStepTimeout } from "../session/setup.ts";
import type { Session } from "../session/state.ts";

/** Returns a background task that aborts overdue calls. Call this in the workflow's own scope. */
export function createDeadlineEnforcer(
  { state, calls }: Session,
  { hopeless = [] }: ScanInput,
  result: Pick<ScanResult, "gaveUpOn">,
): () => Promise<never> {
  const isCancelled = watchCancellation();
  const { finalCallTimeoutMs } = limitsOf(state.plan);
  let hasFailed = false;

  function timeoutOf({ call, subject = "" }: StalledCall): number {
    // The session does not wait for its journal, so those writes have no deadline until it ends, and leave no gap.
    if (call === "record" && !state.sandbox.isEnding) return Number.POSITIVE_INFINITY;
    if (hopeless.includes(subject)) return 0;
    if (isCancelled() || hasFailed) return finalCallTimeoutMs;
    return Math.min(scanTimeoutOf(state.plan), backgroundStepTimeout(state, call) ?? Number.POSITIVE_INFINITY);
  }

  function onAbort({ call, subject }: StalledCall): void {
    // A background step fails alone, at its own time limit.
    if (hasFailed || backgroundStepTimeout(state, call) !== undefined) return;
    hasFailed = true;
    result.gaveUpOn = subject;
  }
  return () => calls.enforceDeadlines(timeoutOf, onAbort);
}

export const hasWaitedTooLong = ({ wait, plan }: SessionState): boolean =>
  wait !== undefined && Date.now() - Date.parse(wait.since) > scanTimeoutOf(plan);

export const hasLostTooManyBoots = ({ crashes, plan, beganInFormat1 }: SessionState): boolean =>
  !beganInFormat1 && (crashes.lostBoots ?? 0) >= limitsOf(plan).maxLostBoots;
