import { ScheduleNotFoundError } from "@temporalio/client";
import {
  listAllScheduled,
  listRunIds,
  loadRun,
  loadSchedule,
  type ScheduledScan,
} from "../../activities/scans/index.ts";
import { HoldfastError, scheduledWorkflowId, scheduleId } from "../../workflows/contract/index.ts";
import { refuseOtherCheckout } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { type RunSummary, summarizeRun } from "./runs.ts";

export interface Schedule extends ScheduledScan {
  /** Exactly one of `cron` and `everyMs` is null. */
  cron: string | null;
  everyMs: number | null;
  timezone: string;
  paused: boolean;
  /** The next few start times. Empty while the schedule is paused. */
  next: string[];
  /** Ticks that started no run because another had not ended. */
  skipped: number;
  /** Ticks that started no run because the engine was off until `catch_up` had passed. */
  missed: number;
  /** The newest run that the schedule started. */
  lastRun: RunSummary | null;
}

/** Lists the fleet's schedules, or those of all fleets if no fleet is selected. */
export async function schedules(context: Context): Promise<Schedule[]> {
  const link = await context.link();
  const fleet = await context.fleet();
  const scans = await link.use((client) => listAllScheduled(link.host.store, client, fleet));
  const statuses = await Promise.all(scans.map((scan) => readSchedule(link, scan)));
  for (const { scan } of scans.filter((_, index) => !statuses[index])) {
    context.onWarning?.(`The schedule of ${scan} is gone from Temporal, so it does not run. Run: holdfast up`);
  }
  return statuses.filter((status) => status !== undefined);
}

export async function setSchedulePaused(context: Context, scan: string, paused: boolean): Promise<Schedule> {
  const [fleet, link] = [await context.requireFleet(), await context.link()];
  await refuseOtherCheckout(context);
  const known = (await link.use((client) => listAllScheduled(link.host.store, client, fleet))).map((each) => each.scan);
  if (known.includes(scan) && (await readSchedule(link, { fleet, scan }))) {
    await link.use((client) => client.schedule.getHandle(scheduleId(fleet, scan))[paused ? "pause" : "unpause"]());
    const status = await readSchedule(link, { fleet, scan });
    if (status) return status;
  }
  const hint =
    known.length > 0 ? `These have one: ${known.join(", ")}.` : "To create the file's schedules: holdfast up";
  throw new HoldfastError("not-found", `${scan} has no schedule, so nothing was changed. ${hint}`);
}

async function readSchedule(link: Link, { fleet, scan }: ScheduledScan): Promise<Schedule | undefined> {
  const config = await loadSchedule(link.host.store, { fleet, scan });
  const description = await link.use((client) =>
    client.schedule
      .getHandle(scheduleId(fleet, scan))
      .describe()
      .catch((error) => (error instanceof ScheduleNotFoundError ? undefined : Promise.reject(error))),
  );
  if (!description) return undefined;
  const { state, info, spec } = description;
  // Temporal does not return the cron text, so the store is preferred and Temporal's spec is only a fallback.
  const everyMs = spec.intervals?.[0]?.every;
  const { when, timezone } = config ?? {
    when: everyMs ? { everyMs } : { cron: "?" },
    timezone: spec.timezone ?? "UTC",
  };
  return {
    fleet,
    scan,
    cron: "cron" in when ? when.cron : null,
    everyMs: "everyMs" in when ? when.everyMs : null,
    timezone,
    paused: state.paused,
    next: state.paused ? [] : info.nextActionTimes.slice(0, 5).map((time) => time.toISOString()),
    skipped: info.numActionsSkippedOverlap,
    missed: info.numActionsMissedCatchupWindow,
    lastRun: info.numActionsTaken > 0 ? await findLastRun(link, { fleet, scan }) : null,
  };
}

async function findLastRun(link: Link, { fleet, scan }: ScheduledScan): Promise<RunSummary | null> {
  for (const runId of (await listRunIds(link.host.store)).reverse()) {
    const run = await loadRun(link.host.store, runId);
    if (run?.workflowId.startsWith(scheduledWorkflowId(fleet, scan)) && !run.fix) return summarizeRun(link, run);
  }
  return null;
}
