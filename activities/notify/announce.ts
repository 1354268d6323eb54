// To announce a notification is to start one `notify` workflow for each receiver that wants it. That workflow retries
// until the receiver has it. Its id is made of the notification's and the receiver's, so announcing twice sends once.

import { type Client, WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import {
  HoldfastError,
  type Notification,
  type NotifyInput,
  type Receiver,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import { isSeverityAtLeast } from "../findings/index.ts";
import { type Host, loadReceivers, type SavedReceivers, sharedQueue } from "../store/index.ts";

/** What announcing needs from the activity in which it happens. */
export interface NotifyContext {
  host: Host;
  /** Throws outside an activity, so it is called only once there is something to ask of the server. */
  getClient(): Client;
  log: { error(message: string): void };
}

/** `askedBy` names the workflow and the event that requested the notification's decision, if it has one. */
export async function announce(
  { host, getClient, log }: NotifyContext,
  notification: Notification,
  askedBy?: NotifyInput["askedBy"],
): Promise<void> {
  const saved = await loadReceivers(host, notification.fleet).catch((error: unknown) => {
    if (!(error instanceof HoldfastError)) throw error;
    // The list is damaged or has another key. No retry would mend that, and the session must go on.
    log.error(`Nobody was notified: ${error.message}`);
  });
  if (saved) await startDeliveries(host, getClient(), saved, { notification, askedBy });
}

/** Starts a workflow for each receiver that wants the notification, unless it has had one for this notification. */
export async function startDeliveries(
  host: Host,
  client: Client,
  { receivers }: SavedReceivers,
  delivery: Omit<NotifyInput, "receiver">,
): Promise<void> {
  const { fleet, id } = delivery.notification;
  for (const known of receivers) {
    if (!wantsNotification(known.receiver, delivery.notification)) continue;
    const input: NotifyInput = { ...delivery, receiver: known.id };
    try {
      await client.workflow.start("notify", {
        args: [input],
        workflowId: `notify/${fleet}/${id}/${known.id}`,
        taskQueue: sharedQueue(host.sealer),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  }
}

/** A receiver's `severity` filters out a run only if all its news is findings that are known to be less severe. */
export function wantsNotification({ on, severity }: Receiver, { type, run }: Notification): boolean {
  if (!on.includes(type)) return false;
  if (!severity || !run?.severities || run.fix) return true;
  const rated = Object.values(run.severities).reduce((sum, count) => sum + count, 0);
  const hasGap = run.state === "failed" || run.failedRepos + run.partial.length + run.left.length > 0;
  return (
    hasGap || rated < run.newFindings || (run.worst !== undefined && isSeverityAtLeast(run.worst.severity, severity))
  );
}
