//   open ──► check a batch for changes ──► scan each changed repository in a free slot ──► close
//                     ▲                                        │
//                     └── more repositories (continues as new when the history is long)

import { WorkflowExecutionAlreadyStartedError } from "@temporalio/common";
import {
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  patched,
  startChild,
  upsertMemo,
  uuid4,
  workflowInfo,
} from "@temporalio/workflow";
import {
  afterScanWorkflowId,
  BLOCKED_SIGNAL,
  type BlockedSignal,
  limitsOf,
  makeRunId,
  PARKED_SIGNAL,
  type Plan,
  type RunActivities,
  type RunEnding,
  type RunHeader,
  type RunInput,
  type RunProgress,
  scanTimeoutOf,
  scheduledWorkflowId,
  WAIT_MEMO,
  type Wait,
  WORKFLOW_TASK_TIMEOUT,
} from "./contract/index.ts";
import { acceptBlocked, coordinateBlocked, idleRepos, isLaunchPaused } from "./run/blocked.ts";
import { createRepoVisitor, followInherited, shouldContinueAsNew } from "./run/children.ts";
import {
  CallTracker,
  DeadlineExceeded,
  proxyHostActivities,
  rootMessageOf,
  type StalledCall,
  watchCancellation,
} from "./runtime/activities.ts";
import { onSignal } from "./runtime/sealed.ts";
import { watchCalls } from "./runtime/waits.ts";

/** How many repositories' commits are checked in one activity. This keeps its result far below the payload limit. */
const BATCH_SIZE = 50;
/**
 * How many sessions may pass to the next history, whose argument must fit a payload. A wider window first narrows to
 * this.
 */
const MAX_INHERITED = 64;

/** One pass over a scan's repositories, which scans them or, with `fix`, fixes their findings. */
export async function run(input: RunInput): Promise<void> {
  if (!input?.plan) throw ApplicationFailure.nonRetryable("Its argument was not sealed.");
  const { workflowId, taskQueue, startTime } = workflowInfo();
  const { fleet, scan, plan, only, gate, fix, runId = makeRunId(startTime.getTime(), uuid4()) } = input;
  const header = { runId, fleet, scan, workflowId, config: plan.config, startedAt: startTime.toISOString(), gate, fix };
  const activities = proxyHostActivities<RunActivities>(taskQueue, watchRunCalls(header, plan));
  const close = (ending: RunEnding): Promise<void> =>
    CancellationScope.nonCancellable(async () => {
      await activities.closeRun({ ...header, ...ending });
      // If retention fails, the end of the next run tries again.
      await activities.applyRetention().catch(() => {});
    });

  const isCancelled = watchCancellation();
  const isAbortedOnCancel = (error: unknown): boolean => error instanceof DeadlineExceeded && isCancelled();
  let progress = input.progress;
  try {
    progress ??= { ...(await activities.openRun({ ...header, only })), next: 0, deferred: [], inherited: [] };
    await scanRepositories({ ...input, runId }, progress, activities);
  } catch (error) {
    await close(
      isCancellation(error) || isAbortedOnCancel(error)
        ? { state: "cancelled", error: null }
        : { state: "failed", error: rootMessageOf(error) },
    );
    throw error;
  }
  if (hasMore(progress)) return continueAsNew<typeof run>({ ...input, runId, progress });
  await close({ state: "finished", error: null });
  if (plan.fix?.afterScan && workflowId.startsWith(scheduledWorkflowId(fleet, scan))) await startFixRun(input);
}

