// What the embedded worker (worker/main.ts) and a cluster's worker (worker/cluster/main.ts) have in common, in the
// order in which they use it.

import { activityInfo } from "@temporalio/activity";
import { DefaultLogger, Runtime, Worker, type WorkerOptions } from "@temporalio/worker";
import { startLoginSync } from "../../activities/agents/index.ts";
import { startMirrorRefresher } from "../../activities/clones/index.ts";
import { fixActivities } from "../../activities/fix.ts";
import { dataConverter, onDamage } from "../../activities/home/index.ts";
import { notifyActivities, stuckAnnouncerOf, withUnapprovedAnnounced } from "../../activities/notify.ts";
import { packageFile } from "../../activities/platform/index.ts";
import { runActivities } from "../../activities/run.ts";
import { scanActivities } from "../../activities/scan.ts";
import { sessionActivities } from "../../activities/session.ts";
import { type Host, sharedQueue } from "../../activities/store/index.ts";
import { teamActivities } from "../../activities/team.ts";
import type { Link } from "../../client/engine/link.ts";
import type { WaitActivities } from "../../workflows/contract/index.ts";
import { ignoreLogWriteErrors } from "../logging/log.ts";
import { createWatcher, type Watcher } from "../watcher/watcher.ts";
import { durable } from "./durable-activities.ts";
import { offloadLargeReports } from "./large-reports.ts";
import { watchForLostSeats } from "./lost-seats.ts";
import { serveMetrics } from "./metrics.ts";
import { createCauseScrubber } from "./wait-reporter.ts";

const RECEIVER_CACHE_INTERVAL_MS = 60_000;

type ServerOptions = Pick<WorkerOptions, "connection" | "namespace">;

class WorkerLogger extends DefaultLogger {
  override log(...[level, message, details]: Parameters<DefaultLogger["log"]>): void {
    // The SDK warns of a worker with no workflows, but a host's own queue is meant to have only activities.
    if (!message.startsWith("No workflows registered")) super.log(level, message, details);
  }
}

/**
 * Sets up logging and Temporal's runtime. There is no graceful shutdown: the worker owns no process, and the next
 * worker resumes whatever was in flight.
 */
export function installRuntime(): void {
  ignoreLogWriteErrors();
  onDamage(({ message }) => console.error(message));
  Runtime.install({ logger: new WorkerLogger("WARN"), shutdownSignals: [] });
}

/** Starts keeping the logins and clones of this host's sessions up to date, and returns the watcher of their jobs. */
export function startSessionUpkeep(link: Link): Watcher {
  startLoginSync(link.host.home);
  startMirrorRefresher(link.host);
  return createWatcher(link);
}

/** Returns the activities of sessions, teams, scans, fixes, runs and notifications. */
export function allActivities(host: Host, watcher: Watcher) {
  const offload = offloadLargeReports(host.home);
  return withUnapprovedAnnounced(host, {
    ...sessionActivities(host, (sessionId, key) =>
      watcher.watch(sessionId, key, activityInfo().workflowExecution?.workflowId ?? ""),
    ),
    ...teamActivities(host),
    ...notifyActivities(host),
    ...scanActivities(host, offload),
    ...fixActivities(host, offload),
    ...runActivities(host),
  });
}

/** Creates the worker of the shared queue, on which all workflows run. It makes `activities` durable. */
export function createSharedWorker(host: Host, server: ServerOptions, activities: object): Promise<Worker> {
  return createWorker(host, {
    ...server,
    taskQueue: sharedQueue(host.sealer),
    activities: durable({ ...activities, ...stuckActivities(host) }, createCauseScrubber(host)),
    workflowBundle: { codePath: packageFile("dist/workflows.js") },
    // A task that was meant for a dead worker's cache goes to the next worker after this long.
    stickyQueueScheduleToStartTimeout: "1s",
    // Workflow tasks share one thread, so taking more at once would only bring each closer to its timeout.
    maxConcurrentWorkflowTaskExecutions: 10,
    maxCachedWorkflows: 2000,
  });
}

export function createWorker(host: Host, options: WorkerOptions): Promise<Worker> {
  return Worker.create({
    dataConverter: dataConverter(host.sealer),
    maxHeartbeatThrottleInterval: "800ms",
    ...options,
  });
}

/** Runs the workers, the metrics server and the search for lost seats. It settles only if one of them fails. */
export async function runWorkers(link: Link, workers: readonly Worker[]): Promise<void> {
  await Promise.all([...workers.map((worker) => worker.run()), serveMetrics(link), watchForLostSeats(link)]);
}

/** The receivers are cached ahead of time, since a session may be stuck because the store cannot be read. */
function stuckActivities(host: Host): WaitActivities {
  const { announceStuck, cacheReceivers } = stuckAnnouncerOf(host);
  const refreshCache = (): void => void cacheReceivers().catch(() => {});
  refreshCache();
  setInterval(refreshCache, RECEIVER_CACHE_INTERVAL_MS).unref();
  return { announceStuck };
}
