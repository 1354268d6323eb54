import type { Receipt } from "../../workflows/contract/activities.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Host } from "../host/host.ts";
import { openRecord, sealRecord } from "./sealed-records.ts";
import { getRecord, putRecord } from "./store.ts";

// A message's text waits here, since it may be larger than a payload. Its receipt then stays for as long as the
// session, so that no id is forgotten however often the workflow rolls over.

const folderOf = (sessionId: string): string => `messages/${sessionId}`;

/** The first text under an id stands. */
export async function saveMessage(host: Host, sessionId: string, id: string, text: string): Promise<void> {
  await host.store.create(`${folderOf(sessionId)}/${id}.text`, sealRecord(host.sealer, { text }));
}

export async function loadMessage(host: Host, sessionId: string, id: string): Promise<string> {
  const sealed = await host.store.get(`${folderOf(sessionId)}/${id}.text`);
  if (!sealed) throw new HoldfastError("not-found", `The store has lost the text of message ${id}.`);
  return openRecord<{ text: string }>(host.sealer, sealed, `Message ${id}`).text;
}

export function readReceipt({ store }: Host, sessionId: string, id: string): Promise<Receipt | undefined> {
  return getRecord(store, `${folderOf(sessionId)}/${id}.receipt`);
}

export async function saveReceipt({ store }: Host, sessionId: string, id: string, receipt: Receipt): Promise<void> {
  await putRecord(store, `${folderOf(sessionId)}/${id}.receipt`, receipt);
  await store.remove(`${folderOf(sessionId)}/${id}.text`);
}

export function removeMessages({ store }: Host, sessionId: string): Promise<void> {
  return store.remove(folderOf(sessionId));
}
