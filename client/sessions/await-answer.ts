// The waiting half of `send --wait`. Each poll reads the seat's view and the new events of its journal, and folds the
// events into a message log. With `--until`, each failed check adds a message that `follows` the first one, and the
// wait lasts until the check has a final result.

import type { LiveSession } from "../../activities/cluster/index.ts";
import { pollUntil, shellQuoteIfNeeded } from "../../activities/platform/index.ts";
import {
  findMessage,
  type Host,
  journalKey,
  messageKey,
  readEvents,
  readReceipt,
} from "../../activities/store/index.ts";
import {
  HoldfastError,
  isDialog,
  isStanding,
  type Mailbox,
  openDecisionsOf,
  QUERIES,
  type SessionStateName,
  sumUsage,
} from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { rereadSession } from "./lookup.ts";
import { applyEvent, createMessageRecord, type LoggedMessage, type MessageLog } from "./message-log.ts";
import { loadReply, type Message } from "./messages.ts";
import { isStuck } from "./predicates.ts";

/**
 * How long to wait for an urgent command after a failed turn. The agent may have died or may be showing a dialog, and
 * then it never takes the command.
 */
const URGENT_COMMAND_TIMEOUT_MS = 30_000;

/** How long the journal may lag behind a message's receipt, or behind an agent that has become idle. */
const JOURNAL_LAG_MS = 3000;

/** With `until`, the outcome and the reply are those of the last turn, and the usage is the sum of all turns. */
export interface Answered
  extends Pick<Message, "status" | "outcome" | "failure" | "reply" | "truncated" | "usage" | "check"> {
  state: SessionStateName;
  /** True if the wait ended because `timeoutMs` had passed. */
  timedOut: boolean;
  /** The seat whose used-up budget holds the queue: this one, or an ancestor. */
  heldBy?: string;
}

interface AwaitOptions {
  afterSeq: number;
  timeoutMs?: number;
  /** The message is a command of the app and was sent with `now`, so a failed turn does not block it. */
  isUrgentCommand?: boolean;
}

/** Follows the seat's journal until the message has an outcome, the seat needs a person, or the timeout passes. */
export async function awaitAnswer(
  context: Context,
  seat: LiveSession,
  key: string,
  { afterSeq, timeoutMs = Number.POSITIVE_INFINITY, isUrgentCommand }: AwaitOptions,
): Promise<Answered> {
  const link = await context.link();
  const { host } = link;
  const deadline = performance.now() + timeoutMs;
  const commandDeadline = performance.now() + (isUrgentCommand ? URGENT_COMMAND_TIMEOUT_MS : 0);
  const hasCheck = (await findMessage(host, seat.sessionId, key))?.until !== undefined;
  const log: MessageLog = new Map();
  let [lastSeenSeq, lastProgress, hasGap] = [afterSeq, "", false];
  const lostOutcome = createLostOutcomeCheck(link, key);

  return pollUntil(async () => {
    // Read the view before the journal: once the view shows the seat at rest, its events are in the journal.
    const session = await rereadSession(link, seat);
    const status = sessionStatusOf(host.home, session);
    for (const event of await readEvents(host.store, journalKey(seat), lastSeenSeq, lostOutcome.lastSeq)) {
      applyEvent(log, event);
      lastSeenSeq = event.seq;
      hasGap ||= event.type === "journal:gap";
    }
    const record =
      [...log.values()].find(({ id }) => messageKey(id) === key) ?? (await recordFromReceipt(host, session, key));
    const rounds = [record, ...[...log.values()].filter(({ follows }) => follows === record.id)];
    const last = rounds.at(-1) ?? record;

    const isOver = hasCheck
      ? (record.check?.result ?? "retrying") !== "retrying"
      : record.status !== "queued" && !record.pending;
    const hasFailedTurn = openDecisionsOf(status).some(({ reason }) => reason === "turn-failed");
    const mayStillBeDelivered = hasFailedTurn && performance.now() < commandDeadline;
    const isBlocked = waitsForPerson(status, rounds) && !mayStillBeDelivered;
    const timedOut = !isOver && !isBlocked && performance.now() >= deadline;
    if (isOver || isBlocked || timedOut) {
      const { outcome, failure, turn } = last;
      const usage = sumUsage(rounds.map((round) => round.usage));
      const reply = await loadReply(host, seat.sessionId, turn);
      const check = hasCheck ? (record.check ?? { result: "retrying", turns: 0, output: "" }) : undefined;
      const held = status.heldBy === null ? {} : { heldBy: status.heldBy };
      return { status: last.status, state: status.state, outcome, failure, ...reply, usage, check, timedOut, ...held };
    }
    await lostOutcome.poll(session, last, { hasGap });
    const progress = explainDelay(status, record) ?? lastProgress;
    if (progress !== lastProgress) context.onProgress?.(progress);
    lastProgress = progress;
    return undefined;
  });
}

