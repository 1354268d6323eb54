import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, sharedHome, type TestFleet } from "../../support/fleet.ts";
import { agentSeat, type PresetName, presetFile } from "../../support/presets.ts";
import { sessionProcesses } from "../../support/processes.ts";

const { fleet: newFleet } = sharedHome();

async function seatToldANonce(preset: PresetName, keys = {}) {
  const fleet = await newFleet({ seats: { a: agentSeat(preset, keys) } });
  await fleet.holdfast.up();
  await fleet.holdfast.send("a", "nonce", { wait: true });
  await eventually(() => expect(fleet.texts("a")).toContain("nonce"));
  return fleet;
}

const conversationsOf = async (fleet: TestFleet) => join(await fleet.homeOf("a"), "conversations");
const asks = (reason: string) => ({ state: "awaiting-decision", decision: { reason } });
const RESUMED = { state: "running", lastLaunch: "resumed" };

function expectNonceRemembered(fleet: TestFleet) {
  const launches = fleet.launches("a");
  expect(launches.at(-1)).toMatchObject({ verb: "resume", id: launches[0].id, history: ["nonce"] });
}

describe.concurrent("capture", () => {
  test.each(["assigned", "reported", "listed"] as const)(
    "a token that is %s resumes, and is never shown",
    async (source) => {
      const fleet = await seatToldANonce(source);
      await fleet.until("a", { resumeTokenPresent: true });
      const status = await fleet.crash("a");
      expect(status).toMatchObject(RESUMED);
      expectNonceRemembered(fleet);
      expect(await fleet.events("a", "token:captured")).toMatchObject([{ source }]);

      let shown = JSON.stringify([status, await fleet.events("a")]);
      for await (const text of fleet.holdfast.logs("a")) shown += text;
      expect(shown).toContain("agent: ready in");
      expect(shown).not.toContain(fleet.launches("a")[0].id);
    },
  );

  test("the conversation that /clear moved to is the one resumed", async () => {
    const fleet = await seatToldANonce("assigned");
    await fleet.holdfast.send("a", "/clear");
    await fleet.holdfast.send("a", "after", { wait: true });
    expect(await fleet.crash("a")).toMatchObject(RESUMED);
    const [first, second] = fleet.launches("a");
    expect(second).toMatchObject({ verb: "resume", history: ["after"] });
    expect(second.id).not.toBe(first.id);
  });

  test("a seat never takes the conversation of a sibling in the same home and directory", async () => {
    const seat = agentSeat("listed", { quirks: "lazy", sandbox: { home: "./shared" } });
    const fleet = await newFleet({ seats: { a: seat, b: seat } });
    mkdirSync(join(fleet.dir, "shared"));
    await fleet.holdfast.up();
    await fleet.holdfast.send("b", "mine", { wait: true });
    await eventually(() => expect(readdirSync(join(fleet.dir, "shared/conversations"))).toHaveLength(1));
    expect(await fleet.crash("a")).toMatchObject({ ...asks("no-token"), resumeTokenPresent: false });
    expect(fleet.launches("a")).toHaveLength(1);
  });

  test("a listed row without a directory is not captured", async () => {
    const fleet = await seatToldANonce("listed", { quirks: "lists-no-directory" });
    expect(await fleet.crash("a")).toMatchObject({ ...asks("no-token"), resumeTokenPresent: false });
  });

  test("a resume uses the pinned preset, until a restart is asked for", async () => {
    const fleet = await seatToldANonce("assigned");
    const edited = JSON.parse(presetFile("assigned"));
    edited.session.resume = ["sh", "-c", 'echo used >> edited.log; exec agent.mjs resume "$0"', "{session_id}"];
    await fleet.holdfast.down();
    writeFileSync(join(fleet.dir, "assigned.yaml"), JSON.stringify(edited));
    expect(await fleet.holdfast.up()).toMatchObject([RESUMED]);
    expect(fleet.lines("edited.log")).toEqual([]);

    expect(await fleet.holdfast.up({ seats: ["a"], restart: true })).toMatchObject([RESUMED]);
    expect(fleet.lines("edited.log")).toEqual(["used"]);
    expectNonceRemembered(fleet);
  });
});

