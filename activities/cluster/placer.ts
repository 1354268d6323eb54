// Chooses the host for a session: the least loaded one that matches its pin, answers now, and has no fence against it.
// A child that has lost its host goes to its parent's, whatever the load there.

import type { Client } from "@temporalio/client";
import {
  type ClusterActivities,
  type HostInfo,
  MIN_SILENCE_MS,
  type SessionKind,
  type SessionView,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import { describeOpenWorkflow } from "../home/index.ts";
import type { Host } from "../store/index.ts";
import { tryLiftFence } from "./fence.ts";
import { listLiveHosts, matchesPin } from "./hosts.ts";
import { sendInquiry } from "./send-inquiry.ts";

/** Sessions come in bursts, and one listing of the hosts serves a whole burst. */
const HOSTS_CACHE_MS = 1000;
/** How long a new session takes to show in the load that its host's heartbeat reports. */
const LOAD_LAG_MS = 3000;

interface Placement {
  queue: string;
  kind: SessionKind;
}

/** A tie goes to `ownQueue`, so that workers that place sessions at the same moment do not all choose one host. */
export function createPlacer(host: Host, ownQueue: string, getClient: () => Client): ClusterActivities["place"] {
  const recent = new Set<Placement>();
  const pings = new Map<string, Promise<boolean>>();
  let cachedHosts: Promise<HostInfo[]> | undefined;

  function listHosts(): Promise<HostInfo[]> {
    const expire = (): void => {
      cachedHosts = undefined;
    };
    cachedHosts ??= listLiveHosts(host, getClient()).finally(() => setTimeout(expire, HOSTS_CACHE_MS));
    return cachedHosts;
  }

  /**
   * An idle host sends heartbeats so seldom that it may be gone, and a session placed there would have to wait for it.
   */
  function ping(hostQueue: string): Promise<boolean> {
    const isAlive =
      pings.get(hostQueue) ??
      sendInquiry(host, getClient(), { hostQueue, about: "answer", args: [] })
        .then((answered) => answered !== undefined)
        .finally(() => setTimeout(() => pings.delete(hostQueue), MIN_SILENCE_MS));
    pings.set(hostQueue, isAlive);
    return isAlive;
  }

  return async (session) => {
    const hosts = (await listHosts()).toSorted((a, b) => Number(b.queue === ownQueue) - Number(a.queue === ownQueue));
    const parent = session.parentWorkflowId && (await describeOpenWorkflow(getClient(), session.parentWorkflowId));
    const parentQueue = parent ? (parent.memo?.[VIEW_MEMO] as SessionView | undefined)?.hostQueue : undefined;
    const candidates = rankHosts(hosts, session, [...recent]).sort(
      (a, b) => Number(b.queue === parentQueue) - Number(a.queue === parentQueue),
    );
    for (const candidate of candidates) {
      const placement = { queue: candidate.queue, kind: session.kind };
      recent.add(placement);
      setTimeout(() => recent.delete(placement), LOAD_LAG_MS);
      if (candidate.queue !== ownQueue && !(await ping(candidate.queue))) continue;
      if (await tryLiftFence(host.store, candidate.queue, session.sessionId)) return candidate;
    }
    return null;
  };
}

/**
 * Returns the hosts that match the pin, ordered by the sessions of this kind that each would then have per core.
 * `recent` are the placements that no heartbeat shows yet.
 */
export function rankHosts(
  hosts: readonly HostInfo[],
  { kind, pin }: { kind: SessionKind; pin?: string },
  recent: readonly Placement[],
): HostInfo[] {
  const loadPerCore = ({ queue, load, cores }: HostInfo): number =>
    (load[kind] + recent.filter((placement) => placement.queue === queue && placement.kind === kind).length + 1) /
    cores;
  return hosts.filter((host) => matchesPin(host, pin)).sort((a, b) => loadPerCore(a) - loadPerCore(b));
}
