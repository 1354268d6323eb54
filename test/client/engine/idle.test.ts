import { mkdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "@temporalio/client";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  allowIdleStop,
  type Home,
  isIdleStopped,
  lastHeartbeat,
  monotonicNow,
  saveMetricsAddress,
} from "../../../activities/home/index.ts";
import { findFreePort } from "../../../activities/platform/index.ts";
import { stopEngine } from "../../../client/engine/lifecycle.ts";
import { type Link, openLink } from "../../../client/engine/link.ts";
import { engineStatus } from "../../../client/engine/status.ts";
import { waitUntilIdle } from "../../../worker/server/frontend-client.ts";
import { command, engineHome, homePids, shortLimits } from "../../support/engine-home.ts";

const IDLE_MS = 500;
const limits = shortLimits({ idleMs: IDLE_MS });

async function linkTo(home: Home): Promise<Link> {
  const link = await openLink({ home: home.root, startEngine: true }, { ...process.env, ...limits });
  onTestFinished(() => link.close());
  return link;
}

async function once(home: Home, work: (client: Client) => Promise<unknown>): Promise<void> {
  const link = await linkTo(home);
  await link.use(work).finally(() => link.close());
}

/** The server's heartbeats show that it has outlived the idle limit. */
async function expectToStay(home: Home): Promise<void> {
  const [{ serverPid }, from] = [engineStatus(home), monotonicNow()];
  await expect.poll(() => isIdleStopped(home) || (lastHeartbeat(home, "server") ?? 0) > from + 2 * IDLE_MS).toBe(true);
  expect(engineStatus(home)).toMatchObject({ running: true, serverPid });
}

const untilStopped = (home: Home): Promise<void> => expect.poll(() => homePids(home)).toEqual([]);

// No worker serves this queue, so the workflow stays open until it is terminated.
const begin = (client: Client) => client.workflow.start("open", { workflowId: "open", taskQueue: "nobody" });

test("a client, a workflow, a schedule or a metrics port keeps an engine running, and with none it stops", async () => {
  const home = engineHome();
  const link = await linkTo(home);
  await link.use((client) => client.workflow.count());
  await expectToStay(home);

  await link.use(begin);
  // Temporal's lists lag, on a loaded machine by more than this test's short limit.
  await expect.poll(() => link.use((client) => client.workflow.count())).toMatchObject({ count: 1 });
  await link.close();
  await expectToStay(home);

  await once(home, async (client) => {
    const action = { type: "startWorkflow", workflowType: "open", taskQueue: "nobody" } as const;
    await client.schedule.create({ scheduleId: "later", spec: {}, action });
    await expect.poll(async () => (await client.schedule.list()[Symbol.asyncIterator]().next()).done).toBe(false);
    await client.workflow.getHandle("open").terminate();
  });
  await expectToStay(home);

  await saveMetricsAddress(home, { host: "127.0.0.1", port: await findFreePort() });
  await once(home, (client) => client.schedule.getHandle("later").delete());
  await expectToStay(home);

  await saveMetricsAddress(home, undefined);
  await untilStopped(home);
  expect((await command(home, ["doctor"])).stdout).toContain("Stopped, since it had nothing to do");
});

test("an answer that was slower than the idle limit does not stop the engine by itself", async () => {
  const home = engineHome();
  mkdirSync(home.engine, { recursive: true });
  allowIdleStop(home);
  vi.stubEnv("HOLDFAST_ENGINE_LIMITS", limits.HOLDFAST_ENGINE_LIMITS);
  onTestFinished(() => void vi.unstubAllEnvs());
  let clientLeftAt = 0;
  const hasWork = vi
    .fn()
    .mockResolvedValue(false)
    .mockImplementationOnce(async () => {
      clientLeftAt = performance.now();
      await sleep(2 * IDLE_MS);
      return false;
    });
  await waitUntilIdle(home, [{ lastUsed: () => clientLeftAt }], { hasWork });
  expect(hasWork).toHaveBeenCalledTimes(2);
});

test("a command that races the stop succeeds, and `engine start` makes the engine stay", async () => {
  const home = engineHome();
  const untilItBeginsToStop = () => expect.poll(() => isIdleStopped(home), { interval: 1 }).toBe(true);
  expect(await command(home, ["ps"], limits)).toMatchObject({ exitCode: 0 });
  await untilItBeginsToStop();
  const racing = await Promise.all([["ps"], ["engine", "start"], ["ps"]].map((args) => command(home, args, limits)));
  expect(racing).toMatchObject([{ exitCode: 0 }, { exitCode: 0 }, { exitCode: 0 }]);
  await expectToStay(home);
  expect(engineStatus(home).stopsWhenIdle).toBe(false);
});

test("an open link wakes an engine that stopped for being idle, but not one that was told to stop", async () => {
  const home = engineHome();
  const link = await openLink({ home: home.root }, { ...process.env, ...limits });
  onTestFinished(() => link.close());
  await once(home, (client) => client.workflow.count());
  await expect.poll(() => isIdleStopped(home), { interval: 1 }).toBe(true);
  await link.use(begin);
  expect(engineStatus(home)).toMatchObject({ running: true, stopsWhenIdle: true });

  await stopEngine(home);
  await expect(link.use(begin)).rejects.toMatchObject({ code: "engine-not-running" });
});
