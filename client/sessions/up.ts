import { randomUUID } from "node:crypto";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { findSeatRemains, savePlan } from "../../activities/sessions/index.ts";
import { replaceLostConfig, sharedQueue } from "../../activities/store/index.ts";
import {
  type SeatConfig,
  SIGNALS,
  seatStart,
  seatWorkflowId,
  type Timing,
  type UpOrder,
} from "../../workflows/contract/index.ts";
import { initialView } from "../../workflows/seat/input.ts";
import type { ApprovalOptions } from "../config/approval/load-approved.ts";
import { withRoles } from "../config/compile/descendants.ts";
import { claimFleet } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { readSession } from "../engine/list-sessions.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { preflight } from "../fleet/preflight.ts";
import { applyReceivers } from "../fleet/receivers.ts";
import { reconcileSchedules } from "../fleet/schedules.ts";
import {
  type ChildPlan,
  checkChildren,
  listFailedChildren,
  planChildren,
  refuseTakenName,
  settleDescendants,
} from "./children.ts";
import { orderTreesDown } from "./down.ts";
import {
  awaitOrder,
  newOrderId,
  orderSeat,
  orderWithRecovery,
  orderWithStart,
  sendOrder,
  signalIfOpen,
} from "./orders.ts";
import { getSeatConfigs, hasChanged, hasLeftFleetFile, listScheduledSessions } from "./seat-configs.ts";
import { descendantsOf, hasEnded, hasOnlySandbox, listSeats, parentOf } from "./seat-tree.ts";
import { resolveWorkspaces } from "./workspaces.ts";

export interface UpOptions extends ApprovalOptions {
  /** The seats to start, each with its children. Defaults to every seat and every schedule of the file. */
  seats?: readonly string[];
  /** Wait until each seat is running, has stopped or failed, or awaits a decision. Defaults to true. */
  wait?: boolean;
  /** Restart the live seats that are named, or whose definition or secrets have changed. */
  restart?: boolean;
  /** Run every setup step again. That restarts a live seat. */
  rerunSetup?: boolean;
  /** Stop the seats that are no longer in the file. */
  prune?: boolean;
  /** Take over a fleet that was started from another file. */
  adopt?: boolean;
  /**
   * Replace the saved `env` secrets with this process's values. Defaults to true. Turn it off in a long-running
   * process, whose environment may be stale.
   */
  renewSecrets?: boolean;
  onChange?(status: SessionStatus): void;
}

export interface UpStatus extends SessionStatus {
  /** True if the seat was not restarted although its definition has changed, or one of its secrets was rotated. */
  changed: boolean;
  /** How long each phase of the seat's last launch took. Empty unless the seat is running. */
  timings: Timing[];
}

/** Makes the fleet's seats, schedules and receivers match the fleet file. */
export async function up(context: Context, options: UpOptions = {}): Promise<UpStatus[]> {
  const { seats: names = [], wait = true } = options;
  const fleet = await context.loadFleet({ approval: options });
  const declared = await getSeatConfigs(context, fleet, names);
  const scheduled = names.length > 0 ? [] : fleet.scans.filter(({ schedule }) => schedule);
  const saveSecrets = await preflight(context, [...withRoles(declared), ...listScheduledSessions(scheduled)], fleet);

  const link = await context.link();
  await fleet.recordFirstUse(link.host);
  await claimFleet(link, fleet, options.adopt ?? false);
  const live = await listSeats(link, fleet.name);
  checkChildren({ seats: declared, live });
  await saveSecrets(options);
  await applyReceivers(link, fleet);

  const id = newOrderId();
  const seats = await resolveWorkspaces(context, link, { fleet, seats: declared, live });
  const children = await planChildren(link, { fleet, seats, live, restart: options.restart });
  const sessionOf = (config: SeatConfig): LiveSession | undefined => live.find(({ name }) => name === config.name);
  await Promise.all(
    seats.map((config) => {
      const session = sessionOf(config);
      const isChanged = session !== undefined && hasChanged(link.host, session, config);
      const restart = Boolean(options.restart) && (isChanged || names.length > 0);
      return orderUp(link, config, session, { id, restart, rerunSetup: options.rerunSetup ?? false });
    }),
  );
  const isOrdered = await Promise.all(children.map((child) => orderChild(link, child, id)));
  for (const { name } of listFailedChildren({ seats, live }))
    context.onProgress?.(`The child ${name} has failed, and was left so. To start it again: holdfast up ${name}`);
  // A stop of the whole fleet was reported to nobody, but a seat that runs again may be waiting for one that does not.
  const leftStopped = live.filter(
    ({ name, state, team }) => team && state === "stopped" && !seats.some((seat) => seat.name === name),
  );
  await Promise.all(leftStopped.map(({ workflowId }) => signalIfOpen(link, workflowId, SIGNALS.leftStopped)));
  if (names.length === 0) await reconcileSchedules(link, fleet);

  const undeclared = options.prune ? live.filter((session) => hasLeftFleetFile(fleet, session, live)) : [];
  const ordered = [
    ...seats.map((config) => (config.child && sessionOf(config)) || seatWorkflowId(fleet.name, config.name)),
    ...children.filter((_, index) => isOrdered[index]).map(({ session }) => session),
    ...(await orderTreesDown(link, undeclared, live, { id })),
  ];
  const sessions = wait ? await awaitTrees(link, ordered, id, options.onChange) : await readSessions(link, ordered);
  const configs = [...seats, ...children.flatMap(({ config }) => config ?? [])];
  return sessions.map((session) => {
    const config = configs.find(({ name }) => name === session.name);
    if (config && !config.child) refuseTakenName(session);
    const isLive = session.state === "running" || (session.state === "suspended" && config?.child !== undefined);
    return {
      ...sessionStatusOf(context.home, session),
      changed: config !== undefined && isLive && hasChanged(link.host, session, config),
      timings: session.state === "running" ? session.timings : [],
    };
  });
}

