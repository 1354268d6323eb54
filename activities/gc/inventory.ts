import { type Client, ScheduleNotFoundError } from "@temporalio/client";
import {
  type ConfigRef,
  type RunInput,
  runOfSession,
  SESSION_WORKFLOWS_QUERY,
  type SessionView,
  scheduleId,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import { describeOpenWorkflow, isDamage } from "../home/index.ts";
import { listFolderNames } from "../platform/index.ts";
import { inspectRun, listAllScheduled, listRunIds, type RunRecord, type ScheduledScan } from "../scans/index.ts";
import type { Host } from "../store/index.ts";

/** What a home and its store hold, and which of it is alive. */
export interface Inventory {
  /** The names in the home's folder of sessions: their folders and their tombstones. */
  sessionFiles: string[];
  /** Newest first. */
  runs: InventoryRun[];
  sessions: SessionView[];
  schedules: (ScheduledScan & { config: ConfigRef | undefined })[];
}

export interface InventoryRun extends RunRecord {
  /** The run's workflow is open, or the workflow of one of its sessions is. */
  live: boolean;
}

/** Something that nothing needs any more. */
export interface Garbage {
  name: string;
  /** Safe to call again after an interruption, and from two processes at once. */
  remove(): Promise<void>;
}

/**
 * Lists each kind of thing before its possible owners, so that one that appears meanwhile never looks like an orphan.
 */
export async function takeInventory({ home, store }: Host, client: Client): Promise<Inventory> {
  const sessionFiles = listFolderNames(home.sessions);
  const runs: InventoryRun[] = [];
  for (const runId of (await listRunIds(store)).reverse()) {
    const run = await inspectRun(store, runId);
    if (isDamage(run)) {
      runs.push(await createPlaceholderRun(client, runId));
    } else if (run) {
      runs.push({ ...run, live: run.state === "running" && !!(await describeOpenWorkflow(client, run.workflowId)) });
    }
  }
  const sessions = await listOpenSessions(client);
  const runsWithSessions = new Set(sessions.map(({ sessionId }) => runOfSession(sessionId)));
  for (const run of runs) run.live ||= runsWithSessions.has(run.runId);

  const schedules: Inventory["schedules"] = [];
  for (const scan of await listAllScheduled(store, client)) {
    schedules.push({ ...scan, config: await readScheduleConfig(client, scan) });
  }
  return { sessionFiles, runs, sessions, schedules };
}

/**
 * Stands in for a run whose record is lost. The placeholder is the only run of a scan of its own, so it never expires,
 * and it counts as live while any run is.
 */
async function createPlaceholderRun(client: Client, runId: string): Promise<InventoryRun> {
  const { count } = await client.workflow.count("WorkflowType = 'run' AND ExecutionStatus = 'Running'");
  const startedAt = new Date(Number.parseInt(runId, 36)).toJSON() ?? "";
  const names = { runId, fleet: "", scan: runId, workflowId: "", config: "" };
  return { ...names, startedAt, endedAt: null, state: "failed", error: null, live: count > 0 };
}

async function listOpenSessions(client: Client): Promise<SessionView[]> {
  const query = `${SESSION_WORKFLOWS_QUERY} AND ExecutionStatus = 'Running'`;
  const views: SessionView[] = [];
  for await (const { memo } of client.workflow.list({ query, pageSize: 1000 })) {
    const view = memo?.[VIEW_MEMO] as SessionView | undefined;
    if (typeof view?.sessionId === "string") views.push(view);
  }
  return views;
}

async function readScheduleConfig(client: Client, { fleet, scan }: ScheduledScan): Promise<ConfigRef | undefined> {
  try {
    const { action } = await client.schedule.getHandle(scheduleId(fleet, scan)).describe();
    return (action.args?.[0] as Partial<RunInput> | undefined)?.plan?.config;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}
