import { existsSync } from "node:fs";
import type { Client } from "@temporalio/client";
import { eachAtOnce } from "../../activities/host/each-at-once.ts";
import { engineFile } from "../../activities/host/engine-files.ts";
import { sharedQueue } from "../../activities/host/host.ts";
import { failingReceivers } from "../../activities/notify/receivers.ts";
import type { Context } from "../context.ts";
import { engineStatus } from "../engine/lifecycle.ts";
import { describeFailure, MEND_RECEIVER } from "../receivers.ts";
import { type Diagnosis, fault, ok, type Verdict, warning } from "./diagnosis.ts";
import { checkHosts } from "./hosts.ts";

/** A worker that is killed now and then costs a task a try or two. */
const MANY_TRIES = 5;
const LONG_WAIT_MS = 60_000;
const SHOWN = 5;
const LOOKS_AT_ONCE = 8;

/** It starts nothing, so that it can tell of an engine that does not start. */
export async function checkEngine(context: Context): Promise<Diagnosis[]> {
  const { home } = context;
  const server = await context.server();
  const { running, address, supervisorPid, serverPid, workerPid } = engineStatus(home);
  if (server.kind === "embedded" && !running) {
    const start = "Run: holdfast engine start";
    let verdict = ok("Not started yet. The first command that needs it starts it.");
    if (existsSync(home.engine)) verdict = warning("Stopped: no seat is resumed, and no schedule runs.", start);
    if (supervisorPid ?? serverPid ?? workerPid)
      verdict = fault("It runs only in part.", `${start}\nIts logs are in ${home.engine}`);
    return [{ check: "engine", ...verdict }];
  }

  const link = await context.link();
  const stuck = await link.use((client) => stuckWorkflows(client, sharedQueue(link.host.sealer)));
  const failing = await failingReceivers(link.host);
  return [
    { check: "engine", ...ok(`The server answers at ${server.kind === "external" ? server.address : address}.`) },
    ...(server.kind === "external" ? [{ check: "hosts", ...(await checkHosts(link)) }] : []),
    { check: "workflows", ...judgeStuck(stuck, engineFile(home, "worker", "log")) },
    ...failing.map((receiver) => ({ check: "notify", ...fault(describeFailure(receiver), MEND_RECEIVER) })),
  ];
}

function judgeStuck(stuck: readonly string[], log: string): Verdict {
  if (stuck.length === 0) return ok("None is stuck.");
  const more = stuck.length > SHOWN ? [`and ${stuck.length - SHOWN} more`] : [];
  const cure = `The cause is in ${log}\nEach goes on by itself once that is mended.`;
  return fault([...stuck.slice(0, SHOWN), ...more].join("\n"), cure);
}

async function stuckWorkflows(client: Client, taskQueue: string): Promise<string[]> {
  const ids: string[] = [];
  const query = `WorkflowType IN ('seat', 'scan', 'run') AND ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
  for await (const { workflowId } of client.workflow.list({ query, pageSize: 1000 })) ids.push(workflowId);

  const stuck: string[] = [];
  await eachAtOnce(LOOKS_AT_ONCE, ids, async (id) => {
    const { pendingWorkflowTask: task, pendingActivities } = (await client.workflow.getHandle(id).describe()).raw;
    const activity = pendingActivities?.find(({ attempt }) => (attempt ?? 0) >= MANY_TRIES);
    const waitedMs = task?.scheduledTime ? Date.now() - Number(task.scheduledTime.seconds) * 1000 : 0;
    if ((task?.attempt ?? 0) >= MANY_TRIES) stuck.push(`${id} cannot take its next step.`);
    else if (waitedMs > LONG_WAIT_MS) stuck.push(`${id} waits for a worker.`);
    else if (activity) stuck.push(`${id}: ${activity.activityType?.name} keeps failing.`);
  });
  return stuck.sort();
}
