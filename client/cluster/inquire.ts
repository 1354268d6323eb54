import { randomUUID } from "node:crypto";
import { WorkflowFailedError } from "@temporalio/client";
import { sharedQueue } from "../../activities/host/host.ts";
import type { Inquiries, Inquiry } from "../../workflows/contract/cluster.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { WORKFLOW_TASK_TIMEOUT } from "../../workflows/contract/names.ts";
import type { Link } from "../engine/link.ts";
import type { LiveSession } from "../sessions/list.ts";

/** Asks a session's host about its files. Gives nothing where the host does not answer. */
export async function inquire<About extends keyof Inquiries>(
  link: Link,
  { hostQueue, reach }: LiveSession,
  about: About,
  ...args: Parameters<Inquiries[About]>
): Promise<Awaited<ReturnType<Inquiries[About]>> | undefined> {
  if (reach === "silent") return undefined;
  const inquiry: Inquiry = { hostQueue, about, args };
  const workflowId = `inquire/${randomUUID()}`;
  try {
    return await link.use((client) =>
      client.workflow.execute("inquire", {
        args: [inquiry],
        workflowId,
        workflowIdConflictPolicy: "USE_EXISTING",
        taskQueue: sharedQueue(link.host.sealer),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        // For where that host's worker was the last one.
        workflowExecutionTimeout: "90s",
      }),
    );
  } catch (error) {
    if (error instanceof WorkflowFailedError) return undefined;
    throw error;
  }
}

export function noAnswer({ name, host }: LiveSession, consequence: string): HoldfastError {
  return new HoldfastError("not-running", `${name} is on the host ${host}, which does not answer, so ${consequence}`);
}
