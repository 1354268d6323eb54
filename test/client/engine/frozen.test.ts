import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import {
  findLiveProcess,
  type Home,
  lastHeartbeat,
  monotonicNow,
  msSinceHeartbeat,
} from "../../../activities/home/index.ts";
import { saveReceivers } from "../../../activities/notify/index.ts";
import { openHost } from "../../../activities/store/index.ts";
import { awaitWorker, startEngine } from "../../../client/engine/lifecycle.ts";
import { engineStatus, workerTrouble } from "../../../client/engine/status.ts";
import {
  command,
  copyPackage,
  ENGINE_PROCESS_NAMES,
  engineHome,
  engineProcessNames,
  homePids,
  scratchFolder,
  shortLimits,
  temporalPid,
} from "../../support/engine-home.ts";
import { agentPids, eventually, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { signal } from "../../support/processes.ts";

const { home: seatHome, fleet: newFleet } = testHome();

/** A copy of the package whose worker first runs this line. */
function packageWith(line: string): string {
  const folder = copyPackage(scratchFolder());
  const worker = join(folder, "dist/worker.js");
  writeFileSync(worker, `${line}\n${readFileSync(worker, "utf8")}`);
  return folder;
}

async function untilReplaced(home: Home, role: "supervisor" | "server" | "worker", pid: number | null): Promise<void> {
  await expect.poll(() => findLiveProcess(home, role)?.pid ?? pid).not.toBe(pid);
  await awaitWorker(home);
  await expect.poll(() => engineProcessNames(home).filter((part) => part !== "proxy")).toEqual(ENGINE_PROCESS_NAMES);
}

test("a stopped worker is named by status and doctor, and replaced, and its seat goes on", async () => {
  const fleet = await newFleet({ seats: { a: agentSeat() } }, shortLimits({ frozenMs: 10_000 }));
  const [{ sessionId } = expect.unreachable()] = await fleet.holdfast.up();
  const [{ workerPid, supervisorPid, trouble }, agent] = [await fleet.holdfast.engine.start(), agentPids(sessionId)];
  expect(trouble).toBeNull();
  signal([workerPid], "SIGSTOP");
  const sent = fleet.holdfast.send("a", "anyone there?", { wait: true });

  const cause = "The engine's worker does not respond.";
  await eventually(() => expect(workerTrouble(seatHome)?.cause).toBe(cause));
  // The supervisor is paused, so that it does not replace the worker while the command checks it.
  signal([supervisorPid], "SIGSTOP");
  const [status, doctor] = await Promise.all([fleet.cli(["engine", "status"]), fleet.holdfast.doctor()]);
  signal([supervisorPid], "SIGCONT");
  expect(status.stdout).toContain(cause);
  expect(doctor).toContainEqual(expect.objectContaining({ level: "fault", message: expect.stringContaining(cause) }));

  const causes = new Set();
  const watch = setInterval(() => causes.add(workerTrouble(seatHome)?.cause), 50);
  await untilReplaced(seatHome, "worker", workerPid).finally(() => clearInterval(watch));
  expect([...causes].join()).not.toContain("keeps failing");
  await sent;
  expect(fleet.texts("a")).toEqual(["anyone there?"]);
  expect(agentPids(sessionId)).toEqual(agent);
  expect(workerTrouble(seatHome)).toBeUndefined();
});

test("a worker that spins, a frozen Temporal and a frozen supervisor are each replaced", async () => {
  const home = engineHome();
  const spinning = packageWith('process.on("SIGUSR2", () => { for (;;); });');
  await command(home, ["engine", "start"], shortLimits({ frozenMs: 5000 }), spinning);
  const { workerPid, serverPid, supervisorPid } = engineStatus(home);
  signal([workerPid], "SIGUSR2");
  signal([temporalPid(home)], "SIGSTOP");
  expect(await command(home, ["ps"])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("The engine's server does not respond."),
  });
  await untilReplaced(home, "server", serverPid);
  await untilReplaced(home, "worker", workerPid);
  signal([supervisorPid], "SIGSTOP");
  await untilReplaced(home, "supervisor", supervisorPid);
});

test("a pause of the whole engine replaces nothing, unless a command finds it paused", async () => {
  const home = engineHome();
  const env = { ...process.env, ...shortLimits({ frozenMs: 5000 }) };
  const troubles = new Set<unknown>();
  const sampler = setInterval(() => troubles.add(workerTrouble(home)), 20);
  const before = await startEngine(home, { env })
    .then(() => awaitWorker(home))
    .finally(() => clearInterval(sampler));
  expect([...troubles], "during an ordinary start").toEqual([undefined]);
  const supervisor = findLiveProcess(home, "supervisor") ?? expect.unreachable();
  signal(homePids(home), "SIGSTOP");
  await expect.poll(() => msSinceHeartbeat(home, "supervisor", supervisor)).toBeGreaterThan(6000);
  signal(homePids(home), "SIGCONT");
  // Wait until the supervisor and the worker have each had time to check the other.
  const resumed = monotonicNow();
  await expect.poll(() => lastHeartbeat(home, "supervisor")).toBeGreaterThan(resumed + 1500);
  expect(await awaitWorker(home)).toEqual(before);

  signal([before.supervisorPid, before.workerPid], "SIGSTOP");
  await expect.poll(() => msSinceHeartbeat(home, "supervisor", supervisor)).toBeGreaterThan(500);
  const { stderr } = await command(home, ["ps"], shortLimits({ frozenMs: 500 }));
  expect(stderr).toContain("supervisor, which is frozen");
  await expect.poll(() => homePids(home)).not.toContain(before.workerPid);
});

test("a worker that keeps failing to start is reported once, by the supervisor, to the receivers that want it", async () => {
  const home = engineHome();
  const cwd = scratchFolder();
  const receiver = (file: string) => ({
    cwd,
    command: ["/bin/sh", "-c", `[ -e ${file} ] && cat >> ${file} || ! : > ${file}`],
  });
  await saveReceivers(await openHost({ home: home.root }, {}), "acme", {
    receivers: [
      { ...receiver("other"), on: ["run:finished"] },
      { ...receiver("stuck"), on: ["session:stuck"] },
    ],
    secretSources: {},
    callerEnv: { PATH: "/usr/bin:/bin" },
  });
  const broken = packageWith("process.exit(1);");
  const { stderr } = await command(home, ["engine", "start"], shortLimits({ stuckMs: 1000 }), broken);
  const advice = `see ${join(home.engine, "worker.log")}`;
  const cause = `The engine's worker keeps failing to start: ${advice}`;
  expect(stderr).toContain(cause);
  expect(workerTrouble(home)?.cause).toBe(cause);

  // The receiver fails its first try.
  const told = (): string[] => readFileSync(join(cwd, "stuck"), "utf8").split("\n").filter(Boolean);
  await eventually(() => expect(told()).toHaveLength(1));
  const toldAt = monotonicNow();
  await expect.poll(() => lastHeartbeat(home, "supervisor")).toBeGreaterThan(toldAt + 1500);
  // With so short a limit, the notice may be sent before the second failure, and then words the cause differently.
  expect(told().map((line) => JSON.parse(line))).toMatchObject([
    { type: "session:stuck", fleet: "acme", text: expect.stringContaining(advice) },
  ]);
  expect(() => readFileSync(join(cwd, "other"))).toThrow("ENOENT");
});
