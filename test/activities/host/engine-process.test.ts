import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { replaceFile } from "../../../activities/host/atomic-file.ts";
import { engineFile, recordedProcess } from "../../../activities/host/engine-files.ts";
import { noteWorkerReady } from "../../../activities/host/engine-process.ts";
import { type Home, locateHome } from "../../../activities/host/home.ts";
import { encodeRecord } from "../../../activities/host/record.ts";
import { scratchFolder } from "../../support/engine-home.ts";

async function homeOfThisWorker(): Promise<Home> {
  const home = locateHome(join(scratchFolder(), "home"));
  await replaceFile(engineFile(home, "worker", "json"), encodeRecord({ pid: process.pid, marks: [] }));
  return home;
}

test("the worker notes that it is ready", async () => {
  const home = await homeOfThisWorker();
  await noteWorkerReady(home);
  expect(recordedProcess(home, "worker")).toMatchObject({ pid: process.pid, ready: true });
});

test("a home that is deleted during that write is not brought back", async () => {
  const home = await homeOfThisWorker();
  const noted = noteWorkerReady(home);
  rmSync(home.root, { recursive: true });
  await noted;
  expect(existsSync(home.root)).toBe(false);
});
