// Reads sessions from Temporal. Each session's workflow publishes a view of itself as a memo, so reading one needs no
// worker.

import { type Client, WorkflowNotFoundError } from "@temporalio/client";
import { type ListedSession, type LiveSession, withReach } from "../../activities/cluster/index.ts";
import { findLostSeat, type LostSeat, listLostSeats } from "../../activities/sessions/index.ts";
import {
  SAFE_NAME,
  SESSION_WORKFLOWS_QUERY,
  type SessionView,
  seatWorkflowId,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import type { Link } from "./link.ts";

/** For a moment after a workflow continues as new, Temporal's list may have only the history that has just closed. */
const ROLL_OVER_LAG_MS = 10_000;
/** A check's id begins with that of its fix. */
const ID_PREFIXES = ["seat", "scan", "fix"];

/** Lists the open sessions of one fleet, or of all, with one listing and no query to any workflow. */
export function listSessions(link: Link, fleet?: string): Promise<LiveSession[]> {
  return link.use(async (client) => {
    const since = new Date(Date.now() - ROLL_OVER_LAG_MS).toISOString();
    const ofFleet = `(${ID_PREFIXES.map((prefix) => `WorkflowId STARTS_WITH '${prefix}/${fleet}/'`).join(" OR ")}) AND `;
    const query =
      `${SESSION_WORKFLOWS_QUERY} AND ${fleet === undefined ? "" : ofFleet}` +
      `(ExecutionStatus = 'Running' OR (ExecutionStatus = 'ContinuedAsNew' AND CloseTime > '${since}'))`;
    const sessions = new Map<string, ListedSession | undefined>();
    for await (const { workflowId, status, memo } of client.workflow.list({ query, pageSize: 1000 })) {
      // Some databases ignore case in a prefix.
      if (fleet !== undefined && workflowId.split("/")[1] !== fleet) continue;
      const isPlain = status.name === "RUNNING" && !sessions.has(workflowId);
      sessions.set(workflowId, isPlain ? fromMemo(workflowId, memo) : await describeSession(client, workflowId));
    }
    const open = [...sessions.values()].filter((session) => session !== undefined);
    return (await withReach(link.host, client, open)).sort(byName);
  });
}

const byName = (a: ListedSession, b: ListedSession): number =>
  a.fleet.localeCompare(b.fleet) || a.name.localeCompare(b.name, "en", { numeric: true });

/** Like `listSessions`, and also includes the lost seats, whose workflow is gone. */
export async function listSessionsWithLost(link: Link, fleet?: string): Promise<LiveSession[]> {
  const live = await listSessions(link, fleet);
  const lost = await link.use((client) => listLostSeats(link.host, client, live, fleet));
  return [...live, ...(await Promise.all(lost.map((seat) => lostSession(link, seat))))].sort(byName);
}

/** lost-session.ts is loaded on demand, because it imports the workflows' code. */
const lostSession = async (link: Link, seat: LostSeat): Promise<LiveSession> =>
  (await import("./lost-session.ts")).viewLostSeat(link, seat);

/** Returns the seat of this name, even if its workflow is gone. */
export async function readSeat(link: Link, fleet: string, name: string): Promise<LiveSession | undefined> {
  const session = await readSession(link, seatWorkflowId(fleet, name));
  if (session || !SAFE_NAME.test(name)) return session;
  const lost = await link.use((client) => findLostSeat(link.host, client, { fleet, name }));
  return lost && lostSession(link, lost);
}

/** Returns one open session. Unlike a listing, this is never out of date. */
export function readSession(link: Link, workflowId: string): Promise<LiveSession | undefined> {
  return link.use(async (client) => {
    const session = await describeSession(client, workflowId);
    return session && (await withReach(link.host, client, [session]))[0];
  });
}

async function describeSession(client: Client, workflowId: string): Promise<ListedSession | undefined> {
  try {
    const { status, memo } = await client.workflow.getHandle(workflowId).describe();
    if (status.name === "CONTINUED_AS_NEW") return describeSession(client, workflowId);
    return status.name === "RUNNING" ? fromMemo(workflowId, memo) : undefined;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/**
 * Returns undefined if there is no view: a scan has none at first, and a workflow that Holdfast did not start never has
 * one.
 */
function fromMemo(workflowId: string, memo: Record<string, unknown> | undefined): ListedSession | undefined {
  const view = memo?.[VIEW_MEMO] as SessionView | undefined;
  return typeof view?.sessionId === "string" ? { ...view, workflowId } : undefined;
}
