import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { signal } from "../../support/processes.ts";
import { commitFiles } from "../../support/repositories.ts";

const { home, fleet: newFleet } = testHome();

const withSteps = (...setup: unknown[]) => ({ seats: { a: agentSeat("assigned", { setup }) } });
const logs = (word: string) => `echo ${word} >> setup.log`;
/** A background step that ends once a file NAME.go appears. */
const held = (name: string, keys: object = {}) => ({
  name,
  run: `${logs(name)}; until [ -e ${name}.go ]; do sleep 0.05; done; ${logs(`${name}-ended`)}`,
  background: true,
  ...keys,
});
const logged = (fleet: TestFleet, ...lines: string[]) =>
  eventually(() => expect(fleet.lines("setup.log")).toEqual(lines));
const steps = async (fleet: TestFleet, type: string) => (await fleet.events("a", type)).map(({ step }) => step);

describe.concurrent("a background step", () => {
  test("runs beside the agent, outlives its crash, and starts again only when its boot is lost", async () => {
    const fleet = await newFleet(
      withSteps(held("warm"), { name: "next", run: logs("next"), background: true, needs: "warm" }),
    );
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running" }]);
    await logged(fleet, "warm");
    const { pid } = await fleet.crash("a");
    expect(fleet.lines("setup.log")).toEqual(["warm"]);

    signal([pid]);
    await logged(fleet, "warm", "warm");
    fleet.touch("warm.go");
    await eventually(async () => expect(await steps(fleet, "setup:done")).toEqual(["warm", "next"]));
    await fleet.holdfast.up({ seats: ["a"], restart: true });
    expect(fleet.lines("setup.log")).toEqual(["warm", "warm", "warm-ended", "next"]);
  });

  test("is joined by a step that needs it, also across a lost boot, and by the launch where it is required", async () => {
    const late = held("late", { required: true, needs: "warm" });
    const fleet = await newFleet(withSteps(held("warm"), { run: logs("joined"), needs: ["warm"] }, late));
    await fleet.holdfast.up({ wait: false });
    await logged(fleet, "warm");
    signal([(await fleet.until("a", { pid: expect.any(Number) })).pid]);
    await logged(fleet, "warm", "warm");
    fleet.touch("warm.go");
    await logged(fleet, "warm", "warm", "warm-ended", "joined", "late");
    expect(fleet.launches("a")).toEqual([]);
    fleet.touch("late.go");
    await fleet.until("a", { state: "running", failedSteps: [] });
  });

  test("that times out is told to the agent, and what needs it runs only once it is mended", async () => {
    const next = { name: "next", run: logs("next"), background: true, needs: "warm" };
    const fleet = await newFleet(withSteps({ name: "warm", run: "sleep 1000", timeout: "2s", background: true }, next));
    await fleet.holdfast.up();
    await fleet.until("a", { state: "running", failedSteps: ["warm", "next"], restarts: 0 });
    await fleet.holdfast.send("a", "hello", { wait: true });
    expect(fleet.texts("a")).toEqual([expect.stringMatching(/"warm" timed out.*"next" did not run.*hello$/s)]);

    fleet.write(withSteps({ name: "warm", run: "true", background: true }, next));
    await fleet.holdfast.up({ restart: true });
    await logged(fleet, "next");
  });

  test("that a required step needs fails the session, and the next `up` tries it again", async () => {
    const warm = { name: "warm", run: "echo cold; test -e mended", background: true };
    const fleet = await newFleet(withSteps(warm, { run: logs("needed"), needs: "warm", required: true }));
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "failed", note: expect.stringContaining("cold") }]);
    fleet.touch("mended");
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running", failedSteps: [] }]);
    expect(fleet.lines("setup.log")).toEqual(["needed"]);
  });

  test("that `down` cuts off is not taken for done, and one that `rm` cuts off says nothing more", async () => {
    const fleet = await newFleet(withSteps(held("once", { retry_interrupted: false }), held("again")));
    await fleet.holdfast.up();
    await eventually(() => expect(fleet.lines("setup.log")).toHaveLength(2));
    await fleet.holdfast.down();
    await fleet.holdfast.up();
    await fleet.until("a", { state: "running", failedSteps: ["once"] });
    await eventually(() => expect(fleet.lines("setup.log").sort()).toEqual(["again", "again", "once"]));
    await fleet.holdfast.rm(["a"]);
    expect((await fleet.events("a")).at(-1)).toMatchObject({ type: "session:end" });
    expect(await steps(fleet, "setup:done")).toEqual([]);
  });

  test("that has not finished when its scanner has lets the scan close no finding", async () => {
    const scan = (setup: unknown[]) => ({ scans: { lint: { scanner: "oxlint", repos: ["./api"], setup } } });
    const fleet = await newFleet(scan([]));
    commitFiles(join(fleet.dir, "api"), { "a.js": "debugger;\n" });
    await fleet.holdfast.scan("lint");
    commitFiles(join(fleet.dir, "api"), { "a.js": "export const a = 1;\n" });

    fleet.write(scan([{ run: "sleep 1000", background: true }]));
    expect((await fleet.holdfast.scan("lint")).repos).toMatchObject([
      { outcome: "scanned", error: expect.stringContaining("no finding was closed"), findings: { fixed: 0 } },
    ]);
    fleet.write(scan([{ run: "true", background: true, required: true }]));
    expect((await fleet.holdfast.scan("lint")).repos).toMatchObject([{ error: null, findings: { fixed: 1 } }]);
  });
});