async function readSessions(link: Link, seats: readonly (string | LiveSession)[]): Promise<LiveSession[]> {
  const sessions = seats.map((seat) => readSession(link, typeof seat === "string" ? seat : seat.workflowId));
  return (await Promise.all(sessions)).filter((session) => session !== undefined);
}

/** Like `awaitOrder`, and also waits for the children of a seat that has failed to start, which stop again. */
async function awaitTrees(
  link: Link,
  seats: readonly (string | LiveSession)[],
  id: string,
  onChange: UpOptions["onChange"],
): Promise<LiveSession[]> {
  const sessions = await awaitOrder(link, seats, id, onChange);
  const tops = sessions.filter((session) => session.team && !parentOf(session, sessions));
  const latest = descendantsOf(tops, await settleDescendants(link, tops, onChange));
  return sessions.map((session) => {
    const now = latest.find(({ sessionId }) => sessionId === session.sessionId);
    return now && hasEnded(now) !== hasEnded(session) ? now : session;
  });
}

/** Returns whether there is a workflow to wait for. */
async function orderChild(link: Link, child: ChildPlan, id: string): Promise<boolean> {
  const { session, config, order } = child;
  if (order === "up" || order === "restart") {
    await orderUp(link, child.config, session, { id, restart: order === "restart", rerunSetup: false });
    return true;
  }
  if (config) await replaceLostConfigs(link, session, config);
  return orderSeat(link, session, order === "down" ? { id, do: "down", reason: "parent" } : { id, do: "resume" });
}

/** Sends the `up` order to the seat's workflow, and starts that workflow if there is none. */
async function orderUp(
  link: Link,
  config: SeatConfig,
  session: LiveSession | undefined,
  options: Pick<UpOrder, "id" | "restart" | "rerunSetup">,
): Promise<void> {
  const { fleet, name } = config;
  const identity = { sessionId: randomUUID(), fleet, name, hostQueue: sharedQueue(link.host.sealer) };
  const order: UpOrder = { ...options, do: "up", identity, plan: await savePlan(link.host, config) };
  if (session) await replaceLostConfigs(link, session, config);
  if (config.child && session) {
    // Only a spawn creates a child, so one that has been removed meanwhile stays removed.
    const addressed = { ...order, sessionId: session.sessionId };
    return session.lost
      ? orderWithRecovery(link, session.lost, addressed)
      : sendOrder(link, session.workflowId, addressed);
  }
  const recoverable = session?.lost ?? (await findSeatRemains(link.host, config));
  // Recover even a seat that was just listed as live: its workflow may be gone by the time the order arrives.
  if (recoverable) return orderWithRecovery(link, recoverable, order);
  const input = seatStart(order);
  await orderWithStart(link, config, order, { input, view: initialView(input) });
}

async function replaceLostConfigs({ host }: Link, session: LiveSession, config: SeatConfig): Promise<void> {
  if (hasOnlySandbox(session)) return;
  const { sandbox } = session;
  for (const ref of new Set([sandbox.config, sandbox.pinned])) await replaceLostConfig(host, ref, config);
}
