// Verifies the base or a patch: first with the scanner, and then with `verify`. Each runs in a sandbox of its own, so
// that the repository's tests cannot touch the scanner's report.

import { CancelledFailure, executeChild, isCancellation, workflowInfo } from "@temporalio/workflow";
import {
  type Check,
  type CheckInput,
  type FixInput,
  type Plan,
  type ScanResult,
  STATE_FORMAT,
  type Verdict,
  WORKFLOW_TASK_TIMEOUT,
} from "../contract/index.ts";
import { rootMessageOf, watchCancellation } from "../runtime/activities.ts";
import type { RepoSession } from "../scan/repo-session.ts";
import { enterSuspended } from "../session/phase.ts";

const NOTES: Record<Check["of"], string> = {
  base: "The repository is being checked, before its fixer starts.",
  patch: "Its patch is being verified.",
};

/** Returns the verdict of the first check that does not pass, or else of the last. */
export async function runChecks(self: RepoSession, input: FixInput, of: Check["of"]): Promise<Verdict> {
  const { session } = self;
  const { scanner, verifier } = input.checks;
  enterSuspended(session.state);
  session.state.note = { is: "remark", text: NOTES[of] };
  await session.flush({ unlessStalled: true });
  const judge = async (plan: Plan, by: Check["by"]): Promise<Verdict> => {
    const verdict = await runCheck(self, input, plan, { by, of });
    if (of === "base" || !verdict.isDoubtful) return verdict;
    // If the base now fails too, as when a registry is down, the patch is not to blame and no attempt is spent on it.
    const base = await runCheck(self, input, plan, { by, of: "base" });
    if (base.outcome === "verified")
      return { ...verdict, error: `${verdict.error}\nWithout the patch, the same check passes.` };
    return {
      outcome: "failed",
      error: `Its patch could not be verified, since the check now fails without it too.\n${base.error}`,
    };
  };
  let verdict = await judge(scanner, "scanner");
  if (verdict.outcome === "verified" && verifier) verdict = await judge(verifier, "verifier");
  session.state.note = null;
  return verdict;
}

async function runCheck(self: RepoSession, input: FixInput, plan: Plan, check: Check): Promise<Verdict> {
  const { fleet, scan, repo, hopeless } = input;
  const { workflowId, taskQueue } = workflowInfo();
  const isCancelled = watchCancellation();
  // The counter survives a move to another host, so no id is used twice.
  const sessionId = `${input.sessionId}-${check.by === "scanner" ? "scan" : "verify"}${++self.session.state.counter}`;
  const child: CheckInput = {
    format: STATE_FORMAT,
    sessionId,
    hostQueue: taskQueue,
    fleet,
    scan,
    repo,
    plan,
    hopeless,
    check,
  };
  const { gaveUpOn, ...verdict }: ScanResult & Verdict = await executeChild("check", {
    args: [child],
    workflowId: `${workflowId}/${sessionId}`,
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    parentClosePolicy: "REQUEST_CANCEL",
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
  }).catch((error: unknown) => {
    if (isCancellation(error)) throw error;
    return { outcome: "failed", error: `Its check broke off: ${rootMessageOf(error)}` };
  });
  // A cancelled check returns an ending and does not throw.
  if (isCancelled() || (verdict as ScanResult).outcome === "cancelled")
    throw new CancelledFailure("The fix was cancelled.");
  self.gaveUpOn ??= gaveUpOn;
  return verdict;
}
