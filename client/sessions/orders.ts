// An order (`up`, `down` or `rm`) is a signal with an id. The seat's workflow carries orders out one at a time, and
// lists the ids of the last ones in its view. The client sends an order and then polls the views for that id.

import { randomBytes } from "node:crypto";
import { WorkflowNotFoundError } from "@temporalio/client";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { sessionPaths } from "../../activities/home/index.ts";
import { pollUntil } from "../../activities/platform/index.ts";
import { stopSandbox } from "../../activities/sandbox/index.ts";
import type { LostSeat } from "../../activities/sessions/index.ts";
import { sharedQueue } from "../../activities/store/index.ts";
import {
  MAX_ORDERS_SHOWN,
  type Order,
  type OrderProgress,
  QUERIES,
  type SeatRecovery,
  type SeatStart,
  type SessionView,
  SIGNALS,
  STATE_FORMAT,
  seatStart,
  seatWorkflowId,
  type UpOrder,
  VIEW_MEMO,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";
import { listSessions, readSeat, readSession } from "../engine/list-sessions.ts";
import { lastViewOfLostSeat } from "../engine/lost-session.ts";
import { isAtRest, type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { engineObstacle } from "../engine/status.ts";
import { findCommonFleet, requireWorkflow } from "./lookup.ts";

export const newOrderId = (): string => randomBytes(6).toString("base64url");

/** Signals the order to the seat's workflow. A workflow that has ended is ignored: it needs no order to stop. */
export const sendOrder = (link: Link, workflowId: string, order: Order): Promise<void> =>
  signalIfOpen(link, workflowId, SIGNALS.order, order);

export async function signalIfOpen(
  link: Link,
  workflowId: string,
  signal: string,
  payload: object = {},
): Promise<void> {
  try {
    await link.use((client) => client.workflow.getHandle(workflowId).signal(signal, payload));
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

/**
 * Sends the order to this session of the seat, and recovers it first if it is lost. Returns whether there is a workflow
 * to wait for: a seat that has only its sandbox left gets none, and its sandbox is stopped directly.
 */
export async function orderSeat(link: Link, seat: LiveSession, order: Exclude<Order, UpOrder>): Promise<boolean> {
  const { workflowId, lost, sessionId, team } = seat;
  const addressed = team?.parentage ? { ...order, sessionId } : order;
  if (!lost) await sendOrder(link, workflowId, addressed);
  else if (lost.state) await orderWithRecovery(link, lost, addressed);
  else await stopSandbox(sessionPaths(link.host.home, sessionId));
  return !lost || lost.state !== undefined;
}

/**
 * Sends the order to a seat whose workflow may be gone. If it is, this starts a new workflow, which recovers the seat
 * and then carries out the order.
 */
export async function orderWithRecovery(link: Link, seat: LostSeat, order: Order): Promise<void> {
  const { fleet, name } = seat;
  const start = order.do === "up" ? seatStart(order) : undefined;
  const input: SeatRecovery = { format: STATE_FORMAT, recover: { fleet, name }, start };
  const view: SessionView = {
    ...lastViewOfLostSeat(link, seat),
    state: "starting",
    decision: null,
    otherDecisions: undefined,
  };
  await orderWithStart(link, seat, order, { input, view });
}

/** Signals the order to the seat's workflow. If there is none, starts one from `input`, with `view` as its first view. */
export async function orderWithStart(
  link: Link,
  { fleet, name }: { fleet: string; name: string },
  order: Order,
  { input, view }: { input: SeatStart | SeatRecovery; view: SessionView },
): Promise<void> {
  await link.use((client) =>
    client.workflow.signalWithStart("seat", {
      workflowId: seatWorkflowId(fleet, name),
      taskQueue: sharedQueue(link.host.sealer),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      args: [input],
      memo: { [VIEW_MEMO]: view },
      signal: SIGNALS.order,
      signalArgs: [order],
    }),
  );
}

/**
 * Waits until each seat has carried out the order and is at rest, or has ended. This polls the same list that `ps`
 * reads, so that the next `ps` cannot show an older state. Each seat is given as a session or by its workflow's id.
 */
export async function awaitOrder(
  link: Link,
  seats: readonly (string | LiveSession)[],
  orderId: string,
  onChange?: (status: SessionStatus) => void,
): Promise<LiveSession[]> {
  const workflowIds = seats.map((seat) => (typeof seat === "string" ? seat : seat.workflowId));
  /** An order to a child is for one session, and a later seat of that name ignores it. */
  const addressees = new Map(
    seats.flatMap((seat) =>
      typeof seat !== "string" && seat.team?.parentage ? [[seat.workflowId, seat.sessionId]] : [],
    ),
  );
  const isAddressee = (session: LiveSession | undefined): boolean =>
    session !== undefined && session.sessionId === (addressees.get(session.workflowId) ?? session.sessionId);
  /** For each seat, the ids of this order and of later ones. Once any of them is done, this order is done. */
  const waiting = new Map(workflowIds.map((workflowId) => [workflowId, [orderId]]));
  const settled = new Map<string, LiveSession>();
  const shown = new Map<string, string>();

  await pollUntil(async () => {
    if (waiting.size === 0) return true;
    const listed = new Map(
      (await listSessions(link, findCommonFleet(workflowIds))).map((session) => [session.workflowId, session]),
    );
    for (const [workflowId, orderIds] of waiting) {
      const session = listed.get(workflowId);
      if (!session && (await hasEnded(link, workflowId))) waiting.delete(workflowId);
      if (session && !isAddressee(session) && !isAddressee(await readSession(link, workflowId)))
        waiting.delete(workflowId);
      if (!session || !isAddressee(session)) continue;

      const status = sessionStatusOf(link.host.home, session);
      const isDone = orderIds.some((id) => session.obeyed.includes(id));
      if (!isDone && !engineObstacle(link.host.home)) orderIds.push(...(await findLaterOrder(link, session, orderId)));
      if (!isDone && !status.wait) continue;
      if (shown.get(workflowId) !== `${status.state} ${status.note}`) onChange?.(status);
      shown.set(workflowId, `${status.state} ${status.note}`);
      if (isDone && isAtRest(status) && waiting.delete(workflowId)) settled.set(workflowId, session);
    }
    return waiting.size === 0;
  });
  return workflowIds.flatMap((workflowId) => settled.get(workflowId) ?? []);
}

/** Whether the seat was removed. Throws if the seat has only lost its workflow, since the order was lost with it. */
async function hasEnded(link: Link, workflowId: string): Promise<boolean> {
  const [, fleet = "", name = ""] = workflowId.split("/");
  const seat = await readSeat(link, fleet, name);
  if (seat) requireWorkflow(seat);
  return !seat;
}

/**
 * A seat's view lists only its last few orders, so this order may have been pushed out. In that case this asks the
 * workflow, and returns the id of a later order to wait for.
 */
async function findLaterOrder(link: Link, { workflowId, obeyed }: LiveSession, id: string): Promise<string[]> {
  if (obeyed.length < MAX_ORDERS_SHOWN) return [];
  const progress = await link
    .use((client) =>
      client.connection.withDeadline(Date.now() + 2000, () =>
        client.workflow.getHandle(workflowId).query<OrderProgress, [string]>(QUERIES.order, id),
      ),
    )
    // If no worker answers, the next poll asks again.
    .catch(() => undefined);
  return !progress || progress.isWaiting ? [] : [progress.lastDone];
}
