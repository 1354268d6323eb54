// The activities that send notifications, and the ways in which any other activity announces something.

import { activityInfo, getClient, log } from "@temporalio/activity";
import type { Decision, NotifyActivities, SessionEvent } from "../workflows/contract/index.ts";
import { isUnapprovedError } from "./approval/index.ts";
import {
  announce,
  createSender,
  createStuckAnnouncer,
  deliverNotification,
  type NotifyContext,
  notificationOfEvent,
  notificationOfWait,
  type StuckAnnouncer,
} from "./notify/index.ts";
import type { Host } from "./store/index.ts";

/** The fields with which an activity's first argument names its session or its run. */
interface ActivitySubject {
  name?: string;
  sessionId?: string;
  scan?: string;
  runId?: string;
}

export function notifyActivities(host: Host): NotifyActivities {
  const send = createSender(host);
  return { sendNotification: (input) => deliverNotification(notifyContextOf(host), send, input) };
}

/**
 * Returns the activity that announces a long wait, and a function that the worker calls regularly to prepare for it.
 */
export const stuckAnnouncerOf = (host: Host): StuckAnnouncer => createStuckAnnouncer(notifyContextOf(host));

/** Announces those of a session's events that a person should know of. `awaited` has the decisions that it awaits now. */
export async function announceEvents(
  host: Host,
  events: readonly SessionEvent[],
  awaited: readonly Decision[],
): Promise<void> {
  for (const event of events) {
    const notification = notificationOfEvent(event, awaited.find(({ id }) => id === event.decision) ?? null);
    if (!notification) continue;
    const workflowId = activityInfo().workflowExecution?.workflowId ?? "";
    await announce(notifyContextOf(host), notification, notification.decision && { workflowId, seq: event.seq });
  }
}

/**
 * Wraps activities so that each announces a file that needs approval at once. Other waits are announced only when they
 * have lasted, but this one never ends without a person.
 */
export function withUnapprovedAnnounced<T extends object>(host: Host, activities: T): T {
  const wrap =
    (activity: (...args: unknown[]) => Promise<unknown>) =>
    async (...args: unknown[]): Promise<unknown> => {
      try {
        return await activity(...args);
      } catch (error) {
        if (!isUnapprovedError(error)) throw error;
        const { id, fleet, message: cause } = error;
        const { scan, name = scan, sessionId, runId } = (args[0] ?? {}) as ActivitySubject;
        if (name) {
          const wait = { id, fleet, name, sessionId, runId, cause, since: new Date().toISOString() };
          await announce(notifyContextOf(host), notificationOfWait(wait));
        }
        throw error;
      }
    };
  return Object.fromEntries(Object.entries(activities).map(([name, activity]) => [name, wrap(activity)])) as T;
}

export const notifyContextOf = (host: Host): NotifyContext => ({ host, getClient, log });