describe.concurrent("recovery", () => {
  test("an app that ignores the resume flag is never shown as resumed, and the old token is kept", async () => {
    const fleet = await seatToldANonce("assigned", { quirks: "ignores-resume" });
    const status = await fleet.crash("a");
    expect(status).toMatchObject({ ...asks("resume-failed"), lastLaunch: null });
    expect(sessionProcesses(status.sessionId)).toEqual([]);
    expect(await fleet.events("a", "session:resume")).toEqual([]);

    fleet.write({ seats: { a: agentSeat("assigned") } });
    await fleet.holdfast.up();
    await fleet.holdfast.decide({ name: "a", choice: "retry" });
    await fleet.until("a", RESUMED);
    expectNonceRemembered(fleet);
  });

  test("a broken app's `exists` is not taken for gone, and a stale decision id changes nothing", async () => {
    const fleet = await seatToldANonce("listed");
    await fleet.until("a", { resumeTokenPresent: true });
    const broken = join(await fleet.homeOf("a"), "broken");
    fleet.touch(broken);
    const { decision: first } = await fleet.crash("a");
    expect(first).toMatchObject({ reason: "resume-failed", message: expect.stringContaining("agent: cannot start") });

    await fleet.holdfast.decide({ decision: first?.id, choice: "retry" });
    const { decision: second } = await fleet.until("a", asks("resume-failed"));
    expect(second?.id).not.toBe(first?.id);
    const stale = await fleet.holdfast.decide({ decision: first?.id, choice: "fresh" });
    expect(stale).toMatchObject({ outcome: "already-decided", choice: "retry" });
    expect((await fleet.status("a")).decision).toEqual(second);

    rmSync(broken);
    await fleet.holdfast.decide({ decision: second?.id, choice: "retry" });
    await fleet.until("a", RESUMED);
    expectNonceRemembered(fleet);
  });

  test("a declared resume without a token asks `no-token`, and a person can give the token", async () => {
    const fleet = await seatToldANonce("tokenless");
    const { decision } = await fleet.crash("a");
    expect(decision).toMatchObject({ reason: "no-token", choices: ["fresh", "retry", "stop", "token"] });
    expect((await fleet.cli(["decide", "a", "token"], { input: "--help" })).exitCode).toBe(2);

    const { id } = fleet.launches("a")[0];
    expect((await fleet.cli(["decide", "a", "token"], { input: `${id}\n` })).exitCode).toBe(0);
    await fleet.until("a", RESUMED);
    expectNonceRemembered(fleet);
    expect(JSON.stringify(await fleet.events("a"))).not.toContain(id);
  });

  test("a preset with no session asks `launch-only`, and `down` withdraws the question", async () => {
    const fleet = await seatToldANonce("launch-only");
    const { decision } = await fleet.crash("a");
    expect(decision).toMatchObject({ reason: "launch-only", choices: ["fresh", "retry", "stop"] });
    await fleet.holdfast.down();
    expect(await fleet.holdfast.decide({ decision: decision?.id, choice: "fresh" })).toMatchObject({
      outcome: "withdrawn",
    });
    expect(await fleet.status("a")).toMatchObject({ state: "stopped", decision: null });
  });

  test("naming another agent asks `token-mismatch`, and `fresh` leaves the old conversation's files", async () => {
    const fleet = await seatToldANonce("assigned");
    fleet.write({ seats: { a: agentSeat("reported") } });
    expect(await fleet.holdfast.up({ restart: true })).toMatchObject([asks("token-mismatch")]);
    await fleet.holdfast.decide({ name: "a", choice: "fresh" });
    await fleet.until("a", { state: "running", agent: "reported", lastLaunch: "fresh" });
    expect(readdirSync(await conversationsOf(fleet))).toHaveLength(2);
  });

  test("an uninstalled agent asks `pinned-unavailable`, whatever `when_unresumable` says", async () => {
    const fleet = await newFleet({ seats: { a: agentSeat("assigned", { when_unresumable: "fresh" }) } });
    writeFileSync(join(fleet.dir, "app"), '#!/bin/sh\nexec agent.mjs "$@"\n', { mode: 0o755 });
    writeFileSync(join(fleet.dir, "assigned.yaml"), presetFile("assigned").replaceAll("agent.mjs", "./app"));
    await fleet.holdfast.up();
    rmSync(join(fleet.dir, "app"));
    expect(await fleet.crash("a")).toMatchObject(asks("pinned-unavailable"));
  });
});

test.concurrent("a plain command that fails is started again, and its exit code is in the journal", async () => {
  const fleet = await newFleet({
    seats: { a: { run: "echo ran >> runs.log; mkdir once && exit 3; exec sleep 1000" } },
  });
  await fleet.holdfast.up();
  await fleet.until("a", { state: "running", restarts: 1, decision: null });
  expect(fleet.lines("runs.log")).toHaveLength(2);
  expect(await fleet.events("a", "agent:exit")).toMatchObject([{ how: "exited", code: 3 }]);
});
