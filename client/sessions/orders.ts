import { randomBytes } from "node:crypto";
import { WorkflowNotFoundError } from "@temporalio/client";
import { pollUntil } from "../../activities/host/wait-until.ts";
import { type Order, SIGNALS } from "../../workflows/contract/session.ts";
import type { Link } from "../engine/link.ts";
import { fleetOf, type LiveSession, listSessions, readSession } from "./list.ts";
import { isAtRest, type SessionStatus, statusOf } from "./status.ts";

export const newOrderId = (): string => randomBytes(6).toString("base64url");

/** A seat that has ended meanwhile needs no order to stop. */
export async function sendOrder(link: Link, workflowId: string, order: Order): Promise<void> {
  try {
    await link.use((client) => client.workflow.getHandle(workflowId).signal(SIGNALS.order, order));
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

/**
 * Waits until each seat has carried out the order and come to rest, or has ended. It reads the list that `ps` reads,
 * so the next `ps` shows no older state.
 */
export async function awaitOrder(
  link: Link,
  workflowIds: readonly string[],
  orderId: string,
  onChange?: (status: SessionStatus) => void,
): Promise<LiveSession[]> {
  const waiting = new Set(workflowIds);
  const rested = new Map<string, LiveSession>();
  const shown = new Map<string, string>();

  await pollUntil(async () => {
    if (waiting.size === 0) return true;
    const listed = new Map(
      (await listSessions(link, fleetOf(workflowIds))).map((session) => [session.workflowId, session]),
    );
    for (const workflowId of waiting) {
      const session = listed.get(workflowId);
      if (!session && !(await readSession(link, workflowId))) waiting.delete(workflowId);
      if (!session?.obeyed.includes(orderId)) continue;

      const status = statusOf(link.host.home, session);
      if (shown.get(workflowId) !== `${status.state} ${status.note}`) onChange?.(status);
      shown.set(workflowId, `${status.state} ${status.note}`);
      if (isAtRest(status) && waiting.delete(workflowId)) rested.set(workflowId, session);
    }
    return waiting.size === 0;
  });
  return workflowIds.flatMap((workflowId) => rested.get(workflowId) ?? []);
}
