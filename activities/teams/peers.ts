// Finds, describes and signals other seats of the same fleet. A seat may have lost its workflow, or have been replaced
// by a later one of the same name, so every lookup checks the session id.

import { type Client, WorkflowNotFoundError } from "@temporalio/client";
import {
  type Order,
  type PeerStatus,
  type SeatRef,
  type SessionView,
  SIGNALS,
  seatWorkflowId,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import { viewOf } from "../../workflows/session/view.ts";
import { describeOpenWorkflow } from "../home/index.ts";
import { mapConcurrently, waitUntil } from "../platform/index.ts";
import { findSeatRemains } from "../sessions/index.ts";
import type { Host } from "../store/index.ts";

const MAX_CONCURRENT_REQUESTS = 8;
/** An app gives up on a tool after about a minute. */
const STOP_TIMEOUT_MS = 20_000;
const STOP_POLL_MS = 100;

/** One fleet, as an activity reaches it. */
export interface FleetLink {
  host: Host;
  client: Client;
  fleet: string;
}

/** A seat's view. Of a seat that has lost both its workflow and its record, little is known. */
export type Peer = Pick<SessionView, "name" | "sessionId" | "state"> & Partial<SessionView>;

/** A seat whose workflow is gone has the state `lost`. */
export async function findPeer(
  { host, client, fleet }: FleetLink,
  { name, sessionId }: { name: string; sessionId?: string },
): Promise<Peer | undefined> {
  const workflow = await describeOpenWorkflow(client, seatWorkflowId(fleet, name));
  const lost = workflow ? undefined : await findSeatRemains(host, { fleet, name });
  const peer: Peer | undefined = lost
    ? { ...(lost.state && viewOf(lost.state)), name, sessionId: lost.sessionId, state: "lost" }
    : (workflow?.memo?.[VIEW_MEMO] as SessionView | undefined);
  return peer?.sessionId === (sessionId ?? peer?.sessionId) ? peer : undefined;
}

export async function describePeers(
  link: FleetLink,
  seats: readonly { name: string; sessionId?: string }[],
): Promise<PeerStatus[]> {
  const views = await mapConcurrently(MAX_CONCURRENT_REQUESTS, seats, (seat) => findPeer(link, seat));
  return views.filter((view) => view !== undefined).map(statusOf);
}

/** A decision's text may quote a screen or a tool's input, which is not another agent's business. */
function statusOf(peer: Peer): PeerStatus {
  const { name, sessionId, state, activity = "unknown", queued = 0, decision, wait, team, usage } = peer;
  const waits = [
    decision && `a person's decision (${decision.reason})`,
    team?.heldBy && `the budget of ${team.heldBy}`,
    activity === "limited" && "its provider's limit",
    wait && "a fault that Holdfast retries",
  ];
  return {
    ...{ name, sessionId, state, activity, queued },
    waitsFor: waits.find(Boolean) || null,
    progress: team?.progress?.text ?? null,
    costUsd: (team?.usage ?? usage)?.costUsd ?? null,
    stoppedBy: team?.stoppedBy,
  };
}

/** A seat without a workflow misses the signal. Whoever recovers it finds the rest in the store. */
export async function signalPeer(
  { client, fleet }: FleetLink,
  name: string,
  signal: string,
  payload: object,
): Promise<void> {
  try {
    await client.workflow.getHandle(seatWorkflowId(fleet, name)).signal(signal, payload);
  } catch (error) {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
}

export async function signalPeers(
  link: FleetLink,
  seats: readonly SeatRef[],
  signal: string,
  payload: object = {},
): Promise<void> {
  await mapConcurrently(MAX_CONCURRENT_REQUESTS, seats, ({ name, sessionId }) =>
    signalPeer(link, name, signal, { ...payload, sessionId }),
  );
}

export async function stopChild(link: FleetLink, child: SeatRef, orderId: string): Promise<PeerStatus | null> {
  await signalPeers(link, [child], SIGNALS.order, { id: orderId, do: "down", reason: "tool" } satisfies Order);
  let view: Peer | undefined;
  const hasStopped = async (): Promise<boolean> => {
    view = await findPeer(link, child);
    return !view || view.state === "lost" || Boolean(view.obeyed?.includes(orderId));
  };
  await waitUntil(hasStopped, STOP_TIMEOUT_MS, STOP_POLL_MS);
  return view ? statusOf(view) : null;
}
