// How long a repository's session bears with what holds it up.

import { DEFAULT_SCAN_TIMEOUT_MS, limitsOf, type Plan } from "../contract/plan.ts";
import type { ScanInput } from "../contract/scans.ts";
import { patienceOfStep } from "../session/background.ts";
import type { Session } from "../session/session.ts";
import type { SessionState } from "../session/state.ts";
import { cancellationSeen, type HeldCall } from "../waits.ts";

export const timeoutOf = (plan: Plan): number => plan.timeoutMs ?? DEFAULT_SCAN_TIMEOUT_MS;

/** Call it in the workflow's own scope. */
export function scanPatience({ state, calls }: Session, { hopeless = [] }: ScanInput): (held: HeldCall) => number {
  const isCancelled = cancellationSeen();
  const { lastPatienceMs } = limitsOf(state.plan);
  return ({ call, subject = "" }) => {
    // The journal holds no work up, and has no gap while the session lives.
    if (call === "record" && !state.sandbox.isEnding) return Number.POSITIVE_INFINITY;
    if (hopeless.includes(subject)) return 0;
    if (isCancelled() || calls.gaveUpOn !== undefined) return lastPatienceMs;
    return Math.min(timeoutOf(state.plan), patienceOfStep(state, call) ?? Number.POSITIVE_INFINITY);
  };
}

export const hasWaitedTooLong = ({ wait, plan }: SessionState): boolean =>
  wait !== undefined && Date.now() - Date.parse(wait.since) > timeoutOf(plan);

export const hasLostTooManyBoots = ({ crashes, plan, beganInFormat1 }: SessionState): boolean =>
  !beganInFormat1 && (crashes.lostBoots ?? 0) >= limitsOf(plan).mostLostBoots;
