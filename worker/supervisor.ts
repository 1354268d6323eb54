// Keeps one home's Temporal server, worker and egress proxy running. Started, detached, as: node supervisor.js --home HOME

import { fstatSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { replaceFile } from "../activities/host/atomic-file.ts";
import { installedBuild } from "../activities/host/build.ts";
import { engineFile } from "../activities/host/engine-files.ts";
import { locateHome } from "../activities/host/home.ts";
import { tryLock } from "../activities/host/lock.ts";
import { encodeRecord } from "../activities/host/record.ts";
import { messageOf } from "../workflows/contract/errors.ts";
import { dropUnwritableLogs } from "./drop-unwritable-logs.ts";
import { proxyKeeper } from "./supervise/proxy-process.ts";
import { rotateLogs } from "./supervise/rotate-logs.ts";
import { log, Supervised } from "./supervise/supervised.ts";
import { keepServer, noteReadiness } from "./supervise/temporal-server.ts";
import { keepWorker } from "./supervise/worker-process.ts";

// An adopted process sends no exit event, so all are polled.
const PAUSE_MS = { starting: 40, steady: 200 };

dropUnwritableLogs();
const { values } = parseArgs({ options: { home: { type: "string" } } });
const home = locateHome(values.home);
const lock = await tryLock(engineFile(home, "supervisor", "lock"));
if (lock !== undefined) await supervise(lock);

async function supervise(lock: number): Promise<void> {
  let told = false;
  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) {
    process.on(signal, () => {
      told = true;
    });
  }
  const homeExists = (): boolean => fstatSync(lock).nlink > 0;
  const marks = readFileSync("/proc/self/cmdline", "utf8").split("\0").slice(1, -1);
  await replaceFile(
    engineFile(home, "supervisor", "json"),
    encodeRecord({ pid: process.pid, marks, build: installedBuild() }),
  );
  log(`supervisor started, pid ${process.pid}`);

  const server = new Supervised(home, "server");
  const worker = new Supervised(home, "worker");
  const keepProxy = proxyKeeper(new Supervised(home, "proxy"));
  while (!told && homeExists()) {
    try {
      await keepProxy();
      await keepServer(server);
      if (server.last?.address) await keepWorker(worker, server.last.address);
      await noteReadiness(server);
      rotateLogs(home);
    } catch (error) {
      log(messageOf(error));
    }
    await sleep(server.living && !server.last?.ready ? PAUSE_MS.starting : PAUSE_MS.steady);
  }
  await worker.stop();
  await server.stop();
  log("supervisor stopped");
}
