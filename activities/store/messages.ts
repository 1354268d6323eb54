// The messages sent to a seat, and its replies. They are stored here, sealed, because they may be larger than a
// Temporal payload. Texts, replies and receipts stay for as long as the session does, so that no message id is
// forgotten however often the workflow continues as new. What became of a message is in the journal.
//
// The seat's workflow holds the queue. The store also has an entry for each message from its `send` until its receipt,
// so that the queue's limit holds while no worker runs, and so that queued messages outlive the workflow.
import { setTimeout as sleep } from "node:timers/promises";
import {
  HoldfastError,
  KEY_ID_PREFIX,
  MAX_QUEUE_LENGTH,
  type MessageRef,
  type Receipt,
  type SessionEvent,
} from "../../workflows/contract/index.ts";
import { encodeRecord, isDamage } from "../home/index.ts";
import { digest } from "../platform/index.ts";
import type { Store } from "./drivers/store.ts";
import type { Host } from "./host.ts";
import { storeKeys } from "./keys.ts";
import {
  getRecord,
  getSealed,
  inspectRecord,
  inspectSealed,
  putRecord,
  reportMissingRecord,
  sealRecord,
} from "./records.ts";

const MAX_ENQUEUE_ATTEMPTS = 4;

export interface StoredMessage {
  text: string;
  /** The command of `send --until`. */
  until?: string;
  /** For an agent's `send`: the tool call that first used the key, and the digest of the text that it gave. */
  sentBy?: { call: string; digest: string };
}

export interface Reply {
  text: string;
  truncated: boolean;
}

interface QueueEntry {
  message: MessageRef;
  at: number;
}

/** A sender's id may be any text, so a message is stored under this key, which is derived from the id. */
export function messageKey(id: string): string {
  const key = id.slice(KEY_ID_PREFIX.length);
  return id.startsWith(KEY_ID_PREFIX) && /^[\w-]{20}$/.test(key) ? key : digest(id).slice(0, 20);
}

/** The first text that is saved under a key is kept, unless it is damaged. */
export async function saveMessage(host: Host, sessionId: string, key: string, message: StoredMessage): Promise<void> {
  const sealed = sealRecord(host.sealer, message);
  if (await host.store.create(storeKeys.messageText(sessionId, key), sealed)) return;
  if (!(await findMessage(host, sessionId, key))) await host.store.put(storeKeys.messageText(sessionId, key), sealed);
}

export function findMessage(host: Host, sessionId: string, key: string): Promise<StoredMessage | undefined> {
  return getSealed(host, storeKeys.messageText(sessionId, key));
}

/**
 * Throws `not-found` for a lost text. The workflow then drops the message, whereas `damaged-record` would make it wait.
 */
export async function loadMessage(host: Host, sessionId: string, key: string): Promise<StoredMessage> {
  const location = storeKeys.messageText(sessionId, key);
  const message =
    (await inspectSealed<StoredMessage>(host, location)) ?? (await reportMissingRecord(host.store, location));
  if (!isDamage(message)) return message;
  const { record, fault } = message.report;
  throw new HoldfastError("not-found", `The store has lost the text of message ${key}: ${record} ${fault}.`);
}

/** A message that has a receipt is not delivered: it has been already, or it was withdrawn. */
export async function readReceipt({ store }: Host, sessionId: string, key: string): Promise<Receipt | undefined> {
  const receipt = await inspectRecord<Receipt>(store, storeKeys.messageReceipt(sessionId, key));
  return isDamage(receipt) ? { job: "unknown", turn: null } : receipt;
}

export async function saveReceipt({ store }: Host, sessionId: string, key: string, receipt: Receipt): Promise<void> {
  await putRecord(store, storeKeys.messageReceipt(sessionId, key), receipt);
  await dequeueMessage(store, sessionId, key);
}

/** Saves a receipt for each withdrawn message, so that a repeated `send` does not bring it back. */
export async function recordWithdrawals(host: Host, events: readonly SessionEvent[]): Promise<void> {
  for (const { sessionId, message } of events.filter(({ type }) => type === "message:withdrawn")) {
    const id = String(message);
    await saveReceipt(host, sessionId, messageKey(id), { id, job: null, turn: null });
  }
}

export function saveReply(host: Host, sessionId: string, turn: string, reply: Reply): Promise<void> {
  return host.store.put(storeKeys.turnReply(sessionId, turn), sealRecord(host.sealer, reply));
}

export async function findReply(host: Host, sessionId: string, turn: string): Promise<Reply | undefined> {
  const reply = await inspectSealed<Reply>(host, storeKeys.turnReply(sessionId, turn));
  // A damaged reply must not look as if the turn had none.
  return isDamage(reply) ? { text: "", truncated: true } : reply;
}

export async function removeMessages({ store }: Host, sessionId: string): Promise<void> {
  await store.remove(storeKeys.queued(sessionId));
  await store.remove(storeKeys.messages(sessionId));
}

/**
 * Adds a message to the queue, and returns whether it fit. Senders that race for the last places may all back off and
 * retry.
 */
export async function enqueueMessage(store: Store, sessionId: string, message: MessageRef): Promise<boolean> {
  const at = preciseNow();
  for (let attempt = 1; ; attempt++) {
    const isNew = await recordQueued(store, sessionId, message, at);
    if (!isNew || (await store.list(storeKeys.queued(sessionId))).length <= MAX_QUEUE_LENGTH) return true;
    await dequeueMessage(store, sessionId, message.id);
    if (attempt === MAX_ENQUEUE_ATTEMPTS) return false;
    await sleep(Math.random() * 50 * attempt);
  }
}

/** Adds a message to the queue, whatever its length. Returns false if it was there already. */
export const recordQueued = (
  store: Store,
  sessionId: string,
  message: MessageRef,
  at = preciseNow(),
): Promise<boolean> =>
  store.create(storeKeys.queued(sessionId, message.id), encodeRecord({ message, at } satisfies QueueEntry));

const preciseNow = (): number => performance.timeOrigin + performance.now();

export const dequeueMessage = (store: Store, sessionId: string, key: string): Promise<void> =>
  store.remove(storeKeys.queued(sessionId, key));

export const countQueued = async (store: Store, sessionId: string): Promise<number> =>
  (await store.list(storeKeys.queued(sessionId))).length;

/** Returns the oldest message first. A message whose entry is damaged comes first, and has no options. */
export async function readQueue(store: Store, sessionId: string): Promise<MessageRef[]> {
  const entries: QueueEntry[] = [];
  for (const id of await store.list(storeKeys.queued(sessionId))) {
    entries.push(
      (await getRecord<QueueEntry>(store, storeKeys.queued(sessionId, id))) ?? { message: { id, sessionId }, at: 0 },
    );
  }
  return entries.sort((a, b) => a.at - b.at).map(({ message }) => message);
}
