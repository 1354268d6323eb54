// An activity's attempt can outlive its workflow, and a new workflow may have recovered the seat by the time it wakes.
// If the attempt then acted, a step would run twice, or the recovered seat would lose its agent, files or children.

import { activityInfo, getClient } from "@temporalio/activity";
import { runOfSession, type SandboxRef, type SeatRecord } from "../workflows/contract/index.ts";
import { describeOpenWorkflow } from "./home/index.ts";
import { type Host, saveSeat } from "./store/index.ts";

/** Throws if the workflow run that called this activity has closed. */
export async function requireOpenRun(): Promise<void> {
  const { workflowId = "", runId } = activityInfo().workflowExecution ?? {};
  const open = await describeOpenWorkflow(getClient(), workflowId);
  if (open?.runId !== runId) throw new Error("The workflow that asked for this has ended.");
}

/** For an activity that ends or deletes. Nothing recovers a scan's session, so its clean-up may come late. */
export async function requireOpenRunOfSeat({ sessionId }: SandboxRef): Promise<void> {
  if (!runOfSession(sessionId)) await requireOpenRun();
}

/**
 * Saves a seat's record for an activity that is about to act on it. The order matters: if the run is still open after
 * the save, then any later recovery finds the record, and adopts what the activity starts.
 */
export async function saveSeatBeforeActing(host: Host, record: SeatRecord | undefined): Promise<void> {
  if (!record) return;
  await saveSeat(host, record);
  await requireOpenRun();
}
