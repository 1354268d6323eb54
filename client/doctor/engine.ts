// Checks of the engine or cluster, and of the workflows on it.

import { existsSync, readlinkSync } from "node:fs";
import type { Client } from "@temporalio/client";
import { describeHosts, listLiveHosts, requireSameStore } from "../../activities/cluster/index.ts";
import {
  databasePath,
  engineFile,
  type Home,
  identifyTemporal,
  inspectMetricsAddress,
  isDamage,
  isIdleStopped,
  isSymlinked,
  pinnedTemporal,
  readDatabaseCorruption,
  type TemporalProgram,
} from "../../activities/home/index.ts";
import { listFailingReceivers } from "../../activities/notify/index.ts";
import { findProgram, mapConcurrently } from "../../activities/platform/index.ts";
import { sharedQueue } from "../../activities/store/index.ts";
import type { Context } from "../context/context.ts";
import { serverOf } from "../context/server.ts";
import { RESET_HINT } from "../engine/errors.ts";
import { describeHomeCopy, findSessionClaims, homeCopyHints } from "../engine/home-copies.ts";
import type { Link } from "../engine/link.ts";
import { type EngineStatus, engineStatus, isAnyEngineProcessAlive } from "../engine/status.ts";
import { describeFailingReceiver, FAILING_RECEIVER_HINT } from "../fleet/receivers.ts";
import { type Diagnosis, type DiagnosisResult, fault, ok, warning } from "./diagnosis.ts";
import { checkSessions } from "./sessions.ts";

/**
 * A task counts as stuck from this attempt on. A worker that is killed now and then costs it only an attempt or two.
 */
const MIN_STUCK_ATTEMPT = 5;
const MAX_TASK_WAIT_MS = 60_000;
const MAX_SHOWN = 5;
const DESCRIBE_CONCURRENCY = 8;
const METRICS_HINT = "Run: holdfast engine start --metrics PORT, or --metrics off";

/** Starts nothing, so that it can diagnose an engine that does not start. */
export async function checkEngine(context: Context): Promise<Diagnosis[]> {
  const { home } = context;
  const server = await serverOf(context);
  const status = engineStatus(home);
  const embedded = server.kind === "embedded" ? await checkEmbedded(context, status) : [];
  const outage = server.kind === "embedded" && diagnoseOutage(home, status);
  if (outage) return [{ check: "engine", ...outage }, ...embedded];

  const link = await context.link();
  const stuck = await link.use((client) => findStuckWorkflows(client, sharedQueue(link.host.sealer)));
  const failing = await listFailingReceivers(link.host);
  return [
    {
      check: "engine",
      ...ok(`The server answers at ${server.kind === "external" ? server.address : status.address}.`),
    },
    ...embedded,
    ...(server.kind === "external" ? [{ check: "hosts", ...(await checkHosts(link)) }] : []),
    { check: "workflows", ...diagnoseStuck(stuck, engineFile(home, "worker", "log")) },
    ...(await checkSessions(link)),
    ...failing.map((receiver) => ({
      check: "notify",
      ...fault(describeFailingReceiver(receiver), FAILING_RECEIVER_HINT),
    })),
  ];
}

/** Returns undefined if the engine works, in which case its server can be queried. */
function diagnoseOutage(home: Home, { running, trouble }: EngineStatus): DiagnosisResult | undefined {
  const start = "Run: holdfast engine start";
  const damage = readDatabaseCorruption(home);
  if (damage) return fault(`${databasePath(home)} is damaged (${damage}).`, RESET_HINT.replace(/^ +/gm, ""));
  if (trouble) {
    const hint = `${start}\nThat replaces what is frozen or gone, or says why it cannot. The logs are in ${home.engine}`;
    return fault(`It has taken no work since ${trouble.since}. ${trouble.cause}`, hint);
  }
  if (running) return undefined;
  const { rival } = findSessionClaims(home);
  if (rival) return fault(describeHomeCopy(home, rival), homeCopyHints(rival).join("\n"));
  if (isIdleStopped(home)) return ok("Stopped, since it had nothing to do. The next command that needs it starts it.");
  if (isAnyEngineProcessAlive(home)) return fault("It runs only in part.", `${start}\nIts logs are in ${home.engine}`);
  return existsSync(home.engine)
    ? warning("Stopped: no seat is resumed, and no schedule runs.", start)
    : ok("Not started yet. The first command that needs it starts it.");
}

