import type { LiveSession } from "../../activities/cluster/index.ts";
import { mapConcurrently, stripControls } from "../../activities/platform/index.ts";
import { loadScrubber } from "../../activities/secrets/index.ts";
import { findMessage, findReply, type Host, journalKey, messageKey, readEvents } from "../../activities/store/index.ts";
import { HoldfastError, type Mailbox, QUERIES, SIGNALS } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import { getSeat, querySession, signalSession } from "./lookup.ts";
import {
  applyEvent,
  createMessageRecord,
  type LoggedMessage,
  type MessageLog,
  type MessageRecord,
  resolveJournalGap,
} from "./message-log.ts";

const MAX_CONCURRENT_READS = 16;

export interface Message extends MessageRecord {
  /** Null for a turn that was typed in the terminal. */
  text: string | null;
  /** The agent's final message of the turn, without secrets or escape codes. */
  reply: string | null;
  /** True if the reply was longer than 1 MiB, or if the agent's report of it was cut short. */
  truncated: boolean;
}

export interface MessagesOptions {
  /** Return only this many of the past messages. Queued messages are always returned. */
  last?: number;
}

/** Returns the seat's past messages, oldest first, followed by its queue. */
export async function messages(context: Context, name: string, { last }: MessagesOptions = {}): Promise<Message[]> {
  if (last !== undefined && !(Number.isInteger(last) && last >= 0)) {
    throw new HoldfastError("usage", "--last takes a whole number, such as 10.");
  }
  const link = await context.link();
  const seat = await getSeat(link, await context.fleet(), name);
  const records = await readRecords(context, seat);
  const pastCount = records.filter(({ status }) => status !== "queued").length;
  return loadTexts(link.host, seat.sessionId, records.slice(Math.max(0, pastCount - (last ?? pastCount))));
}

/** Takes a message out of the queue. Withdrawing a message twice is not an error. */
export async function withdraw(context: Context, name: string, id: string): Promise<Message> {
  const link = await context.link();
  const seat = await getSeat(link, await context.fleet(), name);
  const key = messageKey(id);
  await signalSession(link, seat, SIGNALS.withdraw, { id, key });
  const record = (await readRecords(context, seat)).find((each) => messageKey(each.id) === key);
  if (!record) {
    throw new HoldfastError(
      "not-found",
      `${seat.name} has no message ${id}. To list them: holdfast messages ${seat.name}`,
    );
  }
  if (record.status !== "withdrawn") {
    const stage = record.status === "queued" ? "is being typed" : "has been delivered";
    const message = `That message ${stage}, so it was not withdrawn. To end its turn: holdfast interrupt ${seat.name}`;
    throw new HoldfastError("too-late", message);
  }
  return (await loadTexts(link.host, seat.sessionId, [record]))[0] as Message;
}

/** Queries the workflow before reading the journal, so that any event the workflow has dropped is in the journal. */
async function readRecords(context: Context, seat: LiveSession): Promise<LoggedMessage[]> {
  const { queue, unrecorded, recordedSeq } = await querySession<Mailbox>(context, seat, QUERIES.mailbox);
  const recorded = await readEvents((await context.link()).host.store, journalKey(seat), 0, recordedSeq);
  const log: MessageLog = new Map();
  const lastSeq = recorded.at(-1)?.seq ?? 0;
  for (const event of [...recorded, ...unrecorded.filter(({ seq }) => seq > lastSeq)]) applyEvent(log, event);
  const queued = queue
    .filter(({ id }) => !log.has(id))
    .map(({ id, kind, from }) => ({ ...createMessageRecord(id, kind, "queued"), ...(from && { from }) }));
  return [...[...log.values()].map(resolveJournalGap), ...queued];
}

async function loadTexts(host: Host, sessionId: string, records: readonly LoggedMessage[]): Promise<Message[]> {
  const scrub = await loadScrubber(host, sessionId);
  const all: Message[] = [];
  await mapConcurrently(MAX_CONCURRENT_READS, [...records.entries()], async ([index, { turn, ...record }]) => {
    const stored = await findMessage(host, sessionId, messageKey(record.id));
    const text = stored ? scrub(stripControls(stored.text)) : null;
    all[index] = { ...record, text, ...(await loadReply(host, sessionId, turn)) };
  });
  return all;
}

export async function loadReply(
  host: Host,
  sessionId: string,
  turn?: string,
): Promise<Pick<Message, "reply" | "truncated">> {
  const reply = turn === undefined ? undefined : await findReply(host, sessionId, turn);
  return { reply: reply?.text ?? null, truncated: reply?.truncated ?? false };
}
