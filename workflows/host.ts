import { condition, continueAsNew, isCancellation, proxyActivities, workflowInfo } from "@temporalio/workflow";
import type { ClusterActivities, PresenceActivities } from "./contract/cluster.ts";
import { hostActivities } from "./session/proxy.ts";
import { refuseUnsealed } from "./session/session.ts";

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 3_600_000;

/** One host of a cluster. Its one heartbeating activity stands for all its sessions, which are told when that stops. */
export async function host(input: { hostQueue: string }): Promise<void> {
  refuseUnsealed(input);
  const { hostQueue } = input;
  const { stayAlive } = proxyActivities<PresenceActivities>({
    taskQueue: hostQueue,
    scheduleToStartTimeout: "10s",
    heartbeatTimeout: "6s",
    startToCloseTimeout: "3650d",
    retry: { maximumAttempts: 1 },
  });
  if (!(await awaitAnswer(hostQueue))) return;
  await stayAlive().catch((error) => {
    if (isCancellation(error)) throw error;
  });
  await continueAsNew<typeof host>(input);
}

/** Raises the alarm until the host answers. Gives up on one that is long gone and holds no session. */
async function awaitAnswer(hostQueue: string): Promise<boolean> {
  const { raiseAlarm } = hostActivities<ClusterActivities>(workflowInfo().taskQueue);
  let hasAnswered = false;
  void hostActivities<PresenceActivities>(hostQueue)
    .answer()
    .then(() => {
      hasAnswered = true;
    });
  // More than once, since the list of sessions lags, and one may have been placed in the host's last moment.
  for (let pause = FIRST_PAUSE_MS; ; pause = Math.min(pause * 2, LONGEST_PAUSE_MS)) {
    if (await condition(() => hasAnswered, pause)) return true;
    if ((await raiseAlarm(hostQueue)) === 0 && pause === LONGEST_PAUSE_MS) return hasAnswered;
    if (workflowInfo().continueAsNewSuggested) await continueAsNew<typeof host>({ hostQueue });
  }
}
