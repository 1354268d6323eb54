import { parseArgs } from "node:util";
import { activityInfo } from "@temporalio/activity";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { keepLoginsLive } from "../activities/agents/user-login.ts";
import { dataConverter } from "../activities/host/codec.ts";
import { sharedQueue } from "../activities/host/host.ts";
import { packageFile } from "../activities/host/package-file.ts";
import { EMBEDDED_NAMESPACE } from "../activities/host/server.ts";
import { waitUntil } from "../activities/host/wait-until.ts";
import { notifyActivities } from "../activities/notify/notify-activities.ts";
import { scanActivities } from "../activities/scan-activities.ts";
import { sessionActivities } from "../activities/session-activities.ts";
import { openLink } from "../client/engine/link.ts";
import { durable } from "./durable-activities.ts";
import { withLargeReportsApart } from "./large-reports.ts";
import { serveMetrics } from "./metrics/serve-metrics.ts";
import { createWatcher } from "./watcher/watcher.ts";

const { home, address } = parseArgs({ options: { home: { type: "string" }, address: { type: "string" } } }).values;

// No graceful shutdown: nothing here owns a process, and whatever was in flight is taken up by the next worker.
Runtime.install({ logger: new DefaultLogger("WARN"), shutdownSignals: [] });

const link = await openLink({ home });
const { host } = link;
const watcher = createWatcher(link);
keepLoginsLive(host.home);

const worker = await Worker.create({
  connection: await waitUntil(() => NativeConnection.connect({ address }).catch(() => undefined)),
  namespace: EMBEDDED_NAMESPACE,
  taskQueue: sharedQueue(host.sealer),
  workflowBundle: { codePath: packageFile("dist/workflows.js") },
  dataConverter: dataConverter(host.sealer),
  activities: durable({
    ...sessionActivities(host, (sessionId, key) =>
      watcher.watch(sessionId, key, activityInfo().workflowExecution?.workflowId ?? ""),
    ),
    ...notifyActivities(host),
    ...withLargeReportsApart(host.home, scanActivities(host)),
  }),
  // A task that was meant for a dead worker's cache goes to the next worker after this long.
  stickyQueueScheduleToStartTimeout: "1s",
  maxHeartbeatThrottleInterval: "800ms",
  // Workflow tasks share one thread. Taking more of them at once only makes each late for its time-out.
  maxConcurrentWorkflowTaskExecutions: 10,
  maxCachedWorkflows: 2000,
});

await Promise.all([watcher.reconcile(), serveMetrics(link), worker.run()]);
