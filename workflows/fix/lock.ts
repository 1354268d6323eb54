// A lock that holds across hosts and crashes. Temporal lets only one workflow have an id, so whoever has started `lock`
// under that id holds it. If the holder's workflow closes in any way, Temporal ends its child too.

import { WorkflowExecutionAlreadyStartedError } from "@temporalio/common";
import { CancellationScope, type ChildWorkflowHandle, condition, sleep, startChild } from "@temporalio/workflow";
import { WORKFLOW_TASK_TIMEOUT } from "../contract/index.ts";
import { onSignal } from "../runtime/sealed.ts";

const RELEASE_SIGNAL = "release";
const MIN_RETRY_DELAY_MS = 300;
const MAX_RETRY_DELAY_MS = 3_600_000;

export async function lock(): Promise<void> {
  let isReleased = false;
  onSignal<boolean>(RELEASE_SIGNAL, (release) => {
    isReleased ||= release === true;
  });
  await condition(() => isReleased);
}

/** Waits for the lock, which can be cancelled, and then does `work`, which cannot. */
export async function withLock<T>(lockId: string, work: () => Promise<T>): Promise<T> {
  const startedAt = Date.now();
  for (;;) {
    const held = await CancellationScope.nonCancellable(() => tryAcquire(lockId));
    if (held) return CancellationScope.nonCancellable(() => work().finally(() => release(held)));
    // Each try lengthens the history, and the holder's forge may be down for days.
    await sleep(Math.ceil(Math.min(MIN_RETRY_DELAY_MS + (Date.now() - startedAt) / 10, MAX_RETRY_DELAY_MS)));
  }
}

async function tryAcquire(workflowId: string): Promise<ChildWorkflowHandle<typeof lock> | undefined> {
  try {
    return await startChild(lock, {
      workflowId,
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      parentClosePolicy: "TERMINATE",
    });
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return undefined;
    throw error;
  }
}

/** The signal fails only if the lock's workflow has already ended. */
const release = (held: ChildWorkflowHandle<typeof lock>): Promise<void> =>
  held.signal(RELEASE_SIGNAL, true).catch(() => {});
