// Real seats that lose their workflow or their configuration.
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { asyncLocalStorage, type Context } from "@temporalio/activity";
import { describe, expect, test } from "vitest";
import { sessionPaths } from "../../../activities/home/index.ts";
import { sessionActivities } from "../../../activities/session.ts";
import { loadSeat, openHost, packSnapshot, saveSnapshot } from "../../../activities/store/index.ts";
import { teamActivities } from "../../../activities/team.ts";
import { openLink } from "../../../client/engine/link.ts";
import { readSeat } from "../../../client/engine/list-sessions.ts";
import { notifyOfLostSeats } from "../../../worker/runtime/lost-seats.ts";
import { seatWorkflowId, wrapToken } from "../../../workflows/contract/index.ts";
import { sandboxRefWithRecord } from "../../../workflows/session/state.ts";
import { agentPids, eventually, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat, type PresetName } from "../../support/presets.ts";

const { home, fleet: newFleet, temporal } = testHome();

async function seatThatHasTalked(preset: PresetName = "reported", keys: object = {}) {
  const fleet = await newFleet({ seats: { a: agentSeat(preset, { setup: ["echo ran >> setup.log"] }) }, ...keys });
  await fleet.holdfast.up();
  await fleet.holdfast.send("a", "one", { wait: preset === "reported" });
  await eventually(async () => expect(await fleet.events("a", "message:delivered")).toHaveLength(1));
  return { fleet, sessionId: (await fleet.status("a")).sessionId };
}

async function terminate(fleet: TestFleet): Promise<void> {
  await temporal((client) => client.workflow.getHandle(seatWorkflowId(fleet.name, "a")).terminate());
  await fleet.until("a", { state: "lost" });
}

const loseRecord = (fleet: TestFleet) => rmSync(join(home.store, "seats", fleet.name), { recursive: true });

async function expectSameConversation(fleet: TestFleet, sessionId: string, texts: string[]): Promise<void> {
  expect(await fleet.holdfast.send("a", "last", { wait: true })).toMatchObject({ status: "answered" });
  expect(await fleet.status("a")).toMatchObject({ sessionId, state: "running" });
  expect(fleet.texts("a")).toEqual([...texts, "last"]);
  expect(new Set(fleet.messages("a").map(({ id }) => id ?? expect.unreachable())).size).toBe(1);
  expect(agentPids(sessionId)).toHaveLength(1);
  expect(fleet.lines("setup.log")).toEqual(["ran"]);
  const events = await fleet.events("a");
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
}

