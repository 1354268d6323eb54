import {
  type Client,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleOptions,
  type ScheduleOverlapPolicy,
} from "@temporalio/client";
import {
  addToScheduleIndex,
  listAllScheduled,
  listScheduled,
  removeFromScheduleIndex,
} from "../../activities/scans/index.ts";
import { savePlan } from "../../activities/sessions/index.ts";
import { sharedQueue } from "../../activities/store/index.ts";
import {
  type Fleet,
  type RunInput,
  type ScanConfig,
  type ScheduleConfig,
  scheduledWorkflowId,
  scheduleId,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import type { Link } from "../engine/link.ts";

const OVERLAP_POLICIES: Record<ScheduleConfig["overlap"], ScheduleOverlapPolicy> = {
  skip: "SKIP",
  buffer: "BUFFER_ONE",
  cancel: "CANCEL_OTHER",
  allow: "ALLOW_ALL",
};

/** Makes the fleet's Temporal schedules match its file, and resumes any that are paused. */
export async function reconcileSchedules(link: Link, fleet: Fleet): Promise<void> {
  const { store } = link.host;
  const obsolete = new Set((await listScheduled(store, fleet.name)).map(({ scan }) => scan));
  for (const scan of fleet.scans) {
    if (!scan.schedule) continue;
    obsolete.delete(scan.name);
    const options = await buildScheduleOptions(link, scan, scan.schedule);
    await addToScheduleIndex(store, { fleet: fleet.name, scan: scan.name }, scan.schedule);
    await link.use((client) => createOrUpdate(client, options));
  }
  for (const scan of obsolete) {
    await link.use((client) => client.schedule.getHandle(scheduleId(fleet.name, scan)).delete().catch(ignoreNotFound));
    await removeFromScheduleIndex(store, { fleet: fleet.name, scan });
  }
}

/** Pauses the fleet's schedules until the next `up`. A run that has already started continues. */
export async function pauseSchedules(link: Link, fleet: string): Promise<void> {
  for (const { scan } of await link.use((client) => listAllScheduled(link.host.store, client, fleet))) {
    await link.use((client) =>
      client.schedule.getHandle(scheduleId(fleet, scan)).pause("Paused by holdfast down").catch(ignoreNotFound),
    );
  }
}

async function buildScheduleOptions(
  { host }: Link,
  config: ScanConfig,
  schedule: ScheduleConfig,
): Promise<ScheduleOptions> {
  const { fleet, name: scan } = config;
  const { when, timezone, overlap, jitterMs, catchUpMs } = schedule;
  const input: RunInput = { fleet, scan, plan: await savePlan(host, config) };
  return {
    scheduleId: scheduleId(fleet, scan),
    spec: {
      ...("cron" in when ? { cronExpressions: [when.cron] } : { intervals: [{ every: when.everyMs }] }),
      timezone,
      jitter: jitterMs,
    },
    policies: { overlap: OVERLAP_POLICIES[overlap], catchupWindow: catchUpMs },
    action: {
      type: "startWorkflow",
      workflowType: "run",
      args: [input],
      workflowId: scheduledWorkflowId(fleet, scan),
      taskQueue: sharedQueue(host.sealer),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
    },
  };
}

async function createOrUpdate(client: Client, options: ScheduleOptions): Promise<void> {
  try {
    await client.schedule.create(options);
  } catch (error) {
    if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    const { spec, policies, action } = options;
    await client.schedule
      .getHandle(options.scheduleId)
      .update(() => ({ spec, policies, action, state: { paused: false } }));
  }
}

function ignoreNotFound(error: unknown): void {
  if (!(error instanceof ScheduleNotFoundError)) throw error;
}
