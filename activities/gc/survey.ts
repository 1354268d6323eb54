import { type Client, ScheduleNotFoundError } from "@temporalio/client";
import type { ConfigRef } from "../../workflows/contract/config.ts";
import { scheduleId } from "../../workflows/contract/names.ts";
import type { RunInput } from "../../workflows/contract/runs.ts";
import { type SessionView, VIEW_MEMO } from "../../workflows/contract/session.ts";
import { isDamage } from "../host/damage.ts";
import { namesIn } from "../host/folder.ts";
import type { Host } from "../host/host.ts";
import { openWorkflow } from "../host/open-workflow.ts";
import { inspectRun, listRunIds } from "../runs/run-records.ts";
import { listAllScheduled, type ScheduledScan } from "../runs/schedule-index.ts";
import { runOfSession, type SurveyedRun } from "./retention.ts";

/** What there is, and what is alive. */
export interface Survey {
  /** The names in the home's folder of sessions. */
  sessionFiles: string[];
  /** Newest first. */
  runs: SurveyedRun[];
  sessions: SessionView[];
  schedules: (ScheduledScan & { config: ConfigRef | undefined })[];
}

/** Each thing is looked at before its possible owners, so that one which appears meanwhile is never an orphan. */
export async function survey({ home, store }: Host, client: Client): Promise<Survey> {
  const sessionFiles = namesIn(home.sessions);
  const runs: SurveyedRun[] = [];
  for (const runId of (await listRunIds(store)).reverse()) {
    const run = await inspectRun(store, runId);
    if (isDamage(run)) runs.push(await unknownRun(client, runId));
    else if (run)
      runs.push({ ...run, live: run.state === "running" && !!(await openWorkflow(client, run.workflowId)) });
  }
  const sessions = await liveSessions(client);
  const outlived = new Set(sessions.map(({ sessionId }) => runOfSession(sessionId)));
  for (const run of runs) run.live ||= outlived.has(run.runId);

  const schedules: Survey["schedules"] = [];
  for (const scan of await listAllScheduled(store, client))
    schedules.push({ ...scan, config: await configOf(client, scan) });
  return { sessionFiles, runs, sessions, schedules };
}

/**
 * Stands in for a run whose record is lost. It is the only run of a scan of its own, so it never expires, and it counts
 * as live while any run is.
 */
async function unknownRun(client: Client, runId: string): Promise<SurveyedRun> {
  const { count } = await client.workflow.count("WorkflowType = 'run' AND ExecutionStatus = 'Running'");
  const startedAt = new Date(Number.parseInt(runId, 36)).toJSON() ?? "";
  const names = { runId, fleet: "", scan: runId, workflowId: "", config: "" };
  return { ...names, startedAt, endedAt: null, state: "failed", error: null, live: count > 0 };
}

async function liveSessions(client: Client): Promise<SessionView[]> {
  const query = "WorkflowType IN ('seat', 'scan') AND ExecutionStatus = 'Running'";
  const views: SessionView[] = [];
  for await (const { memo } of client.workflow.list({ query, pageSize: 1000 })) {
    const view = memo?.[VIEW_MEMO] as SessionView | undefined;
    if (typeof view?.sessionId === "string") views.push(view);
  }
  return views;
}

async function configOf(client: Client, { fleet, scan }: ScheduledScan): Promise<ConfigRef | undefined> {
  try {
    const { action } = await client.schedule.getHandle(scheduleId(fleet, scan)).describe();
    return (action.args?.[0] as Partial<RunInput> | undefined)?.plan?.config;
  } catch (error) {
    if (error instanceof ScheduleNotFoundError) return undefined;
    throw error;
  }
}
