import {
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  isCancellation,
  uuid4,
  workflowInfo,
} from "@temporalio/workflow";
import { makeRunId, type RunActivities, type RunEnding, type RunInput, type RunProgress } from "./contract/runs.ts";
import { historyIsLong, repoVisitor } from "./run/visit.ts";
import { hostActivities, reasonOf } from "./session/proxy.ts";

/** Repositories whose commits are checked in one activity. Its result stays far below the payload limit. */
const BATCH = 50;

/** One pass of a scan over its repositories. */
export async function run(input: RunInput): Promise<void> {
  if (!input?.plan) throw ApplicationFailure.nonRetryable("Its argument was not sealed.");
  const { workflowId, taskQueue, startTime } = workflowInfo();
  const { fleet, scan, plan, only, runId = makeRunId(startTime.getTime(), uuid4()) } = input;
  const header = { runId, fleet, scan, workflowId, startedAt: startTime.toISOString() };
  const activities = hostActivities<RunActivities>(taskQueue);
  const close = (ending: RunEnding): Promise<void> =>
    CancellationScope.nonCancellable(() => activities.closeRun({ ...header, ...ending }));

  let progress = input.progress;
  try {
    progress ??= { ...(await activities.openRun({ ...header, config: plan.config, only })), next: 0, deferred: [] };
    await slideWindow({ ...input, runId }, progress, activities);
  } catch (error) {
    await close(
      isCancellation(error) ? { state: "cancelled", error: null } : { state: "failed", error: reasonOf(error) },
    );
    throw error;
  }
  if (hasMore(progress)) return continueAsNew<typeof run>({ ...input, runId, progress });
  return close({ state: "finished", error: null });
}

/**
 * Works on until the list ends or the history is long. It returns or throws only with every slot empty: a workflow
 * that continued as new would no longer hear of its children's ends.
 */
async function slideWindow(
  input: RunInput & { runId: string },
  progress: RunProgress,
  activities: RunActivities,
): Promise<void> {
  const visit = repoVisitor(input, activities);
  const faults: unknown[] = [];
  let working = 0;
  try {
    while (hasMore(progress) && !historyIsLong()) {
      const batch = { runId: input.runId, config: input.plan.config, indexes: takeBatch(progress) };
      for (const repo of await activities.skipUnchanged(batch)) {
        await condition(() => working < progress.window);
        working++;
        void visit(repo)
          .then((result) => result === "deferred" && progress.deferred.push(repo.index))
          .catch((error: unknown) => faults.push(error))
          .finally(() => working--);
      }
    }
    await condition(() => working === 0);
  } finally {
    await CancellationScope.nonCancellable(() => condition(() => working === 0));
  }
  if (faults.length > 0) throw faults[0];
}

function hasMore({ next, total, deferred }: RunProgress): boolean {
  return next < total || deferred.length > 0;
}

function takeBatch(progress: RunProgress): number[] {
  const batch = progress.deferred.splice(0, BATCH);
  while (batch.length < BATCH && progress.next < progress.total) batch.push(progress.next++);
  return batch;
}
