// Starts a `scan` or `fix` workflow for each repository of a run, and follows it until it frees its slot.

import { WorkflowExecutionAlreadyStartedError } from "@temporalio/common";
import {
  CancellationScope,
  condition,
  getExternalWorkflowHandle,
  isCancellation,
  sleep,
  startChild,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type ActiveScan,
  type FixInput,
  NO_RESULT_MESSAGE,
  type RepoEnding,
  type RepoRef,
  type RunActivities,
  type RunInput,
  type RunProgress,
  repoWorkflowId,
  type ScanInput,
  type ScanResult,
  STATE_FORMAT,
  WORKFLOW_TASK_TIMEOUT,
} from "../contract/index.ts";
import { rootMessageOf } from "../runtime/activities.ts";

const MIN_RETRY_DELAY_MS = 500;
const MAX_RETRY_DELAY_MS = 15_000;
const MAX_TIMED_OUT_SUBJECTS = 50;

/**
 * `taken`: another run's session holds the repository. An ending means that the session's workflow ended abnormally.
 */
type Attempt = "done" | "taken" | RepoEnding;

export const shouldContinueAsNew = (): boolean => workflowInfo().continueAsNewSuggested;

interface RepoVisitor {
  /** The work of one slot: follows a repository to its end, or to the point where it waits for a person. */
  visit(repo: RepoRef): Promise<"done" | "deferred">;
  /** The sessions of those visits that have nothing left to do but wait for them. */
  children: ReadonlySet<ActiveScan>;
}

export function createRepoVisitor(
  run: RunInput & { runId: string },
  activities: RunActivities,
  parked: ReadonlySet<number>,
  progress: Pick<RunProgress, "hopeless">,
): RepoVisitor {
  const { fleet, scan, runId } = run;
  const work = describeWork(run);
  const { plan } = work;
  const children = new Set<ActiveScan>();

  function recordTimedOutSubject(subject: string): void {
    progress.hopeless = [...new Set([...(progress.hopeless ?? []), subject])].slice(-MAX_TIMED_OUT_SUBJECTS);
  }

  const visit: RepoVisitor["visit"] = async (repo) => {
    const session = { sessionId: `${runId}-${repo.index}`, hostQueue: workflowInfo().taskQueue };
    const input = { format: STATE_FORMAT, ...session, ...work, fleet, scan, repo, hopeless: progress.hopeless };
    const target = { runId, config: plan.config, repo };
    for (let delayMs = MIN_RETRY_DELAY_MS; ; delayMs = Math.min(delayMs * 1.5, MAX_RETRY_DELAY_MS)) {
      if (plan.agent.reportsCost && (await activities.noteIfOverBudget(target))) return "done";
      const attempt = await attemptSession(input, children, () => parked.has(repo.index), recordTimedOutSubject);
      if (attempt === "done") return "done";
      if (attempt !== "taken") {
        await CancellationScope.nonCancellable(() => activities.recordBreak({ repo, ...attempt }));
        return "done";
      }
      if (await activities.noteIfParked(target)) return "done";
      if (shouldContinueAsNew()) return "deferred";
      await sleep(delayMs);
    }
  };
  return { visit, children };
}

/** Returns the part of a session's input that says what to run. */
function describeWork({
  plan,
  fix: request,
}: RunInput): Pick<ScanInput, "plan"> & Partial<Pick<FixInput, "checks" | "attempts">> {
  const { fix, ...scanner } = plan;
  if (!request || !fix) return { plan: scanner };
  return { plan: fix.fixer, checks: { scanner, verifier: fix.verifier }, attempts: fix.attempts };
}

async function attemptSession(
  input: ScanInput,
  children: Set<ActiveScan>,
  isParked: () => boolean,
  onTimeout: (subject: string) => void,
): Promise<Attempt> {
  let child: ActiveScan | undefined;
  let attempt: Attempt | undefined;
  let childScope: CancellationScope | undefined;
  // The child is shielded from the run's cancellation and cancelled by hand, so that a parked one is spared.
  void CancellationScope.nonCancellable(async () => {
    childScope = new CancellationScope();
    attempt = await childScope.run(() =>
      runChild(input, onTimeout, (started) => {
        child = started;
        children.add(child);
      }),
    );
  });
  const slotIsFree = (): boolean => attempt !== undefined || isParked();
  try {
    await condition(slotIsFree);
  } catch (error) {
    if (!isCancellation(error)) throw error;
    if (!slotIsFree()) childScope?.cancel();
    await CancellationScope.nonCancellable(() => condition(slotIsFree));
  }
  if (child) children.delete(child);
  return attempt ?? "done";
}

async function runChild(
  input: ScanInput,
  onTimeout: (subject: string) => void,
  onStart: (child: ActiveScan) => void,
): Promise<Attempt> {
  try {
    const child = await startChild(input.repo.fix ? "fix" : "scan", {
      args: [input],
      workflowId: repoWorkflowId(input.fleet, input.scan, input.repo),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      parentClosePolicy: "ABANDON",
      cancellationType: "WAIT_CANCELLATION_COMPLETED",
    });
    onStart({ repo: input.repo, workflowId: child.workflowId, execution: child.firstExecutionRunId });
    const { gaveUpOn }: ScanResult = await child.result();
    if (gaveUpOn !== undefined) onTimeout(gaveUpOn);
    return "done";
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return "taken";
    return isCancellation(error)
      ? { outcome: "cancelled", error: null }
      : { outcome: "failed", error: rootMessageOf(error) };
  }
}

/**
 * Follows the sessions that the run started before it continued as new, until they end. Temporal tells a new history
 * nothing about an earlier one's children, and passes no cancellation on to them.
 */
export async function followInherited(progress: RunProgress, activities: RunActivities): Promise<void> {
  async function awaitAll(): Promise<void> {
    while (progress.inherited.length > 0) {
      const { repo, parked } = await activities.awaitFreeSlot(progress.inherited);
      if (!parked) await activities.recordBreak({ repo, outcome: "failed", error: NO_RESULT_MESSAGE });
      progress.inherited = progress.inherited.filter((session) => session.repo.index !== repo.index);
    }
  }

  try {
    await awaitAll();
  } catch (error) {
    if (!isCancellation(error)) throw error;
    await CancellationScope.nonCancellable(async () => {
      // The request fails for a session that has just ended.
      await Promise.allSettled(
        progress.inherited.map(({ workflowId, execution }) =>
          getExternalWorkflowHandle(workflowId, execution).cancel(),
        ),
      );
      await awaitAll();
    });
  }
}
