import { activityInfo, getClient, log } from "@temporalio/activity";
import { WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import type { Decision } from "../../workflows/contract/decisions.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { SessionEvent } from "../../workflows/contract/events.ts";
import { WORKFLOW_TASK_TIMEOUT } from "../../workflows/contract/names.ts";
import type { Notification, NotifyInput } from "../../workflows/contract/notifications.ts";
import { type Host, sharedQueue } from "../host/host.ts";
import { notificationOfEvent } from "./compose.ts";
import { loadReceivers } from "./receivers.ts";

export async function announceEvents(
  host: Host,
  events: readonly SessionEvent[],
  open: Decision | null,
): Promise<void> {
  for (const event of events) {
    const notification = notificationOfEvent(event, open);
    if (!notification) continue;
    const workflowId = activityInfo().workflowExecution?.workflowId ?? "";
    await announce(host, notification, notification.decision && { workflowId, seq: event.seq });
  }
}

/** Starts a workflow for each receiver that wants the notification. Calling it twice changes nothing. */
export async function announce(
  host: Host,
  notification: Notification,
  askedBy?: NotifyInput["askedBy"],
): Promise<void> {
  const { fleet, id, type } = notification;
  const config = await loadReceivers(host, fleet).catch((error: unknown) => {
    // No retry would mend it, and the session must go on.
    if (!(error instanceof HoldfastError)) throw error;
    log.error(`Nobody was notified: ${error.message}`);
  });
  for (const [receiver, { on }] of config?.receivers.entries() ?? []) {
    if (!on.includes(type)) continue;
    const input: NotifyInput = { notification, receiver, askedBy };
    try {
      await getClient().workflow.start("notify", {
        args: [input],
        workflowId: `notify/${fleet}/${id}/${receiver + 1}`,
        taskQueue: sharedQueue(host.sealer),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }
}
