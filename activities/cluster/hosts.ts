// The hosts of a cluster, as this one sees them: which are alive, and which holds a session. Each host has a `host`
// workflow with one long activity, whose heartbeats carry the host's `HostInfo`.

import type { Client } from "@temporalio/client";
import { defaultPayloadConverter } from "@temporalio/common";
import {
  HOST_OUTAGE_SIGNAL,
  HoldfastError,
  type HostInfo,
  hostWorkflowId,
  SESSION_WORKFLOWS_QUERY,
  type SessionView,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import { describeOpenWorkflow, ignoreWorkflowNotFound, payloadCodec, readMember } from "../home/index.ts";
import type { LostSeat } from "../sessions/index.ts";
import { type Host, putRecord, sharedQueue, storeKeys } from "../store/index.ts";

/** `here`: the session's files, if it has any, are in this home. Otherwise its host is `heard` from, or is `silent`. */
export type Reach = "here" | "heard" | "silent";

/** A session as Temporal lists it. */
export type ListedSession = SessionView & { workflowId: string };

/** `lost` is what the store keeps of a seat whose workflow is gone. */
export type LiveSession = ListedSession & { reach: Reach; lost?: LostSeat };

export async function listLiveHosts(host: Host, client: Client): Promise<HostInfo[]> {
  const query = `WorkflowType = 'host' AND ExecutionStatus = 'Running' AND TaskQueue = '${sharedQueue(host.sealer)}'`;
  const queues = new Set<string>();
  for await (const { workflowId } of client.workflow.list({ query })) queues.add(workflowId.replace("host/", ""));
  const hosts = await Promise.all([...queues].map((queue) => readHeartbeat(host, client, queue)));
  return hosts.filter((info) => info !== undefined);
}

/** Whether a host may take a session that is pinned to a name or a label. Any host may take a session with no pin. */
export const matchesPin = ({ name, labels }: HostInfo, pin: string | undefined): boolean =>
  pin === undefined || pin === name || labels.includes(pin);

export const describeHosts = (hosts: readonly HostInfo[]): string =>
  hosts
    .map(({ name, labels }) => (labels.length > 0 ? `${name} (${labels.join(", ")})` : name))
    .sort()
    .join(", ");

/** Adds `reach` to each session. Each other host is looked up once, however many of the sessions it has. */
export function withReach<T extends SessionView>(
  host: Host,
  client: Client,
  sessions: readonly T[],
): Promise<(T & { reach: Reach })[]> {
  const ownQueue = host.inCluster ? readMember(host.home)?.queue : undefined;
  const heartbeats = new Map<string, Promise<unknown>>();
  async function reachOf({ hostQueue }: SessionView): Promise<Reach> {
    if (hostQueue === ownQueue || hostQueue === sharedQueue(host.sealer)) return "here";
    if (!heartbeats.has(hostQueue)) heartbeats.set(hostQueue, readHeartbeat(host, client, hostQueue));
    return (await heartbeats.get(hostQueue)) ? "heard" : "silent";
  }
  return Promise.all(sessions.map(async (session) => ({ ...session, reach: await reachOf(session) })));
}

/**
 * Signals each session of a silent host that does not know of the outage yet. Returns how many sessions the host has.
 */
export async function signalHostOutage({ workflow }: Client, hostQueue: string): Promise<number> {
  const query = `${SESSION_WORKFLOWS_QUERY} AND ExecutionStatus = 'Running'`;
  let sessions = 0;
  for await (const { workflowId, memo } of workflow.list({ query, pageSize: 1000 })) {
    const view = memo?.[VIEW_MEMO] as SessionView | undefined;
    if (view?.hostQueue !== hostQueue) continue;
    sessions++;
    if (!view.hostIsSilent)
      await workflow.getHandle(workflowId).signal(HOST_OUTAGE_SIGNAL, hostQueue).catch(ignoreWorkflowNotFound);
  }
  return sessions;
}

/** Records in the store that this host uses it. Each worker does so when it joins. */
export const registerHostInStore = ({ store }: Host, hostQueue: string): Promise<void> =>
  putRecord(store, storeKeys.host(hostQueue), {});

/** Throws if this store lacks the record of a live host, since the cluster then uses another store. */
export async function requireSameStore({ store }: Host, hosts: readonly HostInfo[]): Promise<void> {
  const [first] = hosts;
  if (!first || (await store.get(storeKeys.host(first.queue)))) return;
  throw new HoldfastError(
    "server-mismatch",
    `The host ${first.name} uses another store than this command does. Nothing was changed.\n` +
      "  Set HOLDFAST_STORE to the same folder or bucket on every machine.",
  );
}

/**
 * Returns a host's last heartbeat, unless the next is overdue. The server judges that, so no two clocks are compared.
 */
async function readHeartbeat({ sealer }: Host, client: Client, hostQueue: string): Promise<HostInfo | undefined> {
  const workflow = await describeOpenWorkflow(client, hostWorkflowId(hostQueue));
  // The activity of a worker that has been replaced stays pending until it times out, so only the newest counts.
  const [newest] = (workflow?.raw.pendingActivities ?? [])
    .filter(({ activityType, heartbeatDetails }) => activityType?.name === "stayAlive" && heartbeatDetails)
    .sort((a, b) => Number(b.activityId) - Number(a.activityId));
  const [payload] = await payloadCodec(sealer).decode(newest?.heartbeatDetails?.payloads ?? []);
  const info = payload && defaultPayloadConverter.fromPayload<HostInfo>(payload);
  return info?.queue === hostQueue ? info : undefined;
}
