// What holds a run itself up. Its repositories' sessions show their own waits.

import { CancellationScope, patched, upsertMemo, workflowInfo } from "@temporalio/workflow";
import { limitsOf, type Plan } from "../contract/plan.ts";
import type { RunHeader } from "../contract/runs.ts";
import { WAIT_MEMO, WAIT_SIGNAL, type WaitActivities, type WaitNews } from "../contract/waits.ts";
import { timeoutOf } from "../scan/patience.ts";
import { hostActivities } from "../session/proxy.ts";
import { onSignal } from "../session/session.ts";
import {
  Calls,
  cancellationSeen,
  causeOfCall,
  followWaits,
  type HeldCall,
  type ShownWait,
  tellOfLongWaits,
} from "../waits.ts";

/** Gives the calls of the run, which are watched for as long as it lives. Call it in the workflow's own scope. */
export function watchRunsCalls({ runId, fleet, scan }: RunHeader, plan: Plan): Calls {
  // A schedule of 0.1.0 gives each new run its old input, so that does not tell which release began the history.
  const calls = new Calls(!patched("waits"));
  const { stuckMs, lastPatienceMs } = limitsOf(plan);
  const { announceStuck } = hostActivities<WaitActivities>(workflowInfo().taskQueue);
  const isCancelled = cancellationSeen();
  // What is only slow has a time limit of its own, and `timeout` is meant for a single repository.
  const patienceMs = ({ subject }: HeldCall): number =>
    isCancelled() ? lastPatienceMs : subject === undefined ? Number.POSITIVE_INFINITY : timeoutOf(plan);
  const shown: { wait?: ShownWait } = {};
  onSignal<Partial<WaitNews>>(WAIT_SIGNAL, (news) => calls.hear(news));

  void CancellationScope.nonCancellable(() =>
    Promise.all([
      followWaits(
        shown,
        () => calls.held.map(causeOfCall)[0],
        () => upsertMemo({ [WAIT_MEMO]: shown.wait ? { cause: shown.wait.cause, since: shown.wait.since } : null }),
      ),
      tellOfLongWaits(
        shown,
        () => stuckMs,
        ({ cause, since, subject = since }) =>
          announceStuck({ id: `${runId} ${subject}`, fleet, name: scan, runId, cause, since }),
      ),
      calls.enforce(patienceMs),
    ]),
  );
  return calls;
}
