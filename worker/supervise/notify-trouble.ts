// With no worker or no room on the disk, no workflow can tell anyone. So the supervisor itself sends `session:stuck`. All that it needs for
// that is imported here and now, since the trouble may be that Holdfast's files are gone.
import { engineLimits } from "../../activities/host/engine-limits.ts";
import type { Home } from "../../activities/host/home.ts";
import type { Host } from "../../activities/host/host.ts";
import { openHost } from "../../activities/host/open-host.ts";
import { postWebhook } from "../../activities/notify/post-webhook.ts";
import { loadReceivers, type SavedReceivers } from "../../activities/notify/receivers.ts";
import { runCommand } from "../../activities/notify/run-command.ts";
import { resolveSecret } from "../../activities/secrets/resolve.ts";
import { engineObstacle } from "../../client/engine/obstacle.ts";
import type { WorkerTrouble } from "../../client/engine/trouble.ts";
import { messageOf } from "../../workflows/contract/errors.ts";
import type { Notification, Receiver } from "../../workflows/contract/notifications.ts";
import { log } from "./log.ts";

interface Outage {
  since: string;
  /** By `performance.now`. */
  lastSeen: number;
  nextTry: number;
  /** The receivers that have taken the notification. */
  told: Set<string>;
}

/** Gives a function to call about once a second. It never waits for a receiver. */
export function troubleNotifier(home: Home): () => void {
  const { stuckMs } = engineLimits();
  const pauseMs = stuckMs / 5;
  let outage: Outage | undefined;
  return () => {
    const trouble = engineObstacle(home);
    const now = performance.now();
    // A worker that freezes again soon after each start is one outage, and not many short ones.
    if (!trouble && outage && now - outage.lastSeen > pauseMs) outage = undefined;
    if (!trouble) return;
    outage ??= { since: trouble.since, lastSeen: now, nextTry: now + stuckMs, told: new Set() };
    const current = outage;
    current.lastSeen = now;
    if (now < current.nextTry) return;
    current.nextTry = Number.POSITIVE_INFINITY;
    void tellFleets(home, { ...trouble, since: current.since }, current.told)
      .catch((error: unknown) => log(`Nobody was notified: ${messageOf(error)}`))
      .finally(() => {
        current.nextTry = performance.now() + pauseMs;
      });
  };
}

async function tellFleets(home: Home, trouble: WorkerTrouble, told: Set<string>): Promise<void> {
  const host = await openHost({ home: home.root });
  for (const fleet of await host.store.list("notify")) {
    const saved = await loadReceivers(host, fleet).catch((error: unknown) => log(messageOf(error)));
    if (!saved) continue;
    for (const [index, { id, receiver }] of saved.receivers.entries()) {
      if (told.has(id) || !receiver.on.includes("session:stuck")) continue;
      const error = await send(host, saved, receiver, notificationOf(fleet, trouble)).catch(messageOf);
      if (error === undefined) told.add(id);
      else log(`Receiver ${index + 1} of ${fleet} was not notified: ${error}`);
    }
  }
}

function notificationOf(fleet: string, { cause, since }: WorkerTrouble): Notification {
  return {
    id: `stuck-engine-${fleet}-${Date.parse(since)}`,
    type: "session:stuck",
    text: `[${fleet}] No session has gone on since ${since}. ${cause}\nTo see why: holdfast doctor`,
    at: new Date().toISOString(),
    fleet,
    name: "engine",
    wait: { cause, since },
  };
}

/** Says why the receiver did not take it, or nothing where it did. */
async function send(
  { home }: Host,
  { callerEnv, secretSources }: SavedReceivers,
  receiver: Receiver,
  notification: Notification,
): Promise<string | undefined> {
  if ("command" in receiver) return runCommand(receiver, callerEnv, notification);
  const read = (name: string): Promise<string> =>
    resolveSecret(home, { fleet: notification.fleet, callerEnv }, name, secretSources[name] ?? { env: name });
  const { webhook, secret } = receiver;
  const url = typeof webhook === "string" ? webhook : (await read(webhook.secret)).trim();
  return postWebhook(url, secret && (await read(secret)), notification);
}
