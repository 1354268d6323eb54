import { availableParallelism } from "node:os";
import { Context } from "@temporalio/activity";
import type { Member } from "../../activities/cluster/member.ts";
import { runOfSession } from "../../activities/gc/retention.ts";
import { namesIn } from "../../activities/host/folder.ts";
import type { Home } from "../../activities/host/home.ts";
import { sharedQueue } from "../../activities/host/host.ts";
import type { Link } from "../../client/engine/link.ts";
import { type HostInfo, hostWorkflowId, type PresenceActivities } from "../../workflows/contract/cluster.ts";
import { WORKFLOW_TASK_TIMEOUT } from "../../workflows/contract/names.ts";

const HEARTBEAT_MS = 1000;

export interface Presence {
  stayAlive: PresenceActivities["stayAlive"];
  /** Starts the host's workflow, unless that is known to run. It ends where a host is away for hours. */
  announce(): Promise<void>;
}

export function presence(link: Link, member: Member): Presence {
  let beating = 0;
  return {
    async stayAlive() {
      const context = Context.current();
      beating++;
      try {
        for (;;) {
          context.heartbeat(infoOf(link.host.home, member));
          await context.sleep(HEARTBEAT_MS);
        }
      } finally {
        beating--;
      }
    },

    async announce() {
      if (beating > 0) return;
      await link.use((client) =>
        client.workflow.start("host", {
          args: [{ hostQueue: member.queue }],
          workflowId: hostWorkflowId(member.queue),
          workflowIdConflictPolicy: "USE_EXISTING",
          taskQueue: sharedQueue(link.host.sealer),
          workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        }),
      );
    },
  };
}

function infoOf(home: Home, { name, labels, queue }: Member): HostInfo {
  const sessions = namesIn(home.sessions).filter((id) => !id.includes("."));
  const scan = sessions.filter(runOfSession).length;
  return { name, labels, queue, cores: availableParallelism(), load: { scan, seat: sessions.length - scan } };
}
