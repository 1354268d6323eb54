import { getClient } from "@temporalio/activity";
import { type ClusterActivities, SILENCE_SIGNAL } from "../../workflows/contract/cluster.ts";
import type { ScanConfig } from "../../workflows/contract/config.ts";
import type { RunActivities } from "../../workflows/contract/runs.ts";
import { type SessionView, VIEW_MEMO } from "../../workflows/contract/session.ts";
import type { Host } from "../host/host.ts";
import { unlessEnded } from "../host/open-workflow.ts";
import { loadConfig } from "../store/configs.ts";
import { fits, liveHosts } from "./hosts.ts";
import { placer } from "./placer.ts";
import { leaveWord } from "./superseded.ts";

export function clusterActivities(
  host: Host,
  ownQueue: string,
  { openRun }: Pick<RunActivities, "openRun">,
): ClusterActivities & Pick<RunActivities, "openRun"> {
  return {
    place: placer(host, ownQueue, getClient),
    supersede: (hostQueue, sessionId, word) => leaveWord(host.store, hostQueue, sessionId, word),

    async raiseAlarm(hostQueue) {
      const { workflow } = getClient();
      const query = "WorkflowType IN ('seat', 'scan') AND ExecutionStatus = 'Running'";
      let sessions = 0;
      for await (const { workflowId, memo } of workflow.list({ query, pageSize: 1000 })) {
        const view = memo?.[VIEW_MEMO] as SessionView | undefined;
        if (view?.hostQueue !== hostQueue) continue;
        sessions++;
        if (!view.hostIsSilent)
          await workflow.getHandle(workflowId).signal(SILENCE_SIGNAL, hostQueue).catch(unlessEnded);
      }
      return sessions;
    },

    /** Without a `concurrency`, a run is as wide as all the hosts that may take it. */
    async openRun(run) {
      const opened = await openRun(run);
      const config = await loadConfig<ScanConfig>(host, run.config);
      if (config.concurrency !== undefined) return opened;
      const hosts = (await liveHosts(host, getClient())).filter((info) => fits(info, config.host));
      return { ...opened, window: hosts.reduce((sum, { cores }) => sum + cores, 0) || opened.window };
    },
  };
}