test.concurrent("session:config comes once for each configuration, redacted, and its write blocks nothing", async () => {
  const file = (note: string) => ({
    secrets: { VAULT: { command: "echo from-the-$(echo vault)" } },
    seats: {
      quiet: agentSeat(),
      a: agentSeat("assigned", {
        emit_config: true,
        secrets: ["VAULT"],
        env: { OPENAI_API_KEY: "sk-typed-in", access_token: "at-typed-in", NOTE: `${note} from-the-vault` },
        prompt: "lorem ipsum ".repeat(85_000),
      }),
    },
  });
  const fleet = await newFleet(file("one"));
  const obstacle = join(home.store, "redacted-configs", fleet.name);
  await fleet.holdfast.engine.start();
  mkdirSync(dirname(obstacle), { recursive: true });
  writeFileSync(obstacle, "");
  expect(await fleet.holdfast.up()).toMatchObject([{ state: "running" }, { state: "running" }]);
  expect(await fleet.events("a", "session:config")).toEqual([]);

  rmSync(obstacle);
  const notes = async () => (await fleet.events("a", "session:config")).map(({ config }) => config);
  const shown = (note: string) => ({
    name: "a",
    secrets: ["VAULT"],
    prompt: file(note).seats.a.prompt,
    env: { OPENAI_API_KEY: "[redacted]", access_token: "[redacted]", NOTE: `${note} [redacted]` },
  });
  await eventually(async () => expect(await notes()).toMatchObject([shown("one")]));
  for (const note of ["two", "one"]) {
    fleet.write(file(note));
    await fleet.holdfast.up({ restart: true });
  }
  await eventually(async () => expect(await notes()).toMatchObject([shown("one"), shown("two")]));
  const events = await fleet.events("a");
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(await fleet.events("a", "session:start")).toHaveLength(1);
  expect(await fleet.events("quiet", "session:config")).toEqual([]);
});

test.concurrent("the time of each launch phase is in the events and in `up --timings`", async () => {
  const fleet = await newFleet(withSteps({ name: "nap", run: "sleep 0.3" }));
  const { stdout } = await fleet.cli(["up", "--timings"]);
  expect(stdout).toMatch(/a +sandbox +[\d.]+ s\n +setup: nap +[\d.]+ s\n +launch .*\n +ready .*\n +total +[\d.]+ s/);
  await fleet.crash("a");

  const [first, resumed] = await fleet.events("a", "agent:ready");
  const timings = first?.timings as { phase: string; ms: number }[];
  expect(timings.find(({ phase }) => phase === "setup: nap")?.ms).toBeGreaterThanOrEqual(300);
  expect(first?.ms).toBe(timings.reduce((sum, { ms }) => sum + ms, 0));
  expect((await fleet.events("a", "setup:done"))[0]?.ms).toBeGreaterThanOrEqual(300);
  expect(resumed?.timings).toMatchObject(["sandbox", "probe", "launch", "ready"].map((phase) => ({ phase })));
  expect(await fleet.holdfast.up()).toMatchObject([{ timings: resumed?.timings }]);
});

test("a background step that ends while the worker is dead is recorded, and not repeated", async () => {
  const fleet = await newFleet(withSteps(held("warm")));
  await fleet.holdfast.up();
  await logged(fleet, "warm");
  signal([(await fleet.holdfast.engine.status()).workerPid]);
  fleet.touch("warm.go");
  await eventually(async () => expect(await steps(fleet, "setup:done")).toEqual(["warm"]));
  expect(fleet.lines("setup.log")).toEqual(["warm", "warm-ended"]);
});
