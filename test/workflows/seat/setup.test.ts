import { rmSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { eventually, sharedHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { sessionProcesses, signal } from "../../support/processes.ts";

const { fleet: newFleet } = sharedHome();

const withSteps = (...setup: unknown[]) => ({ seats: { a: agentSeat("assigned", { setup }) } });
const logs = (word: string) => `echo ${word} >> setup.log`;

describe.concurrent("a setup step", () => {
  test("runs once, in order, until it is edited or `up --rerun-setup` asks", async () => {
    const fleet = await newFleet(withSteps(logs("one"), { name: "second", run: logs("two") }));
    await fleet.holdfast.up();
    await fleet.crash("a");
    await fleet.holdfast.down();
    await fleet.holdfast.up();
    expect(fleet.lines("setup.log")).toEqual(["one", "two"]);

    fleet.write(withSteps(logs("one"), { name: "second", run: logs("edited") }));
    await fleet.holdfast.up({ restart: true });
    expect(fleet.lines("setup.log")).toEqual(["one", "two", "edited"]);

    expect((await fleet.cli(["up", "--rerun-setup"])).exitCode).toBe(0);
    expect(fleet.lines("setup.log")).toEqual(["one", "two", "edited", "one", "edited"]);
    expect(await fleet.status("a")).toMatchObject({ state: "running", lastLaunch: "resumed" });
  });

  test("that holds a seat up is replaced by the next `up` of an edited file", async () => {
    const fleet = await newFleet(withSteps({ name: "s", run: `${logs("stuck")}; sleep 1000` }));
    await fleet.holdfast.up({ wait: false });
    await eventually(() => expect(fleet.lines("setup.log")).toEqual(["stuck"]));
    fleet.write(withSteps({ name: "s", run: logs("mended") }));
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running", changed: false }]);
    expect(fleet.lines("setup.log")).toEqual(["stuck", "mended"]);
  });

  test("of each boot that is cut off every time fails, and an agent that does the same is a crash loop", async () => {
    const cutOff = "kill -KILL $PPID; sleep 1000";
    const setup = [{ name: "s", run: `${logs("ran")}; ${cutOff}`, once: "boot", retry_interrupted: false }];
    const fleet = await newFleet({ seats: { a: agentSeat("assigned", { setup }), b: { run: cutOff } } });
    await fleet.holdfast.up({ wait: false });
    await fleet.until("a", { state: "running", failedSteps: ["s"] });
    expect(fleet.lines("setup.log")).toEqual(["ran"]);
    await fleet.until("b", { decision: { reason: "crash-loop" } });
  });

  test("runs again in a new sandbox", async () => {
    const fleet = await newFleet(withSteps(logs("ran")));
    await fleet.holdfast.up();
    await fleet.holdfast.down();
    rmSync(dirname(await fleet.homeOf("a")), { recursive: true });
    await fleet.holdfast.up();
    expect(fleet.lines("setup.log")).toHaveLength(2);

    await fleet.holdfast.rm(["a"]);
    await fleet.holdfast.up();
    expect(fleet.lines("setup.log")).toHaveLength(3);
  });

  test("that is optional and fails or times out is told to the person and the agent, and is not repeated", async () => {
    const fails = { name: "fails", run: `${logs("fails")}; exit 7` };
    const hangs = { name: "hangs", run: "sleep 1000", timeout: "300ms" };
    const fleet = await newFleet(withSteps(fails, hangs, logs("last")));
    const { exitCode, stdout, stderr } = await fleet.cli(["up"]);
    expect(exitCode).toBe(0);
    expect(stdout + stderr).toMatch(/fails.*hangs/s);

    await fleet.holdfast.send("a", "first", { wait: true });
    expect(await fleet.crash("a")).toMatchObject({ state: "running", failedSteps: ["fails", "hangs"] });
    await fleet.holdfast.send("a", "second", { wait: true });
    expect(fleet.texts("a")).toEqual([expect.stringMatching(/"fails".*code 7.*"hangs" timed out.*first$/s), "second"]);
    expect(fleet.lines("setup.log")).toEqual(["fails", "last"]);
    expect(await fleet.events("a", "setup:failed")).toMatchObject([{ step: "fails" }, { step: "hangs" }]);
  });

  test("that is required and fails keeps the agent from starting, and the next `up` tries it again", async () => {
    const needed = { name: "needed", run: `${logs("needed")}; echo no such luck; test -e mended`, required: true };
    const fleet = await newFleet(withSteps(logs("before"), needed, logs("after")));
    const [failed] = await fleet.holdfast.up();
    expect(failed).toMatchObject({ state: "failed", note: expect.stringContaining("no such luck"), pid: null });
    expect(fleet.launches("a")).toEqual([]);

    fleet.touch("mended");
    expect(await fleet.holdfast.up()).toMatchObject([{ state: "running", failedSteps: [] }]);
    expect(fleet.lines("setup.log")).toEqual(["before", "needed", "needed", "after"]);
  });

  test.each(["SIGKILL", "SIGTERM"] as const)("that %s cuts off is not taken for done", async (how) => {
    const run = `trap 'exit 0' TERM; ${logs("begun")}; mkdir once && { sleep 1000 & wait; }; ${logs("ended")}`;
    const fleet = await newFleet(withSteps({ name: "slow", run }));
    await fleet.holdfast.up({ wait: false });
    const { sessionId } = await eventually(() => fleet.status("a"));
    await eventually(() => expect(sessionProcesses(sessionId).map(({ argv }) => argv[0])).toContain("sleep"));
    signal(
      sessionProcesses(sessionId).map(({ pid }) => pid),
      how,
    );

    await fleet.until("a", { state: "running", failedSteps: [] });
    expect(fleet.lines("setup.log")).toEqual(["begun", "begun", "ended"]);
    expect(await fleet.events("a", "setup:done")).toHaveLength(1);
  });
});