/**
 * Whether a message can get no further until a person acts. `rounds` has the message, and then each failure of its check
 * that was delivered. A budget holds only what is yet to be delivered, and lets a running turn and its check finish.
 */
export function waitsForPerson(status: SessionStatus, rounds: readonly LoggedMessage[]): boolean {
  const open = openDecisionsOf(status);
  const hasBudgetDecision = open.some(({ reason }) => reason === "budget");
  const awaitsOnlyBudget =
    status.state === "awaiting-decision" &&
    hasBudgetDecision &&
    open.every((each) => isStanding(each) || isDialog(each));
  if (isStuck(status) && !awaitsOnlyBudget) return true;
  const last = rounds.at(-1);
  const isCheckQueued = (rounds[0]?.check?.turns ?? 0) >= rounds.length;
  const isCutOff = last?.pending === true && status.activity !== "working" && status.activity !== "needs-input";
  const needsDelivery = last?.status === "queued" || isCutOff || isCheckQueued;
  return needsDelivery && status.heldBy !== null;
}

/**
 * Builds the record of a message that is not in the journal. Such a message is still queued, unless it was delivered by
 * Holdfast 0.1.0, which recorded no outcomes.
 */
async function recordFromReceipt(
  host: Host,
  { sessionId, job, turnsEnded }: LiveSession,
  key: string,
): Promise<LoggedMessage> {
  const receipt = await readReceipt(host, sessionId, key);
  if (!receipt || receipt.id !== undefined) return createMessageRecord(key, "message", "queued");
  const pending = receipt.job === job && turnsEnded < (receipt.turn ?? 0);
  return {
    ...createMessageRecord(key, "message", receipt.turn === null || pending ? "delivered" : "answered"),
    pending,
  };
}

function explainDelay(status: SessionStatus, { check }: LoggedMessage): string | undefined {
  const { name, fleet, activity, until, note } = status;
  const decision = openDecisionsOf(status).find(isDialog);
  if (decision) {
    const answer = `holdfast --fleet ${fleet} decide ${shellQuoteIfNeeded(name)} ${decision.choices.join("|")} --decision ${decision.id}`;
    return `${decision.message}\nWaiting for the ${decision.reason} decision: ${answer}`;
  }
  if (activity === "limited")
    return `${name} is limited until ${new Date(until ?? 0).toLocaleString("sv")}. ${note ?? ""}`;
  if (note) return `${name}: ${note}`;
  if (!check) return undefined;
  const lastLine = check.output.trimEnd().split("\n").at(-1);
  return `${name}: the check failed after turn ${check.turns}, and its output was handed back. ${lastLine}`.trimEnd();
}

interface LostOutcomeCheck {
  /**
   * The last sequence number that the workflow says it has recorded. Nothing else reveals that the journal's last batch
   * is lost.
   */
  lastSeq: number;
  /**
   * Call this after each poll that did not end the wait. Throws if the journal has lost the event that would end it.
   */
  poll(seat: LiveSession, record: LoggedMessage, journal: { hasGap: boolean }): Promise<void>;
}

/** Keeps `awaitAnswer` from waiting forever for an event that a damaged journal no longer has. */
function createLostOutcomeCheck(link: Link, key: string): LostOutcomeCheck {
  let [lastConsistentAt, lastBusyAt] = [performance.now(), performance.now()];
  let isQuerying = false;

  /** Runs in the background, because only a worker can answer the query and there may be none. */
  async function queryLastSeq(seat: LiveSession): Promise<void> {
    isQuerying = true;
    const mailbox = await link
      .use((client) => client.workflow.getHandle(seat.workflowId).query<Mailbox>(QUERIES.mailbox))
      .catch(() => undefined);
    check.lastSeq = mailbox?.recordedSeq ?? check.lastSeq;
    [isQuerying, lastBusyAt] = [false, performance.now()];
  }

  const check: LostOutcomeCheck = {
    lastSeq: 0,
    async poll(seat, { status, isInDoubt }, { hasGap }) {
      const now = performance.now();
      if (seat.activity === "working" || seat.queued > 0) lastBusyAt = now;
      else if (!isQuerying && now - lastBusyAt > JOURNAL_LAG_MS) void queryLastSeq(seat);

      const isLost =
        isInDoubt || (hasGap && status === "queued" && (await readReceipt(link.host, seat.sessionId, key)));
      if (!isLost) lastConsistentAt = now;
      if (now - lastConsistentAt < JOURNAL_LAG_MS) return;
      throw new HoldfastError(
        "damaged-record",
        `The journal of ${seat.name} has a gap, so what became of the message is not known. It was not sent again.\n` +
          `  To see what the agent did: holdfast logs ${seat.name}`,
      );
    },
  };
  return check;
}
