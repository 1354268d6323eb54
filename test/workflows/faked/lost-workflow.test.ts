// A seat's workflow is terminated, and a new one takes the seat up from its record.
import { describe, expect, test } from "vitest";
import { DELIVERY_EXIT_CODES } from "../../../workflows/contract/index.ts";
import { MAX_CRASHES } from "../../../workflows/session/recovery.ts";
import { type ActivityName, createLatch } from "../../support/fake-host.ts";
import { HOUR, type Seat, step, workflowLayer } from "../../support/workflow-layer.ts";

const { startSeat } = workflowLayer();

const keys = { steps: [step("deps"), step("build")], hasPrompt: true };

function expectWholeJournal({ events }: Seat): void {
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
}

describe.concurrent("a seat whose workflow is lost", () => {
  test.for<ActivityName>(["runStep", "launch", "deliver", "reportJob", "markDelivered", "readTurns"])(
    "during %s goes on with one agent, and repeats neither a step nor a message",
    async (activity) => {
      const held = createLatch();
      const seat = await startSeat(keys, { before: { [activity]: held } });
      await seat.send(["one", "two"]);
      await seat.called(activity);
      await seat.handle.terminate();
      // The attempt that was in flight wakes, but no workflow gets its result.
      held.open();
      await seat.recover();

      await seat.emitted("turn:done", 3);
      expect(await seat.settled()).toMatchObject({ state: "running", sessionId: seat.sessionId, queued: 0 });
      expect(seat.texts()).toEqual(["prompt", "one", "two"]);
      expect(seat.stepNames()).toEqual(["deps", "build"]);
      expect(seat.launches).toHaveLength(1);
      expectWholeJournal(seat);
    },
  );

  test.for<ActivityName>(["runStep", "launch"])("is not disturbed by a %s that wakes late", async (activity) => {
    const late = createLatch();
    const seat = await startSeat(keys, { before: { [activity]: late } });
    await seat.called(activity);
    await seat.handle.terminate();
    seat.script.before = {};
    await seat.recover();
    await seat.emitted("turn:done");
    late.open();
    await seat.settled();
    expect(seat.stepNames()).toEqual(["deps", "build"]);
    expect(seat.launches).toHaveLength(1);
  });

  test("takes in the turn that has ended meanwhile, and follows the agent into another conversation", async () => {
    const seat = await startSeat({}, { onTurn: () => {} });
    await seat.send("one");
    await seat.emitted("message:delivered");
    await seat.handle.terminate();
    seat.agent.say("turn-end", { event: "conversation", id: "cleared" });
    await seat.recover();
    expect(await seat.emitted("turn:done")).toMatchObject([{ outcome: "completed", messages: ["one"] }]);
    seat.loseBoot();
    await seat.emitted("session:resume");
    expect(seat.launches.at(-1)).toMatchObject({ resume: true, token: "cleared" });
  });

  test("resumes an agent that has died meanwhile, and has it continue its turn", async () => {
    const seat = await startSeat(
      { steps: keys.steps },
      { onTurn: (agent, text) => text !== "one" && agent.say("turn-end") },
    );
    await seat.send("one");
    await seat.emitted("message:delivered");
    await seat.handle.terminate();
    seat.loseBoot();
    await seat.recover();
    expect(await seat.emitted("turn:done")).toMatchObject([{ messages: ["one"] }]);
    expect(seat.launches).toMatchObject([{ resume: false }, { resume: true, token: seat.launches[0]?.token }]);
    expect([seat.texts(), seat.stepNames()]).toEqual([
      ["one", "continue"],
      ["deps", "build"],
    ]);
  });

  test("is stopped by down, and keeps the messages that it took while stopped", async () => {
    const seat = await startSeat();
    await seat.emitted("agent:ready");
    await seat.handle.terminate();
    await seat.recover({ do: "down" });
    await seat.emitted("session:stop");
    expect(seat.liveJobs()).toEqual([]);

    await seat.send("one");
    await seat.handle.terminate();
    await seat.recover();
    await seat.emitted("turn:done");
    expect(seat.texts()).toEqual(["one"]);
    expectWholeJournal(seat);
  });

  test("still asks what it had asked", async () => {
    const seat = await startSeat({ hasPrompt: true });
    await seat.emitted("turn:done");
    seat.hasConversation = false;
    seat.loseBoot();
    const { decision } = await seat.until({ decision: { reason: "conversation-gone" } });
    await seat.handle.terminate();
    expect(await seat.recover()).toMatchObject({ state: "awaiting-decision", decision });
    expect(seat.launches).toHaveLength(1);
  });
});

describe.concurrent("a crash loop", () => {
  const limits = { minTrialDelayMs: 50, trialMs: 200 };
  const crashing = { onLaunch: (agent) => agent.end(1) } satisfies Seat["script"];

  test("is tried again under one decision, which is withdrawn once the agent stays up", async () => {
    const seat = await startSeat({ limits }, { ...crashing });
    const [asked] = await seat.emitted("decision:requested");
    await seat.called("launch", seat.countOf("launch") + 3);
    seat.script.onLaunch = undefined;
    expect(await seat.emitted("decision:withdrawn")).toMatchObject([{ decision: asked?.decision }]);
    expect(await seat.settled()).toMatchObject({ state: "running", decision: null });
    expect(seat.eventsOf("decision:requested")).toHaveLength(1);
  });

  test("uses up no queued message in its tries", async () => {
    const seat = await startSeat({ limits: { ...limits, trialMs: HOUR } });
    seat.activities.deliver = async (_, key) => {
      seat.agent.end(1);
      return {
        ...seat.agent.report,
        key,
        state: { is: "exited", code: DELIVERY_EXIT_CODES.unconfirmed, timedOut: false },
      };
    };
    await seat.send(["one", "two"]);
    await seat.emitted("decision:requested");
    // One wait for each attempt: the delays grow with the time that has passed, so they multiply a machine's slowness.
    for (let tries = 1; tries <= MAX_CRASHES + 1; tries++) await seat.called("deliver", MAX_CRASHES + tries);
    expect(seat.eventsOf("message:delivered")).toMatchObject([{ message: "one" }]);
    await seat.down();
  });

  test.for([
    ["stop", "stopped", 0],
    ["fresh", "running", 1],
    ["retry", "running", 0],
  ] as const)("takes the answer %s that comes during a try", async ([choice, state, fresh]) => {
    const seat = await startSeat({ limits: { ...limits, trialMs: HOUR }, hasPrompt: true });
    await seat.emitted("turn:done");
    seat.script.onLaunch = crashing.onLaunch;
    seat.agent.end(1);
    const [asked] = await seat.emitted("decision:requested");
    seat.script.onLaunch = undefined;
    await seat.until({ state: "running", decision: null, lastDecision: asked?.decision });

    await seat.handle.signal("decide", { decision: asked?.decision, choice });
    expect(await seat.settled()).toMatchObject({ state, waits: [] });
    expect(seat.eventsOf("decision:made", "decision:withdrawn")).toMatchObject([{ choice }]);
    expect(seat.eventsOf("session:fresh")).toHaveLength(fresh);
    expect(seat.liveJobs()).toHaveLength(state === "running" ? 1 : 0);
  });
});
