import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { listScheduled, loadSchedule } from "../../activities/scans/index.ts";
import type { Store } from "../../activities/store/index.ts";
import type { Fleet, SeatConfig } from "../../workflows/contract/index.ts";
import { withRoles } from "../config/compile/descendants.ts";
import { checkFleetClaim } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed, serverOf } from "../context/server.ts";
import { checkProgram, checkSecrets } from "../fleet/preflight.ts";
import { type ChildPlan, checkChildren, planChildren } from "./children.ts";
import { getSeatConfigs, hasChanged, hasLeftFleetFile, hasNewBudget, listScheduledSessions } from "./seat-configs.ts";
import { descendantsOf, hasEnded, listSeats } from "./seat-tree.ts";
import type { UpOptions } from "./up.ts";
import { resolveWorkspaces } from "./workspaces.ts";

export interface PlannedChange {
  kind: "seat" | "schedule";
  name: string;
  action: "create" | "start" | "restart" | "stop" | "update" | "delete" | "keep";
  reason: string;
}

type PlannedAction = Pick<PlannedChange, "action" | "reason">;

/** Returns what `up` would do, without doing it. Throws wherever `up` would refuse. */
export async function previewUp(context: Context, options: UpOptions = {}): Promise<PlannedChange[]> {
  const { home, env } = context;
  const fleet = await context.loadFleet({ approval: { ...options, dryRun: true } });
  const isWholeFleet = !options.seats?.length;
  const declared = await getSeatConfigs(context, fleet, options.seats ?? []);
  const configs = [
    ...withRoles(declared),
    ...listScheduledSessions(fleet.scans.filter(({ schedule }) => isWholeFleet && schedule)),
  ];
  const isEmbedded = (await serverOf(context)).kind === "embedded";
  if (isEmbedded) {
    for (const config of configs) checkProgram(config);
    // A dry run records no approval, so it cannot resolve a secret whose file or script has changed.
    if (fleet.unapproved.length === 0) await checkSecrets(await openHostIfUsed(context), configs, env, fleet);
  }

  // A home that has never had an engine has no sessions, so do not start an engine just to list them.
  const isUnused = !existsSync(home.engine) && isEmbedded;
  const link = isUnused ? undefined : await context.link();
  if (link) await checkFleetClaim(link, fleet, options.adopt ?? false);
  const live = link ? await listSeats(link, fleet.name) : [];
  checkChildren({ seats: declared, live });
  const seats = await resolveWorkspaces(context, link, { fleet, seats: declared, live });
  const secrets = options.renewSecrets === false ? {} : env;
  const children = link ? await planChildren(link, { fleet, seats, live, restart: options.restart, env: secrets }) : [];
  const undeclared = live.filter((session) => hasLeftFleetFile(fleet, session, live) && session.state !== "stopped");
  const seatChange = (name: string, planned: PlannedAction): PlannedChange => ({ kind: "seat", name, ...planned });
  return [
    ...seats.map((config) => {
      const session = live.find(({ name }) => name === config.name);
      const isChanged = !!link && !!session && hasChanged(link.host, session, config, secrets);
      const planned = planSeatAction(session, isChanged, options);
      return seatChange(config.name, session ? withBudgetChange(planned, session, config) : planned);
    }),
    ...children.map((child) => seatChange(child.session.name, planChildAction(child))),
    ...undeclared.map(({ name }) =>
      seatChange(
        name,
        options.prune
          ? { action: "stop", reason: "it left the file" }
          : { action: "keep", reason: "it left the file; --prune would stop it" },
      ),
    ),
    ...descendantsOf(options.prune ? undeclared : [], live)
      .filter((child) => !hasEnded(child))
      .map(({ name }) => seatChange(name, { action: "stop", reason: "it stops with its parent" })),
    ...(isWholeFleet ? await planScheduleChanges(link?.host.store, fleet) : []),
  ];
}

function planSeatAction(session: LiveSession | undefined, isChanged: boolean, options: UpOptions): PlannedAction {
  if (!session) return { action: "create", reason: "it is new" };
  const { state } = session;
  if (state === "lost") return { action: "start", reason: "its workflow is gone; it keeps its session" };
  if (["stopped", "failed", "suspended"].includes(state))
    return { action: "start", reason: state === "failed" ? "it has failed" : `it is ${state}` };
  if (options.restart && isChanged) return { action: "restart", reason: "it has changed" };
  if (options.rerunSetup) return { action: "restart", reason: "its setup is to run again" };
  if (options.restart && options.seats?.length) return { action: "restart", reason: "it was named" };
  if (state === "awaiting-decision") return { action: "keep", reason: "it awaits a decision" };
  if (!isChanged) return { action: "keep", reason: "it matches the file" };
  return state === "running"
    ? { action: "keep", reason: "it has changed; --restart would apply that" }
    : { action: "update", reason: "it has changed, and is not yet running" };
}

function planChildAction({ session, config, order, isChanged }: ChildPlan): PlannedAction {
  if (order === "down") return { action: "update", reason: "its workflow is gone; it gets one, and does not run" };
  if (session.lost) return planSeatAction(session, isChanged, {});
  if (hasEnded(session)) return { action: "start", reason: "it comes back with its parent" };
  if (order === "restart") return { action: "restart", reason: "its role has changed" };
  const reason = isChanged ? "its role has changed; --restart would apply that" : "it matches its role";
  return config ? withBudgetChange({ action: "keep", reason }, session, config) : { action: "keep", reason };
}

function withBudgetChange(planned: PlannedAction, session: LiveSession, config: SeatConfig): PlannedAction {
  if (planned.action !== "keep" || !hasNewBudget(session, config)) return planned;
  return { action: "update", reason: "its budget has changed, which needs no restart" };
}

async function planScheduleChanges(store: Store | undefined, fleet: Fleet): Promise<PlannedChange[]> {
  const before = store ? (await listScheduled(store, fleet.name)).map(({ scan }) => scan) : [];
  const wanted = fleet.scans.filter(({ schedule }) => schedule);
  const changes: PlannedChange[] = [];
  for (const { name, schedule } of wanted) {
    const known = store && (await loadSchedule(store, { fleet: fleet.name, scan: name }));
    const reason = isDeepStrictEqual(known, schedule)
      ? "same times; it takes the file's scan, and is unpaused"
      : "its times have changed";
    changes.push({
      kind: "schedule",
      name,
      ...(known ? { action: "update", reason } : { action: "create", reason: "it is new" }),
    });
  }
  for (const name of before.filter((scan) => !wanted.some((config) => config.name === scan))) {
    changes.push({ kind: "schedule", name, action: "delete", reason: "it left the file" });
  }
  return changes;
}
