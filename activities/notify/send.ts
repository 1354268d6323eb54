import { messageOf } from "../../workflows/contract/errors.ts";
import type { Notification, Receiver } from "../../workflows/contract/notifications.ts";
import type { Home } from "../host/home.ts";
import { type Fetch, proxiedFetch } from "../host/proxied-fetch.ts";
import { resolveSecret } from "../secrets/resolve.ts";
import { tryWebhook, type Undelivered } from "./post-webhook.ts";
import type { SavedReceivers } from "./receivers.ts";
import { runCommand } from "./run-command.ts";

/** Tries once. Says why the receiver did not take it, or nothing where it did. */
export type Send = (
  list: SavedReceivers,
  receiver: Receiver,
  notification: Notification,
) => Promise<Undelivered | undefined>;

export function sender(home: Home, fetch: Fetch = proxiedFetch(process.env)): Send {
  const send: Send = async ({ callerEnv, secretSources }, receiver, notification) => {
    if ("command" in receiver) {
      const error = await runCommand(receiver, callerEnv, notification);
      return error === undefined ? undefined : { error };
    }
    const read = (name: string): Promise<string> =>
      resolveSecret(home, { fleet: notification.fleet, callerEnv }, name, secretSources[name] ?? { env: name });
    const { webhook, secret } = receiver;
    const url = typeof webhook === "string" ? webhook : (await read(webhook.secret)).trim();
    return tryWebhook(fetch, url, secret && (await read(secret)), notification);
  };
  return (...args) => send(...args).catch((error: unknown) => ({ error: messageOf(error) }));
}