describe.concurrent("a seat whose workflow was terminated", () => {
  test("is not disturbed by an attempt of the lost workflow that wakes late", async () => {
    const { fleet, sessionId } = await seatThatHasTalked();
    const workflowId = seatWorkflowId(fleet.name, "a");
    const { runId } = await temporal((client) => client.workflow.getHandle(workflowId).describe());
    await terminate(fleet);
    const host = await openHost({ home: home.root }, {});
    const load = async () => (await loadSeat(host, fleet.name, "a")) ?? expect.unreachable();
    const state = await load();
    const activities = sessionActivities(host, async () => {});
    const expectRefusal = (attempt: () => Promise<unknown>) =>
      temporal(async (client) => {
        const context = { client, info: { workflowExecution: { workflowId, runId } } } as Context;
        await expect(asyncLocalStorage.run(context, attempt)).rejects.toThrow("workflow that asked for this has ended");
      });

    const late = sandboxRefWithRecord(state);
    await expectRefusal(() => activities.runStep(late, "setup-99", "1"));
    expect((await load()).revision, "the record is saved before the check").toBe(late.record?.revision);
    await fleet.holdfast.up();
    await expectRefusal(() => activities.launch(late, "agent-99", { resume: true, token: null }));
    await expectRefusal(() => activities.pressKeys(late, "keys-99", { purpose: "interrupt" }));
    await expectRefusal(() => activities.record([], null, late.record));
    await expectRefusal(() => activities.killJob(late, "agent-1"));
    await expectRefusal(() => activities.endBoot(late, null));
    await expectRefusal(() => activities.destroySandbox(late, fleet.name));
    const files = [{ path: "restored", data: Buffer.from("old") }];
    await saveSnapshot(host, sessionId, 99, packSnapshot({ files, exported: Buffer.alloc(0) }));
    await expectRefusal(() => activities.restoreSnapshot(late, { number: 99, token: wrapToken("t"), replace: true }));
    expect(existsSync(join(await fleet.homeOf("a"), "restored"))).toBe(false);

    const [team, sender, seat] = [teamActivities(host), { fleet: fleet.name }, { name: "a", sessionId }];
    await expectRefusal(() => team.orderSeats(sender, [seat], { id: "late", do: "down" }));
    await expectRefusal(() => team.stopChild(sender, seat, "late"));
    await expectSameConversation(fleet, sessionId, ["one"]);
    expect(fleet.launches("a")).toHaveLength(1);
  });

  test("is shown and told of as lost, is spared by gc, and is adopted by up", async () => {
    const { fleet, sessionId } = await seatThatHasTalked("reported", { notify: [{ command: "cat >> told" }] });
    await terminate(fleet);
    expect((await fleet.cli(["ps"])).stdout).toMatch(/a +lost.*workflow is gone.*still\s+runs.*holdfast up a/s);
    expect(await fleet.holdfast.doctor()).toContainEqual(
      expect.objectContaining({ level: "fault", message: expect.stringContaining(`${fleet.name}/a: Its workflow`) }),
    );
    expect(await fleet.cli(["send", "a", "x"])).toMatchObject({ exitCode: 1, stderr: expect.stringMatching(/up a/) });
    expect((await fleet.holdfast.gc()).lostSeats).toContainEqual({ fleet: fleet.name, name: "a", sessionId });
    const link = await openLink({ home: home.root }, {});
    await notifyOfLostSeats(link).finally(() => link.close());
    await eventually(() => expect(JSON.parse(fleet.lines("told")[0] ?? "")).toMatchObject({ type: "session:stuck" }));

    await Promise.all([fleet.holdfast.up(), fleet.holdfast.up()]);
    await expectSameConversation(fleet, sessionId, ["one"]);
    expect(fleet.launches("a")).toHaveLength(1);
  });

  test("is stopped by down, and removed by rm", async () => {
    const { fleet, sessionId } = await seatThatHasTalked();
    await terminate(fleet);
    expect(await fleet.holdfast.down()).toMatchObject([{ sessionId, state: "stopped" }]);
    expect(agentPids(sessionId)).toEqual([]);
    await terminate(fleet);
    await fleet.holdfast.rm(["a"]);
    expect(await fleet.holdfast.ps()).toEqual([]);
    expect([sessionPaths(home, sessionId).root, join(home.store, "seats", fleet.name, "a")].filter(existsSync)).toEqual(
      [],
    );
  });

  test("and whose record is gone too is resumed from its sandbox", async () => {
    const { fleet, sessionId } = await seatThatHasTalked();
    await terminate(fleet);
    loseRecord(fleet);
    await fleet.holdfast.gc();
    expect(await fleet.holdfast.up()).toMatchObject([{ sessionId, lastLaunch: "resumed" }]);
    await expectSameConversation(fleet, sessionId, ["one"]);
  });

  test("and whose sandbox names no conversation either is asked about", async () => {
    const { fleet, sessionId } = await seatThatHasTalked("tokenless");
    await terminate(fleet);
    loseRecord(fleet);
    expect(await fleet.holdfast.down()).toMatchObject([{ state: "lost", pid: null }]);
    await eventually(() => expect(agentPids(sessionId)).toEqual([]));
    expect(await fleet.holdfast.up()).toMatchObject([{ sessionId, decision: { reason: "no-token" } }]);

    await terminate(fleet);
    loseRecord(fleet);
    await fleet.holdfast.rm(["a"]);
    expect(await fleet.holdfast.ps()).toEqual([]);
  });
});

