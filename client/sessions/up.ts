import { randomUUID } from "node:crypto";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { findSeatRemains, savePlan } from "../../activities/sessions/index.ts";
import { replaceLostConfig, sharedQueue } from "../../activities/store/index.ts";
import {
  type SeatConfig,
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
import { listSessionsWithLost, readSession } from "../engine/list-sessions.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { preflight } from "../fleet/preflight.ts";
import { applyReceivers } from "../fleet/receivers.ts";
import { reconcileSchedules } from "../fleet/schedules.ts";
import { awaitOrder, newOrderId, orderDown, orderWithRecovery, orderWithStart } from "./orders.ts";
import { getSeatConfigs, hasChanged, hasLeftFleetFile, listScheduledSessions } from "./seat-configs.ts";
import { resolveWorkspaces } from "./workspaces.ts";

export interface UpOptions extends ApprovalOptions {
  /** The seats to start. Defaults to every seat and every schedule of the file. */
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
  await saveSecrets(options);
  await applyReceivers(link, fleet);

  const id = newOrderId();
  const live = await listSessionsWithLost(link, fleet.name);
  const seats = await resolveWorkspaces(context, link, { fleet, seats: declared, live });
  await Promise.all(
    seats.map((config) => {
      const session = live.find(({ name }) => name === config.name);
      const isChanged = session !== undefined && hasChanged(link.host, session, config);
      const restart = Boolean(options.restart) && (isChanged || names.length > 0);
      return orderUp(link, config, session, { id, restart, rerunSetup: options.rerunSetup ?? false });
    }),
  );
  if (names.length === 0) await reconcileSchedules(link, fleet);

  const undeclared = options.prune ? live.filter((session) => hasLeftFleetFile(fleet, session)) : [];
  const isOrdered = await Promise.all(undeclared.map((session) => orderDown(link, session, id)));
  const pruned = undeclared.filter((_, index) => isOrdered[index]).map(({ workflowId }) => workflowId);

  const workflowIds = [...seats.map(({ name }) => seatWorkflowId(fleet.name, name)), ...pruned];
  const sessions = wait
    ? await awaitOrder(link, workflowIds, id, options.onChange)
    : (await Promise.all(workflowIds.map((workflowId) => readSession(link, workflowId)))).filter(
        (session) => !!session,
      );
  return sessions.map((session) => {
    const config = seats.find(({ name }) => name === session.name);
    const changed = config !== undefined && session.state === "running" && hasChanged(link.host, session, config);
    return {
      ...sessionStatusOf(context.home, session),
      changed,
      timings: session.state === "running" ? session.timings : [],
    };
  });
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
  const recoverable = session?.lost ?? (await findSeatRemains(link.host, config));
  if (session && (!session.lost || session.lost.state)) {
    const { sandbox } = session;
    for (const ref of new Set([sandbox.config, sandbox.pinned])) await replaceLostConfig(link.host, ref, config);
  }
  // Recover even a seat that was just listed as live: its workflow may be gone by the time the order arrives.
  if (recoverable) return orderWithRecovery(link, recoverable, order);
  const input = seatStart(order);
  await orderWithStart(link, config, order, { input, view: initialView(input) });
}
