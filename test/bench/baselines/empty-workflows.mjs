// empty-workflows.mjs ADDRESS COUNT: prints the milliseconds that COUNT workflows of four empty activities take.
import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";

const [address, count] = process.argv.slice(2);
const taskQueue = "baseline";
Runtime.install({ logger: new DefaultLogger("ERROR") });
const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue,
  workflowsPath: fileURLToPath(new URL("workflow.js", import.meta.url)),
  activities: { nothing: async () => {} },
});
void worker.run();

const client = new Client({ connection: await Connection.connect({ address }) });
const execute = () => client.workflow.execute("fourActivities", { taskQueue, workflowId: randomUUID() });
await execute();
const start = performance.now();
await Promise.all(Array.from({ length: Number(count) }, execute));
console.log(performance.now() - start);
process.exit();