/** Starts the fix run that follows a scheduled scan, unless the last such run is still under way. */
async function startFixRun({ fleet, scan, plan }: RunInput): Promise<void> {
  try {
    await startChild(run, {
      args: [{ fleet, scan, plan, fix: { afterScan: true } }],
      workflowId: afterScanWorkflowId(fleet, scan),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      parentClosePolicy: "ABANDON",
    });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

/**
 * Scans until the list ends or the history is long. Then the sessions that are under way pass to the next history, so
 * that a slow one keeps no slot idle. It throws only once every slot is empty.
 */
async function scanRepositories(
  input: RunInput & { runId: string },
  progress: RunProgress,
  activities: RunActivities,
): Promise<void> {
  const parked = new Set<number>();
  onSignal(PARKED_SIGNAL, (index) => {
    if (typeof index === "number") parked.add(index);
  });
  onSignal<Partial<BlockedSignal>>(BLOCKED_SIGNAL, (blocked) => acceptBlocked(progress, blocked, limitsOf(input.plan)));

  const { visit, children } = createRepoVisitor(input, activities, parked, progress);
  const errors: unknown[] = [];
  let activeVisits = 0;
  let isDrained = false;
  const busySlots = (): number => activeVisits + progress.inherited.length;
  const isSlotFree = (): boolean => busySlots() - idleRepos(progress).length < progress.window;
  const canHandOver = (): boolean =>
    hasMore(progress) && errors.length === 0 && activeVisits === children.size && busySlots() <= MAX_INHERITED;

  void followInherited(progress, activities).catch((error: unknown) => {
    errors.push(error);
    progress.inherited = [];
  });
  void coordinateBlocked(progress, {
    sessions: () => [...children, ...progress.inherited],
    isFree: isSlotFree,
    isDrained: () => isDrained,
  });
  try {
    while (hasMore(progress) && !shouldContinueAsNew()) {
      const { runId, plan, gate, fix } = input;
      const batch = { runId, config: plan.config, gate, fix, indexes: takeBatch(progress) };
      for (const repo of await activities.skipUnchanged(batch)) {
        await condition(() => isSlotFree() && !isLaunchPaused(progress, Date.now()));
        activeVisits++;
        void visit(repo)
          .then((result) => result === "deferred" && progress.deferred.push(repo.index))
          .catch((error: unknown) => errors.push(error))
          .finally(() => activeVisits--);
      }
    }
    isDrained = !hasMore(progress);
    await condition(() => busySlots() === 0 || canHandOver());
  } catch (error) {
    await CancellationScope.nonCancellable(() => condition(() => busySlots() === 0));
    throw error;
  }
  if (errors.length > 0) throw errors[0];
  progress.inherited = [...progress.inherited, ...children];
}

function hasMore({ next, total, deferred }: RunProgress): boolean {
  return next < total || deferred.length > 0;
}

function takeBatch(progress: RunProgress): number[] {
  const batch = progress.deferred.splice(0, BATCH_SIZE);
  while (batch.length < BATCH_SIZE && progress.next < progress.total) batch.push(progress.next++);
  return batch;
}

/** Returns the run's call tracker, and shows what holds up the run itself. Call this in the workflow's own scope. */
function watchRunCalls({ runId, fleet, scan }: RunHeader, plan: Plan): CallTracker {
  // A schedule of 0.1.0 gives each new run its old input, so the input does not show which release began the history.
  const calls = new CallTracker(!patched("waits"));
  const { stuckMs, finalCallTimeoutMs } = limitsOf(plan);
  const isCancelled = watchCancellation();
  // A call that is only slow has its own time limit, and the scan's `timeout` is meant for a single repository.
  const timeoutOf = ({ subject }: StalledCall): number =>
    isCancelled() ? finalCallTimeoutMs : subject === undefined ? Number.POSITIVE_INFINITY : scanTimeoutOf(plan);
  const show = (wait?: Wait): void => upsertMemo({ [WAIT_MEMO]: wait ? { ...wait, runId } : null });

  void CancellationScope.nonCancellable(() =>
    Promise.all([
      watchCalls(calls, stuckMs, show, { id: runId, fleet, name: scan, runId }),
      calls.enforceDeadlines(timeoutOf),
    ]),
  );
  return calls;
}