describe.concurrent("a seat whose configuration is", () => {
  async function configFileOf(fleet: TestFleet): Promise<string> {
    const link = await openLink({ home: home.root }, {});
    const seat = await readSeat(link, fleet.name, "a").finally(() => link.close());
    return join(home.store, "configs", seat?.config ?? "");
  }

  test("missing is stopped by down, mended by up, and removed by rm", async () => {
    const { fleet, sessionId } = await seatThatHasTalked();
    const file = await configFileOf(fleet);
    rmSync(file);
    expect(JSON.stringify(await fleet.holdfast.doctor())).toContain(`${file} is missing`);
    expect(await fleet.holdfast.down()).toMatchObject([{ state: "stopped" }]);
    expect(agentPids(sessionId)).toEqual([]);
    // Another shell's PATH gives the same file another configuration.
    expect(await fleet.cli(["up"], { env: { PATH: `${fleet.env.PATH}:/opt` } })).toMatchObject({ exitCode: 0 });
    await expectSameConversation(fleet, sessionId, ["one"]);

    rmSync(await configFileOf(fleet));
    await fleet.holdfast.rm(["a"]);
    expect(agentPids(sessionId)).toEqual([]);
  });

  test("empty says why its message waits, and gets it after up", async () => {
    const { fleet, sessionId } = await seatThatHasTalked();
    const file = await configFileOf(fleet);
    writeFileSync(file, "");
    await fleet.holdfast.send("a", "two");
    await fleet.until("a", { state: "running", wait: { cause: expect.stringContaining(`${file} is empty`) } });
    await fleet.holdfast.up();
    await expectSameConversation(fleet, sessionId, ["one", "two"]);
    expect(fleet.launches("a")).toHaveLength(1);
  });
});

test("another checkout of the fleet neither stops nor removes its seats", async () => {
  const { fleet } = await seatThatHasTalked();
  const other = `${fleet.dir}-other`;
  cpSync(fleet.dir, other, { recursive: true });
  for (const command of [["down"], ["down", "a"], ["rm", "--yes", "a"]]) {
    expect(await fleet.cli(["-f", join(other, "holdfast.yaml"), ...command])).toMatchObject({
      exitCode: 2,
      stderr: expect.stringContaining(`was started from ${fleet.file}`),
    });
  }
  expect(await fleet.status("a")).toMatchObject({ state: "running" });
  expect(await fleet.cli(["--fleet", fleet.name, "down"])).toMatchObject({ exitCode: 0 });
});

test("with Temporal's database gone, up adopts a live seat, and brings back a queue and a schedule", async () => {
  const scans = { lint: { run: "true", repos: ["."], schedule: "0 2 1 1 *" } };
  const [live, stopped] = await Promise.all([seatThatHasTalked("reported", { scans }), seatThatHasTalked()]);
  await stopped.fleet.holdfast.down();
  for (const text of ["two", "three"]) await stopped.fleet.holdfast.send("a", text);

  await live.fleet.holdfast.engine.stop();
  for (const name of readdirSync(home.engine)) if (name.startsWith("temporal.db")) rmSync(join(home.engine, name));
  await live.fleet.holdfast.engine.start();
  expect(await stopped.fleet.status("a")).toMatchObject({ state: "lost", queued: 2 });
  expect((await live.fleet.cli(["doctor"])).stdout).toMatch(/workflow is gone.*schedule is gone/s);

  expect((await live.fleet.cli(["schedules"])).stderr).toContain("The schedule of lint is gone");
  await Promise.all([live.fleet.holdfast.up(), stopped.fleet.holdfast.up()]);
  await expectSameConversation(live.fleet, live.sessionId, ["one"]);
  await expectSameConversation(stopped.fleet, stopped.sessionId, ["one", "two", "three"]);
  expect(live.fleet.launches("a")).toHaveLength(1);
  expect(await live.fleet.holdfast.schedules()).toHaveLength(1);
});
