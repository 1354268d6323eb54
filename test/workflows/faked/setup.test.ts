import { describe, expect, test } from "vitest";
import type { StepPlan } from "../../../workflows/contract/index.ts";
import type { Script } from "../../support/fake-host.ts";
import { planWith, type Seat, soon, step, workflowLayer } from "../../support/workflow-layer.ts";

const { startSeat } = workflowLayer();

const background = (name: string, keys: Partial<StepPlan> = {}) => step(name, { background: true, ...keys });
/** These steps run until the test ends them, and any other succeeds at once. */
const holding = (...names: string[]): Script => ({ onStep: (job, name) => names.includes(name) || job.end(0) });
const ran = (seat: Seat, ...names: string[]) => soon(() => expect(seat.stepNames()).toEqual(names));
const lastStep = (seat: Seat) => seat.steps.at(-1)?.job ?? expect.unreachable("No step has run.");

describe.concurrent("a setup step", () => {
  test("that was mended is no longer told to the agent as failed", async () => {
    const seat = await startSeat({ steps: [step("deps")] }, { onStep: (job) => job.end(7) });
    await seat.until({ state: "running", failedSteps: ["deps"] });
    seat.script.onStep = undefined;
    await seat.up({ restart: true, plan: planWith({ steps: [step("deps", { digest: "mended" })] }) });
    await seat.send("hello");
    await seat.emitted("turn:done");
    await seat.until({ state: "running", failedSteps: [] });
    expect(seat.typed).toMatchObject([{ text: "hello", notices: [] }]);
  });

  test.for([
    { retryInterrupted: false, runs: 1 },
    { retryInterrupted: true, runs: 10 },
  ])(
    "with `retry_interrupted: $retryInterrupted` fails once it has been cut off $runs times",
    async ({ retryInterrupted, runs }) => {
      const seat = await startSeat(
        { steps: [step("slow", { retryInterrupted })] },
        { onStep: (job) => job.end({ is: "lost" }) },
      );
      await seat.until({ state: "running", failedSteps: ["slow"] });
      expect(seat.steps).toHaveLength(runs);
      expect(await seat.emitted("setup:failed")).toMatchObject([{ cause: "was cut off" }]);
      expect(seat.eventsOf("setup:done")).toEqual([]);
    },
  );
});

describe.concurrent("a background step", () => {
  test("is joined by a step that needs it, also across a lost boot, and by the launch where it is required", async () => {
    const needs = ["warm"];
    const steps = [background("warm"), step("joined", { needs }), background("late", { required: true, needs })];
    const seat = await startSeat({ steps }, holding("warm", "late"));
    await ran(seat, "warm");
    seat.loseBoot();
    await ran(seat, "warm", "warm");
    await seat.settled();
    expect(seat.steps).toHaveLength(2);

    lastStep(seat).end(0);
    await seat.settled();
    expect(seat.stepNames()).toEqual(["warm", "warm", "joined", "late"]);
    expect(seat.launches).toEqual([]);
    lastStep(seat).end(0);
    await seat.until({ state: "running", failedSteps: [] });
  });

  test("that times out is told to the agent, and what needs it runs only once it is mended", async () => {
    const next = background("next", { needs: ["warm"] });
    const seat = await startSeat({ steps: [background("warm"), next] }, holding("warm"));
    await seat.until({ state: "running" });
    await ran(seat, "warm");
    lastStep(seat).end({ is: "exited", code: 143, timedOut: true });
    await seat.until({ state: "running", failedSteps: ["warm", "next"], restarts: 0 });
    await seat.send("hello");
    await seat.emitted("turn:done");
    const notices = ['"warm" timed out', '"next" did not run'].map((text) => expect.stringContaining(text));
    expect(seat.typed).toMatchObject([{ text: "hello", notices }]);

    seat.script.onStep = undefined;
    await seat.up({ restart: true, plan: planWith({ steps: [background("warm", { digest: "mended" }), next] }) });
    await ran(seat, "warm", "warm", "next");
  });

  test("that a required step needs fails the session, and the next `up` tries it again", async () => {
    const steps = [background("warm", { required: true }), step("needed", { needs: ["warm"], required: true })];
    const seat = await startSeat({ steps }, { onStep: (job) => job.end(1) });
    await seat.until({ state: "failed", note: expect.stringMatching(/"warm" failed.*Its last line/s) });
    seat.script.onStep = undefined;
    await seat.up();
    await seat.until({ state: "running", failedSteps: [] });
    expect(seat.stepNames()).toEqual(["warm", "warm", "needed"]);
  });

  test("that `down` cuts off is not taken for done, and one that `rm` cuts off says nothing more", async () => {
    const steps = [background("once", { retryInterrupted: false }), background("again")];
    const seat = await startSeat({ steps }, holding("once", "again"));
    await soon(() => expect(seat.steps).toHaveLength(2));
    await seat.down();
    await seat.up();
    await seat.until({ state: "running", failedSteps: ["once"] });
    await soon(() => expect(seat.stepNames().sort()).toEqual(["again", "again", "once"]));
    await seat.rm();
    expect(seat.events.at(-1)).toMatchObject({ type: "session:end" });
    expect(seat.eventsOf("setup:done", "setup:failed")).toMatchObject([{ type: "setup:failed", step: "once" }]);
  });

  test("keeps its seat from being suspended, since it would have to begin again", async () => {
    const seat = await startSeat({ steps: [background("warm")], suspendAfterMs: 50 }, holding("warm"));
    expect(await seat.settled()).toMatchObject({ state: "running", activity: "idle" });
    lastStep(seat).end(0);
    await seat.until({ state: "suspended" });
    expect(seat.eventsOf("setup:done")).toHaveLength(1);
    expect(seat.stepNames()).toEqual(["warm"]);
  });
});
