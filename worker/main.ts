// The embedded engine's worker. A cluster's is in cluster/main.ts.
import { parseArgs } from "node:util";
import { NativeConnection } from "@temporalio/worker";
import { keepLoginsLive } from "../activities/agents/user-login.ts";
import { noteWorkerReady } from "../activities/host/engine-process.ts";
import { EMBEDDED_NAMESPACE } from "../activities/host/server.ts";
import { waitUntil } from "../activities/host/wait-until.ts";
import { openLink } from "../client/engine/link.ts";
import { allActivities, installRuntime, sharedWorker } from "./create-worker.ts";
import { durable } from "./durable-activities.ts";
import { serveMetrics } from "./metrics/serve-metrics.ts";
import { createWatcher } from "./watcher/watcher.ts";

const { home, address } = parseArgs({ options: { home: { type: "string" }, address: { type: "string" } } }).values;

installRuntime();
const link = await openLink({ home });
const { host } = link;
const watcher = createWatcher(link);
keepLoginsLive(host.home);

const connection = await waitUntil(() => NativeConnection.connect({ address }).catch(() => undefined));
const [worker] = await Promise.all([
  sharedWorker(host, { connection, namespace: EMBEDDED_NAMESPACE, activities: durable(allActivities(host, watcher)) }),
  // Before any work, so that a seat of an older release hears of the upgrade before it delivers a message.
  watcher.reconcile(),
]);

await Promise.all([serveMetrics(link), worker.run(), noteWorkerReady(host.home)]);
