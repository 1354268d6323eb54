import { randomUUID } from "node:crypto";
import { WorkflowNotFoundError } from "@temporalio/client";
import { digest } from "../../activities/host/digest.ts";
import { plainText } from "../../activities/host/plain-text.ts";
import { pollUntil } from "../../activities/host/wait-until.ts";
import { reportJob } from "../../activities/sandbox/jobs/report-job.ts";
import { readReceipt, saveMessage } from "../../activities/store/messages.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import {
  isAppCommand,
  type MessageRef,
  QUEUE_LIMIT,
  type SessionStateName,
  SIGNALS,
} from "../../workflows/contract/session.ts";
import { inquire } from "../cluster/inquire.ts";
import type { Context } from "../context.ts";
import type { Link } from "../engine/link.ts";
import { getSeat, type LiveSession, noSuchSession, readSession } from "./list.ts";
import { statusOf } from "./status.ts";

const MESSAGE_LIMIT_BYTES = 1024 * 1024;

export interface SendOptions {
  /** Sending again under the same id delivers nothing twice. */
  id?: string;
  /** Steer the running turn, ahead of the queue. */
  now?: boolean;
  /** Wait for the end of the turn, or until the seat stops, fails or awaits a decision. */
  wait?: boolean;
}

export interface Sent {
  id: string;
  name: string;
  /** `answered`: the turn that it began has ended. */
  status: "queued" | "delivered" | "answered";
  /** The seat's state. A queued message waits until it is `running`. */
  state: SessionStateName;
}

export async function send(context: Context, name: string, text: string, options: SendOptions = {}): Promise<Sent> {
  if (plainText(text).trim() === "") throw new HoldfastError("usage", "The message is empty, so nothing was sent.");
  if (Buffer.byteLength(text) > MESSAGE_LIMIT_BYTES) {
    throw new HoldfastError(
      "usage",
      "The message is over 1 MiB, so nothing was sent. Put it in a file, and name that.",
    );
  }
  const link = await context.link();
  const seat = await getSeat(link, await context.fleet(), name);
  const { id = randomUUID() } = options;
  const message: MessageRef = {
    id: digest(id).slice(0, 20),
    now: options.now,
    command: isAppCommand(text) || undefined,
  };

  const isDelivered = (await readReceipt(link.host, seat.sessionId, message.id)) !== undefined;
  if (!isDelivered) await enqueue(link, seat, message, text);
  const progress = options.wait
    ? await pollUntil(() => progressOf(link, seat, message.id))
    : { status: isDelivered ? ("delivered" as const) : ("queued" as const), state: statusOf(context.home, seat).state };
  return { id, name: seat.name, ...progress };
}

async function enqueue(link: Link, seat: LiveSession, message: MessageRef, text: string): Promise<void> {
  if (seat.queued >= QUEUE_LIMIT) {
    throw new HoldfastError(
      "queue-full",
      `${seat.name} has ${QUEUE_LIMIT} messages waiting, so this one was not sent.`,
    );
  }
  await saveMessage(link.host, seat.sessionId, message.id, text);
  try {
    await link.use((client) => client.workflow.getHandle(seat.workflowId).signal(SIGNALS.message, message));
  } catch (error) {
    throw error instanceof WorkflowNotFoundError ? noSuchSession(seat.fleet, seat.name) : error;
  }
}

/** Gives nothing for as long as waiting can still bring the turn's end. */
async function progressOf(
  link: Link,
  seat: LiveSession,
  id: string,
): Promise<Pick<Sent, "status" | "state"> | undefined> {
  const receipt = await readReceipt(link.host, seat.sessionId, id);
  const session = await readSession(link, seat.workflowId);
  if (session?.sessionId !== seat.sessionId) throw noSuchSession(seat.fleet, seat.name);
  const { state } = statusOf(link.host.home, session);

  if (receipt && receipt.turn === null) return { status: "delivered", state };
  if (receipt?.turn) {
    const turnsEnded = await turnsEndedIn(link, session, receipt.job);
    // An agent that was cut off in this turn is told to continue, in the first turn of its next job.
    const wasContinued = session.job !== receipt.job && session.lastLaunch === "resumed" && session.turnsEnded > 0;
    if (turnsEnded >= receipt.turn || wasContinued) return { status: "answered", state };
    if (session.job !== receipt.job && session.lastLaunch === "fresh") return { status: "delivered", state };
  }
  const isStuck = state === "stopped" || state === "failed" || state === "awaiting-decision";
  return isStuck ? { status: receipt ? "delivered" : "queued", state } : undefined;
}

async function turnsEndedIn(link: Link, session: LiveSession, job: string): Promise<number> {
  if (session.reach === "here") return (await reportJob(link.host, session.sessionId, job)).status.turnsEnded;
  if (session.job === job) return session.turnsEnded;
  return (await inquire(link, session, "reportJob", session.sessionId, job))?.status.turnsEnded ?? 0;
}
