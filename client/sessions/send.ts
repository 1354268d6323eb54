import { randomUUID } from "node:crypto";
import { resolveAgent } from "../../activities/agents/index.ts";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { stripControls } from "../../activities/platform/index.ts";
import {
  dequeueMessage,
  enqueueMessage,
  journalKey,
  loadConfig,
  messageKey,
  readReceipt,
  removeMessages,
  saveMessage,
  seqBeforeLastBatch,
} from "../../activities/store/index.ts";
import {
  displayIdOf,
  HoldfastError,
  isAppCommand,
  MAX_QUEUE_LENGTH,
  type MessageRef,
  type SessionStateName,
  SIGNALS,
} from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { readSeat } from "../engine/list-sessions.ts";
import { sessionStatusOf } from "../engine/session-status.ts";
import { type Answered, awaitAnswer } from "./await-answer.ts";
import { getSeat, requireWorkflow, signalSession } from "./lookup.ts";
import type { MessageRecord } from "./message-log.ts";

const MAX_MESSAGE_BYTES = 1024 * 1024;
/** The queue carries each message's id as its label, and the whole queue must fit in one Temporal payload. */
const MAX_LABEL_LENGTH = 200;
const DEFAULT_MAX_TURNS = 10;
/** Goes before a literal message, so that the agent does not take a leading `/` or `!` for a command. */
const LITERAL_PREFIX = "[Holdfast] The message:";

export interface SendOptions {
  /** An idempotency key: a message that is sent again with the same id is delivered only once. */
  id?: string;
  /** Send the text as plain text even if it begins with `/` or `!`, which an agent would run as a command. */
  literal?: boolean;
  /** Steer the running turn, ahead of the queue. */
  now?: boolean;
  /** Wait for the turn's outcome, or until the seat stops, fails or is `awaiting-decision`, or a budget holds the message. */
  wait?: boolean;
  /** Wait at most this long. On a timeout the message is not withdrawn, and its turn is not interrupted. */
  timeoutMs?: number;
  /**
   * A shell command to run in the sandbox after each turn. If it fails, its output goes to the agent. Implies `wait`.
   */
  until?: string;
  /** With `until`, the maximum number of turns. Defaults to 10. */
  maxTurns?: number;
}

/** The result of `send`. It also has the fields of the answer if `send` waited for one. */
export interface Sent extends Partial<Answered> {
  id: string;
  name: string;
  /** `answered` means that the turn which the message began was completed. */
  status: MessageRecord["status"];
  /** The seat's state. A queued message waits until it is `running`. */
  state: SessionStateName;
}

/** Queues a message for the seat, unless its id already has a receipt, and optionally waits for the answer. */
export async function send(context: Context, name: string, rawText: string, options: SendOptions = {}): Promise<Sent> {
  checkRequest(rawText, options);
  const { id: messageId = randomUUID(), now, until, timeoutMs } = options;
  const link = await context.link();
  const seat = await getSeat(link, await context.fleet(), name);
  requireWorkflow(seat);
  if (until !== undefined && !(await reportsTurns(link, seat)))
    throw usageError(`${seat.name} does not report its turns, which --until needs`);
  const needsPrefix =
    options.literal && isAppCommand(stripControls(rawText).trimStart()) && (await reportsTurns(link, seat));
  const text = needsPrefix ? `${LITERAL_PREFIX} ${rawText}` : rawText;
  const message: MessageRef = {
    id: messageKey(messageId),
    sessionId: seat.sessionId,
    label: messageId.length <= MAX_LABEL_LENGTH ? messageId : undefined,
    now,
    command: isAppCommand(text) || undefined,
    maxTurns: until === undefined ? undefined : (options.maxTurns ?? DEFAULT_MAX_TURNS),
  };
  const sent = { id: displayIdOf(message), name: seat.name };

  const shouldWait = options.wait || until !== undefined || timeoutMs !== undefined;
  // Read the journal's position before the receipt, so that all of the message's events come after that position.
  const afterSeq = shouldWait ? await seqBeforeLastBatch(link.host.store, journalKey(seat)) : 0;
  const receipt = await readReceipt(link.host, seat.sessionId, message.id);
  if (!receipt) await enqueue(link, seat, message, { text, until });
  if (shouldWait) {
    const wait = { afterSeq: receipt ? 0 : afterSeq, timeoutMs, isUrgentCommand: now && message.command };
    return { ...sent, ...(await awaitAnswer(context, seat, message.id, wait)) };
  }
  const status = receipt ? (receipt.job === null ? "withdrawn" : "delivered") : "queued";
  const { state, heldBy } = sessionStatusOf(context.home, seat);
  return { ...sent, status, state, ...(heldBy === null ? {} : { heldBy }) };
}

function checkRequest(text: string, { now, literal, until, maxTurns, timeoutMs }: SendOptions): void {
  if (stripControls(text).trim() === "") throw usageError("The message is empty");
  if (Buffer.byteLength(text) > MAX_MESSAGE_BYTES)
    throw usageError("The message is over 1 MiB", "Put it in a file, and name that.");
  if (timeoutMs !== undefined && !(timeoutMs > 0)) throw usageError("The timeout is not above zero");
  if (maxTurns !== undefined && until === undefined) throw usageError("--max-turns goes with --until");
  if (maxTurns !== undefined && !(Number.isInteger(maxTurns) && maxTurns > 0))
    throw usageError("--max-turns takes a whole number from 1 up");
  if (until === undefined) return;
  // An unset variable in a script gives an empty command, which would always pass.
  if (until.trim() === "" || until.includes("\0"))
    throw usageError("The command of --until is empty or has a NUL byte");
  if (now) throw usageError("--until needs turns of its own, and --now joins the running one");
  if (isAppCommand(text) && !literal)
    throw usageError("A message that begins with / or ! starts no turn for --until to check");
}

async function reportsTurns({ host }: Link, { sandbox }: LiveSession): Promise<boolean> {
  return resolveAgent(await loadConfig(host, sandbox.pinned)).traits.reportsTurns;
}

async function enqueue(
  link: Link,
  seat: LiveSession,
  message: MessageRef,
  stored: { text: string; until?: string },
): Promise<void> {
  const { host } = link;
  const { fleet, name, sessionId } = seat;
  const queueFullError = new HoldfastError(
    "queue-full",
    `${name} has ${MAX_QUEUE_LENGTH} messages waiting, so this one was not sent.`,
  );
  if (seat.queued >= MAX_QUEUE_LENGTH || !(await enqueueMessage(host.store, sessionId, message))) throw queueFullError;
  try {
    await saveMessage(host, sessionId, message.id, stored);
    await signalSession(link, seat, SIGNALS.message, message);
  } catch (error) {
    await dequeueMessage(host.store, sessionId, message.id).catch(() => {});
    throw error;
  }
  // Workflow ids are reused, so the signal may have reached a newer session of this name, which ignores it.
  if ((await readSeat(link, fleet, name))?.sessionId === sessionId) return;
  await removeMessages(host, sessionId);
  throw new HoldfastError("not-found", `${name} was removed meanwhile, so the message was not sent.`);
}

const usageError = (cause: string, hint = ""): HoldfastError =>
  new HoldfastError("usage", `${cause}, so nothing was sent. ${hint}`.trimEnd());
