import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replaceFile } from "../../activities/host/atomic-file.ts";
import { DATABASE } from "../../activities/host/engine-files.ts";
import type { Home } from "../../activities/host/home.ts";
import { findProgram } from "../../activities/host/programs/find-program.ts";
import { encodeRecord } from "../../activities/host/record.ts";
import { freePort, LOOPBACK } from "./free-port.ts";
import { serverAnswers } from "./server-answers.ts";
import type { Supervised } from "./supervised.ts";

const SETTINGS = [
  ["--sqlite-pragma", "journal_mode=WAL"],
  ["--sqlite-pragma", "synchronous=FULL"],
  // At the default rate, each activity waits about 100 ms longer.
  ["--dynamic-config-value", "history.transferProcessorMaxPollRPS=1000"],
  // An activity then comes back with the answer to the task that asked for it, and costs the server one write less.
  ["--dynamic-config-value", "system.enableActivityEagerExecution=true"],
  ["--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
].flat();

/** Stands from before the database is created until a server has answered from it. */
const unfinishedMarker = (home: Home): string => join(home.engine, `${DATABASE}.unfinished`);

export function keepServer(server: Supervised): Promise<void> {
  return server.keep(async () => {
    const { home } = server;
    const temporal = findProgram("temporal");
    if (!temporal) throw new Error("temporal is no longer installed. Run: holdfast engine stop; holdfast engine start");
    await discardUnfinishedDatabase(home);
    const port = await freePort(Number(server.last?.address?.split(":")[1] ?? 0));
    // This file need not exist. Naming it keeps the user's own Temporal settings out, and marks the process.
    const settingsFile = join(home.engine, "temporal.yaml");
    const listen = ["--headless", "--ip", LOOPBACK, "--port", String(port)];
    return {
      // The database's path is relative: the server puts it unescaped into a URL, where ? # and % mean something.
      argv: [temporal, "server", "start-dev", ...listen, "-f", DATABASE, "--env-file", settingsFile, ...SETTINGS],
      marks: [settingsFile],
      address: `${LOOPBACK}:${port}`,
      cwd: home.engine,
      // HOME is for a version manager's shim. The server's own files go to the configuration folder.
      env: { PATH: process.env.PATH, HOME: process.env.HOME, XDG_CONFIG_HOME: home.engine },
      umask: "077",
    };
  });
}

export async function noteReadiness(server: Supervised): Promise<void> {
  const { last } = server;
  if (!last?.address || last.ready || !server.living) return;
  if (!(await serverAnswers(last.address)) || !server.living) return;
  await rm(unfinishedMarker(server.home), { force: true });
  await server.record({ ...last, ready: true });
}

// The server makes its tables only where the file is absent, so one that was killed while making them never starts again.
async function discardUnfinishedDatabase(home: Home): Promise<void> {
  const database = join(home.engine, DATABASE);
  if (existsSync(unfinishedMarker(home))) {
    for (const suffix of ["-wal", "-shm", "-journal", ""]) await rm(database + suffix, { force: true });
  } else if (!existsSync(database) && existsSync(home.engine)) {
    await replaceFile(unfinishedMarker(home), encodeRecord({}));
  }
}
