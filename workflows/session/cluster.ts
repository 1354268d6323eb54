// A session's host in a cluster: choosing one, noticing that it no longer answers, and abandoning it.

import { condition, sleep, workflowInfo } from "@temporalio/workflow";
import {
  type ClusterActivities,
  type HostOutage,
  type PresenceActivities,
  type SessionState,
  type Supersession,
  seatWorkflowId,
} from "../contract/index.ts";
import { proxyHostActivities } from "../runtime/activities.ts";
import { withdrawLiveDecision } from "./decisions.ts";
import { closeLaunch } from "./launch.ts";
import { markDeliveryInDoubt, markNoticesDelivered } from "./messages.ts";
import { forgetLaunch } from "./phase.ts";
import { resetCrashCounters } from "./recovery.ts";
import { forgetSteps } from "./setup.ts";
import { dropDueSnapshots } from "./snapshots.ts";
import type { Session } from "./state.ts";

const MIN_PLACE_DELAY_MS = 500;
/** Each attempt lengthens the history, and a host may be down for days. */
const MAX_PLACE_DELAY_MS = 300_000;
/**
 * If every worker was down, the timeout has passed as soon as the first returns. The host then gets this long to
 * answer.
 */
const HOST_GRACE_MS = 2000;

/** Gives the session a host. While there is none, waits until there is or `orElse` holds. */
export async function placeSession(state: SessionState, orElse: () => boolean = () => false): Promise<void> {
  const { sessionId, kind } = state;
  const parent = state.team?.parentage?.parent;
  const parentWorkflowId = parent && seatWorkflowId(state.fleet, parent.name);
  let delayMs = MIN_PLACE_DELAY_MS;
  while (needsHost(state) && !orElse()) {
    const pin = state.plan.placement?.pin;
    const chosen = await clusterActivities().place({ sessionId, kind, pin, parentWorkflowId });
    if (chosen) {
      state.host.queue = chosen.queue;
      state.host.name = chosen.name;
      state.note = null;
    } else {
      state.note = { is: "awaiting-host", pin };
      await sleep(delayMs);
    }
    delayMs = Math.min(delayMs * 1.1, MAX_PLACE_DELAY_MS);
  }
}

const clusterActivities = (): ClusterActivities => proxyHostActivities(workflowInfo().taskQueue);

/** Until it has a host, a session has no files, and any worker can do what little there is to do for it. */
export const needsHost = ({ plan, host }: SessionState): boolean =>
  plan.placement !== undefined && host.queue === workflowInfo().taskQueue;

/** Handles the outage signal of the `host` workflow, which names the host by its queue. */
export function recordHostOutage({ host, plan }: SessionState, hostQueue: unknown): void {
  if (plan.placement && hostQueue === host.queue) host.outage ??= { since: Date.now() };
}

/**
 * Background task: during an outage, calls the host directly, and ends the outage when it answers. So a false or late
 * signal does no harm, and the session's own work, which has only been waiting, continues.
 */
export async function watchHostOutage(state: SessionState): Promise<void> {
  const { host } = state;
  if (!state.plan.placement) return;
  for (;;) {
    await condition(() => host.outage !== null);
    await proxyHostActivities<PresenceActivities>(host.queue).answer();
    if (host.outage?.verdict) return;
    host.outage = null;
    withdrawLiveDecision(state, "host-lost");
  }
}

/** Waits until the session's host has not answered for `host_timeout`. */
export async function awaitHostLoss(state: SessionState): Promise<HostOutage> {
  const { host } = state;
  for (;;) {
    await condition(() => host.outage !== null);
    const { outage } = host;
    if (!outage) continue;
    if (outage.verdict) return outage;
    const isOver = (): boolean => host.outage !== outage;
    const remainingMs = outage.since + (state.plan.placement?.timeoutMs ?? 0) - Date.now();
    if (remainingMs > 0 && (await condition(isOver, remainingMs))) continue;
    if (!(await condition(isOver, HOST_GRACE_MS))) return outage;
  }
}

/**
 * Gives up what the session has running on its lost host, and leaves an instruction for the host to stop it. The
 * session's work still waits on that host, so the caller must continue in a new history, from the returned state.
 */
export async function abandonHost(
  session: Session,
  action: Supersession["do"],
  amend: (state: SessionState) => void = () => {},
): Promise<SessionState> {
  const instruction = { do: action, from: workflowInfo().runId };
  await clusterActivities().supersede(session.state.host.queue, session.state.sessionId, instruction);
  await session.flush();

  // Change a copy, so that none of the waiting work wakes up.
  const state: SessionState = JSON.parse(JSON.stringify(session.state));
  const { host, sandbox } = state;
  const { launch } = state.phase;
  if (launch && launch.report.state.is !== "exited") launch.report.state = { is: "lost" };
  closeLaunch(state, { onPurpose: false });
  forgetLaunch(state);
  markDeliveryInDoubt(state);
  dropDueSnapshots(state);
  resetCrashCounters(state.crashes);
  state.note = null;
  sandbox.boot = null;
  sandbox.isEnding = false;
  if (action === "stop") {
    host.outage &&= { since: host.outage.since };
  } else {
    host.queue = workflowInfo().taskQueue;
    host.name = null;
    host.outage = null;
    sandbox.identity = null;
    forgetSteps(state);
    markNoticesDelivered(state);
  }
  amend(state);
  return state;
}
