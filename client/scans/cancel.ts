import { unlessEnded } from "../../activities/host/open-workflow.ts";
import type { Context } from "../context.ts";
import { getRecordOfRun, type Run, waitForRun } from "./runs.ts";

/** Gives the run once it has ended, and its scanners with it. One that had ended already is left as it was. */
export async function cancel(context: Context, runId: string): Promise<Run> {
  const link = await context.link();
  const { state, workflowId } = await getRecordOfRun(link, runId);
  if (state === "running") {
    await link.use((client) => client.workflow.getHandle(workflowId).cancel().catch(unlessEnded));
  }
  let told: string | undefined;
  return waitForRun(link, runId, {
    onProgress({ scan, waiting }) {
      if (waiting && waiting !== told) context.onProgress?.(`${scan}: ${waiting}`);
      told = waiting;
    },
  });
}