async function checkEmbedded({ home, env }: Context, { serverPid, openBecause }: EngineStatus): Promise<Diagnosis[]> {
  const metrics = inspectMetricsAddress(home);
  const pinned = pinnedTemporal(home);
  return [
    ...(pinned ? [{ check: "database", ...(await checkPinnedTemporal(pinned, env)) }] : []),
    ...(serverPid || openBecause ? [{ check: "access", ...diagnoseAccess(openBecause) }] : []),
    ...(isDamage(metrics) ? [{ check: "metrics", ...fault(metrics.message, METRICS_HINT) }] : []),
  ];
}

async function checkPinnedTemporal(pinned: TemporalProgram, env: NodeJS.ProcessEnv): Promise<DiagnosisResult> {
  const program = findProgram("temporal", env);
  const onPath = program && (await identifyTemporal(program, env))?.version;
  const other = onPath && onPath !== pinned.version ? ` To move to ${onPath}, run: holdfast engine upgrade` : "";
  if (!isSymlinked(pinned)) return ok(`It keeps to Temporal ${pinned.version}.${other}`);
  return warning(
    `The home has no copy of Temporal ${pinned.version}. No server starts once ${readlinkSync(pinned.program)} is another version.`,
    "A copy needs 1.1 GiB free in the home, on a file system that lets programs run. Then run: holdfast engine upgrade",
  );
}

function diagnoseAccess(openBecause: string | null): DiagnosisResult {
  if (openBecause === null) return ok("Only you can reach the server.");
  return warning(
    `The server is open: any local user can list and terminate its workflows. It has no network namespace (${openBecause}).`,
    "It needs bwrap, socat and user namespaces. Once it has them, run: holdfast engine start",
  );
}

function diagnoseStuck(stuck: readonly string[], log: string): DiagnosisResult {
  if (stuck.length === 0) return ok("None is stuck.");
  const more = stuck.length > MAX_SHOWN ? [`and ${stuck.length - MAX_SHOWN} more`] : [];
  const hint = `The cause is in ${log}\nEach goes on by itself once that is mended.`;
  return fault([...stuck.slice(0, MAX_SHOWN), ...more].join("\n"), hint);
}

async function findStuckWorkflows(client: Client, taskQueue: string): Promise<string[]> {
  const ids: string[] = [];
  const query = `WorkflowType IN ('seat', 'scan', 'fix', 'check', 'run') AND ExecutionStatus = 'Running' AND TaskQueue = '${taskQueue}'`;
  for await (const { workflowId } of client.workflow.list({ query, pageSize: 1000 })) ids.push(workflowId);

  const stuck: string[] = [];
  await mapConcurrently(DESCRIBE_CONCURRENCY, ids, async (id) => {
    const { pendingWorkflowTask: task, pendingActivities } = (await client.workflow.getHandle(id).describe()).raw;
    const activity = pendingActivities?.find(({ attempt }) => (attempt ?? 0) >= MIN_STUCK_ATTEMPT);
    const waitedMs = task?.scheduledTime ? Date.now() - Number(task.scheduledTime.seconds) * 1000 : 0;
    if ((task?.attempt ?? 0) >= MIN_STUCK_ATTEMPT) stuck.push(`${id} cannot take its next step.`);
    else if (waitedMs > MAX_TASK_WAIT_MS) stuck.push(`${id} waits for a worker.`);
    else if (activity) stuck.push(`${id}: ${activity.activityType?.name} keeps failing.`);
  });
  return stuck.sort();
}

async function checkHosts(link: Link): Promise<DiagnosisResult> {
  const hosts = await link.use((client) => listLiveHosts(link.host, client));
  await requireSameStore(link.host, hosts);
  if (hosts.length > 0) return ok(describeHosts(hosts));
  return fault("None is up with this key.", "On each host, run: holdfast worker");
}
