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
const held = (name: string) => ({
  name,
  run: `${logs(name)}; until [ -e ${name}.go ]; do sleep 0.05; done; ${logs(`${name}-ended`)}`,
  background: true,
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
