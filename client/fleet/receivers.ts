import type { Client } from "@temporalio/client";
import { ignoreWorkflowNotFound } from "../../activities/home/index.ts";
import {
  type FailingReceiver,
  listFailingReceivers,
  notificationOfDecision,
  saveReceivers,
  startDeliveries,
} from "../../activities/notify/index.ts";
import { loadReceivers, sharedQueue } from "../../activities/store/index.ts";
import { type Fleet, openDecisionsOf, RETRY_SIGNAL } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { listSessions } from "../engine/list-sessions.ts";

export const FAILING_RECEIVER_HINT =
  "This clears when it next takes a notification.\nTo change it, edit the fleet file and run: holdfast up";

/** Just after a notification is retried, Temporal's list may show only the execution that has continued as new. */
const LIST_LAG_MS = 10_000;

/**
 * Saves the fleet's `notify` list, notifies each new receiver of the open decisions, and retries the notifications that
 * a receiver has refused.
 */
export async function applyReceivers(link: Link, { name, notify }: Fleet): Promise<void> {
  await saveReceivers(link.host, name, notify);
  const saved = await loadReceivers(link.host, name);
  if (!saved) return;
  await link.use((client) => retryDeferred(client, sharedQueue(link.host.sealer), name));
  for (const session of await listSessions(link, name)) {
    const askedBy = { workflowId: session.workflowId, seq: 0 };
    for (const notification of openDecisionsOf(session).map(notificationOfDecision))
      await link.use((client) => startDeliveries(link.host, client, saved, { notification, askedBy }));
  }
}

/** Signals each of the fleet's open `notify` workflows to try its delivery again now. */
async function retryDeferred({ workflow }: Client, queue: string, fleet: string): Promise<void> {
  const since = new Date(Date.now() - LIST_LAG_MS).toISOString();
  const query =
    `WorkflowType = 'notify' AND TaskQueue = '${queue}' AND WorkflowId STARTS_WITH 'notify/${fleet}/' AND ` +
    `(ExecutionStatus = 'Running' OR (ExecutionStatus = 'ContinuedAsNew' AND CloseTime > '${since}'))`;
  const workflowIds = new Set<string>();
  for await (const { workflowId } of workflow.list({ query, pageSize: 1000 })) workflowIds.add(workflowId);
  for (const workflowId of workflowIds)
    await workflow.getHandle(workflowId).signal(RETRY_SIGNAL).catch(ignoreWorkflowNotFound);
}

export async function failingReceiversOfFleet(context: Context): Promise<FailingReceiver[]> {
  return listFailingReceivers((await context.link()).host, await context.fleet());
}

export function describeFailingReceiver({ fleet, receiver, since, error }: FailingReceiver): string {
  const when = new Date(since).toLocaleString("sv").slice(0, 16);
  return `Receiver ${receiver} in the notify list of ${fleet} has failed since ${when}: ${error.replace(/\.$/, "")}.`;
}
