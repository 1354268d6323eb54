// Puts a message from one seat in another's queue, exactly once. The message's id is its key: the store keeps the first
// text under that key, the receiver's workflow queues a key once, and a key that has a receipt is never delivered again.

import {
  type Letter,
  MAX_QUEUE_LENGTH,
  type MessageOrigin,
  type MessageRef,
  type OfferedBranch,
  OWN_ID_PREFIX,
  type SeatRef,
  type Sender,
  type SendResult,
  SIGNALS,
  type ToolCall,
} from "../../workflows/contract/index.ts";
import { resolveAgent } from "../agents/index.ts";
import { digest } from "../platform/index.ts";
import {
  countQueued,
  findMessage,
  findReply,
  type Host,
  loadConfig,
  messageKey,
  readReceipt,
  recordQueued,
  removeMessages,
  type StoredMessage,
  saveMessage,
} from "../store/index.ts";
import { type FleetLink, findPeer, type Peer, signalPeer } from "./peers.ts";
import { composeReply, composeReport, composeRequest, relationOf } from "./texts.ts";

const MAX_KEY_SHOWN = 100;

export async function sendRequest(
  link: FleetLink,
  from: Sender,
  to: SeatRef,
  { id: call, key, text }: ToolCall & { tool: "send" },
  branch: OfferedBranch | null,
): Promise<SendResult> {
  const { host } = link;
  const view = await findPeer(link, to);
  if (!view) return { is: "gone" };
  // A shell or a line editor would run the text as commands.
  const config = view.sandbox && (await loadConfig(host, view.sandbox.pinned).catch(() => undefined));
  if (config && !resolveAgent(config).traits.reportsTurns) return { is: "no-turns" };

  const label = `${OWN_ID_PREFIX}from-${from.sessionId}-${digest(key).slice(0, 20)}`;
  const earlier = await findMessage(host, to.sessionId, messageKey(label));
  if (!earlier && (await countQueued(host.store, to.sessionId)) >= MAX_QUEUE_LENGTH) return { is: "queue-full" };
  const sentBy = { call, digest: digest(text) };
  const origin: MessageOrigin = {
    kind: "request",
    name: from.name,
    sessionId: from.sessionId,
    key: key.slice(0, MAX_KEY_SHOWN),
  };
  // A repeat is posted too, in case the first attempt got no further than the text.
  const content = { text: composeRequest(relationOf(from, view), text, branch), sentBy };
  const receiver = await post(link, to, { label, from: origin }, content);
  if (!receiver) return { is: "gone" };
  if (!earlier || earlier.sentBy?.call === call) return { is: "queued", state: receiver.state };
  return { is: "repeat", isSameText: earlier.sentBy?.digest === sentBy.digest };
}

/** A letter is queued even beyond the queue's limit, since a reply must not be lost. */
export async function postLetter(
  link: FleetLink,
  from: Sender,
  letter: Letter,
  branch: OfferedBranch | null,
): Promise<void> {
  const view = await findPeer(link, letter.to);
  if (!view) return;
  const relation = relationOf(from, view);
  const readReplies = (turns: string[]) => Promise.all(turns.map((turn) => findReply(link.host, from.sessionId, turn)));
  const text =
    letter.is === "reply"
      ? composeReply(relation, letter, await readReplies(letter.turns), branch)
      : composeReport(relation, letter, branch);
  const origin: MessageOrigin = { kind: "reply", name: from.name, sessionId: from.sessionId };
  await post(link, letter.to, { label: letter.label, from: origin }, { text });
}

type Envelope = Required<Pick<MessageRef, "label" | "from">>;

/** Returns the receiver, if it still exists. */
async function post(
  link: FleetLink,
  to: SeatRef,
  envelope: Envelope,
  content: StoredMessage,
): Promise<Peer | undefined> {
  if (await readReceipt(link.host, to.sessionId, messageKey(envelope.label))) return findPeer(link, to);
  // The store comes first. If the signal then finds no workflow, the one that recovers the seat finds the message.
  await signalPeer(link, to.name, SIGNALS.message, await storeMessage(link.host, to.sessionId, envelope, content));
  const receiver = await findPeer(link, to);
  if (!receiver) await removeMessages(link.host, to.sessionId);
  return receiver;
}

/** Saves a message and notes that it is queued. Returns what the receiver's workflow must be given. */
export async function storeMessage(
  host: Host,
  sessionId: string,
  envelope: Envelope,
  content: StoredMessage,
): Promise<MessageRef> {
  const message = { id: messageKey(envelope.label), sessionId, ...envelope };
  await saveMessage(host, sessionId, message.id, content);
  await recordQueued(host.store, sessionId, message);
  return message;
}
