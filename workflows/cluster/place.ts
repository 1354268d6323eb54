import { sleep, workflowInfo } from "@temporalio/workflow";
import type { ClusterActivities } from "../contract/cluster.ts";
import { hostActivities } from "../session/proxy.ts";
import type { SessionState } from "../session/state.ts";

const FIRST_PAUSE_MS = 500;
/** Each try lengthens the history, and a host may be away for days. */
const LONGEST_PAUSE_MS = 300_000;

export const clusterActivities = (): ClusterActivities => hostActivities(workflowInfo().taskQueue);

/** Until it has a host, a session has no files, and any worker can do what little there is to do for it. */
export const needsHost = ({ plan, hostQueue }: SessionState): boolean =>
  plan.placement !== undefined && hostQueue === workflowInfo().taskQueue;

/** Gives the session a host, and waits for as long as there is none, or until `orElse` holds. */
export async function place(state: SessionState, orElse: () => boolean = () => false): Promise<void> {
  const { sessionId, kind } = state;
  for (let pause = FIRST_PAUSE_MS; needsHost(state) && !orElse(); pause = Math.min(pause * 1.1, LONGEST_PAUSE_MS)) {
    const pin = state.plan.placement?.pin;
    const chosen = await clusterActivities().place({ sessionId, kind, pin });
    if (chosen) {
      Object.assign(state, { hostQueue: chosen.queue, host: chosen.name, note: null });
    } else {
      state.note = `It waits for a host${pin === undefined ? "" : ` with the name or label ${pin}`}, since none is up.`;
      await sleep(pause);
    }
  }
}
