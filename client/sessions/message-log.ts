// Folds the events of a seat's journal into one record for each message. Everything here is free of I/O.

import {
  type CheckResult,
  type FailureKind,
  type MessageKind,
  type SessionEvent,
  sumUsage,
  type TurnFailure,
  type Usage,
} from "../../workflows/contract/index.ts";

/** What has become of a message. */
export interface MessageRecord {
  id: string;
  /** `check` passes a failure of `send --until` to the agent. `terminal` stands for a turn that no message began. */
  kind: MessageKind | "terminal";
  /** A message is `answered` only if its turn was completed. */
  status: "queued" | "delivered" | "answered" | "withdrawn";
  /** How the message's turn ended. Null while the turn runs, and if the message began no turn. */
  outcome: "completed" | "interrupted" | "failed" | "skipped" | null;
  /** True while the turn runs, or has failed and is still to be continued. */
  pending: boolean;
  /** Set if the outcome is `failed` or `skipped`, or if the message was dropped because its text was lost. */
  failure: Omit<TurnFailure, "promptDropped"> | null;
  /** The sum over all of the message's turns, including failed ones. */
  usage: Usage | null;
  deliveredAt: string | null;
  endedAt: string | null;
  /** The last run of the message's `send --until` command, and the number of turns so far. */
  check?: { result: CheckResult; turns: number; output: string };
  /** For the kind `check`: the id of the message that asked for the check. */
  follows?: string;
  /** For the kinds `request` and `reply`: the seat that has sent it. */
  from?: string;
}

/** A record with its internal fields. `turn` is the key of the reply in the store. */
export type LoggedMessage = MessageRecord & {
  turn?: string;
  /** True if the journal has a gap after the last event about this message. */
  isInDoubt?: boolean;
};

/** A seat's messages by id, in the order of their delivery. */
export type MessageLog = Map<string, LoggedMessage>;

export function createMessageRecord(
  id: string,
  kind: MessageRecord["kind"],
  status: MessageRecord["status"],
): LoggedMessage {
  return {
    id,
    kind,
    status,
    outcome: null,
    pending: false,
    failure: null,
    usage: null,
    deliveredAt: null,
    endedAt: null,
  };
}

/** Updates the log with one event of the seat's journal. */
export function applyEvent(log: MessageLog, event: SessionEvent): void {
  const { type, at } = event;
  const id = typeof event.message === "string" ? event.message : undefined;
  const kind = event.kind as MessageKind;
  const sender = typeof event.from === "string" ? { from: event.from } : {};
  if (type === "message:delivered" && id !== undefined) {
    const follows = event.follows as string | undefined;
    log.set(id, {
      ...createMessageRecord(id, kind, "delivered"),
      pending: event.awaitsTurn === true,
      deliveredAt: at,
      follows,
      ...sender,
    });
  } else if (type === "message:withdrawn" && id !== undefined) {
    const failure = event.error ? { kind: "other" as const, message: String(event.error), until: null } : null;
    log.set(id, { ...createMessageRecord(id, kind, "withdrawn"), failure, endedAt: at, ...sender });
  } else if (type === "check:done") {
    const record = log.get(id ?? "");
    const check = {
      result: event.result as CheckResult,
      turns: Number(event.turns),
      output: String(event.output ?? ""),
    };
    if (record) record.check = check;
  } else if (type === "journal:gap") {
    for (const record of log.values()) record.isInDoubt = true;
  } else if (type === "turn:done" || type === "turn:failed" || type === "turn:skipped") {
    for (const record of ensureTurnRecords(log, event)) applyTurnEnd(record, event);
  }
}

/** Returns the records of the messages that a turn answered, and adds any that the log lacks. */
function ensureTurnRecords(log: MessageLog, { messages, turn }: SessionEvent): LoggedMessage[] {
  const ids = Array.isArray(messages) ? messages : [];
  // The delivery of a message may lie in a gap, or before the part of the journal that was read.
  for (const id of ids) if (!log.has(id)) log.set(id, createMessageRecord(id, "message", "delivered"));
  if (ids.length > 0 || typeof turn !== "string") return ids.flatMap((id) => log.get(id) ?? []);
  const record = createMessageRecord(turn, "terminal", "delivered");
  log.set(turn, record);
  return [record];
}

function applyTurnEnd(record: LoggedMessage, event: SessionEvent): void {
  const hasFailed = event.type === "turn:failed";
  record.outcome = hasFailed
    ? "failed"
    : event.type === "turn:skipped"
      ? "skipped"
      : (event.outcome as "completed" | "interrupted");
  record.status = record.outcome === "completed" ? "answered" : "delivered";
  record.pending = hasFailed && record.kind !== "terminal";
  record.usage = sumUsage([record.usage, event.usage as Usage | null]);
  record.endedAt = event.at;
  delete record.isInDoubt;
  record.turn = event.turn as string | undefined;
  if (event.type === "turn:done") record.failure = null;
  if (hasFailed)
    record.failure = {
      kind: event.kind as FailureKind,
      message: String(event.error),
      until: event.until as string | null,
    };
}

/** Returns the record as users see it. A turn whose end may lie in a gap is reported as unknown, not as pending. */
export function resolveJournalGap({ isInDoubt, ...record }: LoggedMessage): LoggedMessage {
  const message = "The journal has a gap here, so what became of this message is not known.";
  return isInDoubt && record.pending
    ? { ...record, pending: false, failure: { kind: "other", message, until: null } }
    : record;
}
