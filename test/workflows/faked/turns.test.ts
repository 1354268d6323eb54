import { setTimeout as delay } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { SIGNALS } from "../../../workflows/contract/index.ts";
import { createLatch, type FakeJob, type Script } from "../../support/fake-host.ts";
import { HOUR, inMs, planWith, type Seat, soon, workflowLayer } from "../../support/workflow-layer.ts";

const { startSeat } = workflowLayer();

const USAGE = { event: "usage", inputTokens: 100, outputTokens: 10, costUsd: 0.5 };
/** Only for an agent that ignores its interrupt key: one that reacts may take any time on a loaded machine. */
const IMPATIENT = { interruptMs: 100 };
const works: Script = { onTurn: () => {} };

/** The agent's first turns end as given, and the later ones are completed. */
function atFirst(...turns: ((agent: FakeJob) => void)[]): Script {
  return { onTurn: (agent) => (turns.shift() ?? (() => agent.say("turn-end")))(agent) };
}

const completed = (seat: Seat) =>
  seat
    .eventsOf("turn:done")
    .filter(({ outcome }) => outcome === "completed")
    .flatMap(({ messages }) => messages);
const answers = (seat: Seat, ids: string[]) => soon(() => expect(completed(seat)).toEqual(ids));

test.concurrent("an agent with the hooks of 0.1.0 ends its turn with no outcome, and is restarted before its next message", async () => {
  const seat = await startSeat();
  await seat.send("one");
  await answers(seat, ["one"]);
  seat.agent.say("turn-start");
  const { sessionId, sandbox } = await seat.until({ activity: "working" });
  await seat.handle.signal(SIGNALS.rollOver, { sessionId, bootWithOldHooks: sandbox.boot });
  await seat.send(["two", "three"]);
  seat.agent.say("turn-end");
  await answers(seat, ["one", "two", "three"]);
  expect(seat.eventsOf("turn:done")).toHaveLength(3);
  expect(seat.launches).toMatchObject([{ resume: false }, { resume: true }]);
  expect(seat.texts()).toEqual(["one", "two", "three"]);
});

describe.concurrent("a limit", () => {
  test("holds the queue until its reset, and the turn is then continued once", async () => {
    let until = "";
    const seat = await startSeat(
      {},
      atFirst((agent) => {
        until = inMs(1500);
        agent.say(USAGE);
        agent.fail("limit", { until });
      }),
    );
    await seat.send(["one", "two", "three"]);
    await answers(seat, ["one", "two", "three"]);
    expect(seat.texts()).toEqual(["one", "continue", "two", "three"]);
    expect(seat.typed[1]?.at).toBeGreaterThanOrEqual(Date.parse(until));
    expect(seat.eventsOf("turn:failed")).toMatchObject([
      { kind: "limit", until, messages: ["one"], usage: { costUsd: 0.5 } },
    ]);
    expect(await seat.until({ activity: "idle" })).toMatchObject({ usage: { costUsd: 0.5 }, note: null });
    expect(seat.eventsOf("decision:requested")).toEqual([]);
  });

  test("shows as `limited` through a crash and a roll-over, and `down` ends the wait", async () => {
    const until = inMs(HOUR);
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("limit", { until })),
    );
    await seat.send(["one", "two"]);
    await seat.until({ state: "running", activity: "limited", until, note: expect.stringContaining("says limit") });
    await seat.send("urgent", { now: true });
    seat.loseBoot();
    await seat.until({ state: "running", lastLaunch: "resumed" });
    await seat.rollOver();
    const { waits, ...view } = await seat.settled();
    expect(view).toMatchObject({ state: "running", activity: "limited", until, queued: 2 });
    expect(waits).toEqual([expect.closeTo(Date.parse(until), -5)]);

    expect(await seat.down()).toMatchObject({ state: "stopped", activity: "unknown" });
    expect(seat.texts()).toHaveLength(1);
    await seat.up();
    await soon(() => expect(completed(seat).sort()).toEqual(["one", "two", "urgent"]));
    expect(seat.texts()).toHaveLength(4);
    expect(seat.texts()[1]).toBe("continue");
  });

  test("lets its seat be suspended, which no message ends, and wakes it at the reset", async () => {
    // The wait ends only once the launch gap is known, so it lasts for as long as this test needs.
    const reserveLaunch = createLatch();
    const seat = await startSeat(
      { suspendAfterMs: 100 },
      { ...atFirst((agent) => agent.fail("limit", { until: inMs(500) })), before: { reserveLaunch } },
    );
    await seat.send("one");
    await seat.until({ state: "suspended", activity: "limited" });
    await seat.send("two");
    await seat.until({ state: "suspended", queued: 1 });
    reserveLaunch.open();
    await answers(seat, ["one", "two"]);
    expect(seat.texts()).toEqual(["one", "continue", "two"]);
    const types = seat
      .eventsOf("turn:failed", "session:suspend", "session:resume", "turn:done")
      .map(({ type }) => type);
    expect(types.slice(types.indexOf("turn:failed")).slice(0, 4)).toEqual([
      "turn:failed",
      "session:suspend",
      "session:resume",
      "turn:done",
    ]);
  });

  test("with no reset is tried again after pauses that grow, until it has lasted too long", async () => {
    const seat = await startSeat(
      { limits: { maxProviderWaitMs: 1500 } },
      { onTurn: (agent) => agent.fail("unavailable") },
    );
    await seat.send(["one", "two"]);
    const { decision } = await seat.until({ state: "awaiting-decision", queued: 1 });
    expect(decision).toMatchObject({
      reason: "turn-failed",
      failure: "unavailable",
      choices: ["retry", "skip", "stop"],
    });
    expect(new Set(seat.texts())).toEqual(new Set(["one", "continue"]));
  });

  test("whose reset is over a day away is a decision at once", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("limit", { until: inMs(25 * HOUR) })),
    );
    await seat.send("one");
    await seat.until({ decision: { reason: "turn-failed", message: expect.stringContaining("too long to wait") } });
  });

  test("after which the app goes on by itself is not continued a second time", async () => {
    const seat = await startSeat(
      { limits: { afterResetMs: HOUR } },
      atFirst((agent) => agent.fail("limit", { until: inMs(0) })),
    );
    await seat.send(["one", "two"]);
    await seat.until({ activity: "limited" });
    seat.agent.say("turn-start", "turn-end");
    await answers(seat, ["one", "two"]);
    expect(seat.texts()).toEqual(["one", "two"]);
  });

  test.for([{ until: inMs(HOUR) }, {}])(
    "with %j is over when a person's own turn is completed, which answers no message",
    async (reset) => {
      const seat = await startSeat(
        { limits: { minProviderDelayMs: HOUR, maxProviderDelayMs: HOUR } },
        atFirst((agent) => agent.fail("limit", reset)),
      );
      await seat.send("one");
      await seat.until({ activity: "limited" });
      seat.agent.say("turn-start", "turn-end");
      await answers(seat, ["one"]);
      expect(seat.texts()).toEqual(["one", "continue"]);
      expect(seat.eventsOf("turn:done")).toMatchObject([{ messages: [] }, { messages: ["one"] }]);
    },
  );

  test("wakes its seat only when the fleet's launch gap allows", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("limit")),
    );
    let freeAt = 0;
    seat.activities.reserveLaunch = async () => {
      freeAt = Date.now() + 1000;
      return 1000;
    };
    await seat.send("one");
    await answers(seat, ["one"]);
    expect(freeAt).toBeGreaterThan(0);
    expect(seat.typed[1]?.at).toBeGreaterThanOrEqual(freeAt);
  });

  test("that the agent dies of before its turn's end is waited out too", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => {
        agent.say({ event: "error", kind: "limit", until: inMs(HOUR) });
        agent.end(1);
      }),
    );
    await seat.send(["one", "two"]);
    await seat.until({ state: "running", lastLaunch: "resumed", activity: "limited", queued: 1 });
    expect(seat.texts()).toEqual(["one"]);
  });

  test("that took the message out of the conversation has it typed again, in a new one where none is left", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("limit", { until: inMs(HOUR), promptDropped: true })),
    );
    await seat.send(["one", "two"]);
    await seat.until({ activity: "limited" });
    seat.hasConversation = false;
    await seat.up({ restart: true });
    await answers(seat, ["one", "two"]);
    expect(seat.texts()).toEqual(["one", "again", "two"]);
    expect(seat.eventsOf("decision:requested")).toEqual([]);
  });

  test("does not lose its message to `when_unresumable: fresh`", async () => {
    const seat = await startSeat(
      { whenUnresumable: "fresh" },
      atFirst((agent) => agent.fail("limit", { until: inMs(HOUR) })),
    );
    await seat.send("one");
    await seat.until({ activity: "limited" });
    seat.hasConversation = false;
    seat.loseBoot();
    await seat.until({ state: "running", lastLaunch: "fresh", activity: "limited" });
    await seat.up({ restart: true });
    await answers(seat, ["one"]);
    expect(seat.texts()).toEqual(["one", "again"]);
  });
});

describe.concurrent("a turn that fails for another cause", () => {
  test.for(["auth", "billing", "context", "other"])(
    "%s asks once, and `retry` continues it in a new process",
    async (kind) => {
      const seat = await startSeat(
        { whenUnresumable: "stop" },
        atFirst((agent) => agent.fail(kind)),
      );
      await seat.send(["one", "two"]);
      await seat.until({ state: "awaiting-decision", queued: 1, decision: { failure: kind } });
      await seat.decide("turn-failed", "retry");
      await answers(seat, ["one", "two"]);
      expect(seat.texts()).toEqual(["one", "continue", "two"]);
      expect(seat.launches).toMatchObject([{ resume: false }, { resume: true }]);
      expect(seat.eventsOf("decision:requested", "session:stop")).toHaveLength(1);
    },
  );

  test("is never continued after `skip`, not even by a later crash", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("context")),
    );
    await seat.send(["one", "two"]);
    await seat.decide("turn-failed", "skip");
    await answers(seat, ["two"]);
    seat.loseBoot();
    await seat.send("three");
    await answers(seat, ["two", "three"]);
    expect(seat.texts()).toEqual(["one", "two", "three"]);
    expect(seat.eventsOf("turn:skipped")).toMatchObject([{ messages: ["one"] }]);
  });

  test("is continued by the `up` after `stop`", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("billing")),
    );
    await seat.send("one");
    await seat.decide("turn-failed", "stop");
    await seat.until({ state: "stopped", decision: null });
    await seat.up();
    await answers(seat, ["one"]);
  });

  test("keeps its one decision through `up`, a person's own turn and the agent's death", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("auth")),
    );
    await seat.send("one");
    const { decision } = await seat.until({ state: "awaiting-decision" });
    await seat.up({ plan: planWith({ definition: "mended" }) });
    seat.agent.say("turn-start", "turn-end", "turn-start");
    seat.agent.fail("auth");
    await seat.emitted("turn:failed", 2);
    seat.loseBoot();
    await seat.emitted("agent:exit");
    expect(await seat.settled()).toMatchObject({ decision, definition: "mended" });
    expect(seat.launches).toHaveLength(1);
    expect(completed(seat)).toEqual([]);
    await seat.decide("turn-failed", "retry");
    await answers(seat, ["one"]);
    expect(seat.eventsOf("decision:requested")).toHaveLength(1);
  });

  test("lets only an urgent command of the app's through", async () => {
    const seat = await startSeat(
      {},
      atFirst((agent) => agent.fail("context")),
    );
    await seat.send(["one", "/later"]);
    await seat.until({ state: "awaiting-decision" });
    await seat.send("/compact", { now: true });
    await seat.emitted("message:delivered", 2);
    expect(seat.texts()).toEqual(["one", "/compact"]);
  });

  test("is stopped by a `decision_timeout` that the file gives", async () => {
    const seat = await startSeat(
      { decisionTimeoutMs: 200 },
      atFirst((agent) => agent.fail("auth")),
    );
    await seat.send("one");
    await seat.until({ state: "stopped" });
    expect(seat.eventsOf("decision:made")).toMatchObject([{ choice: "stop", by: "decision_timeout" }]);
  });
});

describe.concurrent("a running turn", () => {
  test("that is cut off is answered by the turn that continues it, with the usage of both", async () => {
    const seat = await startSeat(
      {},
      atFirst(
        (agent) => agent.say(USAGE),
        (agent) => agent.say(USAGE, "turn-end"),
      ),
    );
    await seat.send("one");
    await seat.until({ activity: "working", since: expect.any(String), usage: { costUsd: 0.5 }, queued: 0 });
    seat.loseBoot();
    expect(await seat.emitted("turn:done")).toMatchObject([{ messages: ["one"], usage: { costUsd: 1 } }]);
    await seat.until({ activity: "idle", usage: { costUsd: 1 } });
  });

  test("answers the message that steered it too", async () => {
    const seat = await startSeat({}, works);
    await seat.send("one");
    await seat.until({ activity: "working", queued: 0 });
    await seat.send("steer", { now: true });
    await seat.emitted("message:delivered", 2);
    seat.agent.say("turn-end");
    await answers(seat, ["one", "steer"]);
  });

  test.for<[string, Script["onKeys"], number]>([
    ["at its key", undefined, 1],
    ["though it then reports a limit", (agent) => agent.fail("limit"), 1],
    ["by a restart, where it ignores its key", () => {}, 2],
  ])("is interrupted %s, and never continued", async ([, onKeys, launches]) => {
    const seat = await startSeat({ limits: launches > 1 ? IMPATIENT : {} }, { ...atFirst(() => {}), onKeys });
    await seat.send(["one", "two"]);
    await seat.until({ activity: "working", queued: 1 });
    expect(await seat.interrupt()).toBe("interrupted");
    await answers(seat, ["two"]);
    expect(seat.eventsOf("turn:done")[0]).toMatchObject({ outcome: "interrupted", messages: ["one"] });
    expect(seat.texts()).toEqual(["one", "two"]);
    expect(seat.launches).toHaveLength(launches);
    expect(await seat.interrupt()).toBe("no-turn");
  });

  test("leaves a message that came too late to steer it to the turn that the app makes of it", async () => {
    const seat = await startSeat({}, works);
    await seat.send("one");
    await seat.emitted("message:delivered");
    await seat.send("late", { now: true });
    await seat.emitted("message:delivered", 2);
    seat.agent.say("turn-end", "turn-start");
    expect(await seat.emitted("turn:done")).toMatchObject([{ messages: ["one"] }]);
    seat.agent.say("turn-end");
    await answers(seat, ["one", "late"]);
  });

  test("whose prompt the app takes back at its `turn_timeout` is typed again by `retry`", async () => {
    const onKeys = (agent: FakeJob) => agent.say({ event: "turn-end", interrupted: true, promptDropped: true });
    const seat = await startSeat({ turnTimeoutMs: 1000 }, { ...atFirst(() => {}), onKeys });
    await seat.send("one");
    await seat.decide("turn-failed", "retry");
    await answers(seat, ["one"]);
    expect(seat.texts()).toEqual(["one", "again"]);
  });

  test("of an agent that cannot resume is not ended by force", async () => {
    const seat = await startSeat(
      { agent: { conversation: "launch-only" }, limits: IMPATIENT },
      { ...works, onKeys: () => {} },
    );
    await seat.send("one");
    await seat.until({ activity: "working" });
    expect(await seat.interrupt()).toBe("ignored");
    seat.agent.say("turn-end");
    await answers(seat, ["one"]);
  });

  test("that waits for a limit, or for the next `up`, is interrupted too", async () => {
    const seat = await startSeat(
      {},
      atFirst(
        (agent) => agent.fail("limit", { until: inMs(HOUR) }),
        () => {},
      ),
    );
    await seat.send(["one", "two", "three"]);
    await seat.until({ activity: "limited" });
    expect(await seat.interrupt()).toBe("interrupted");
    await seat.until({ activity: "working", queued: 1 });
    await seat.down();
    expect(await seat.interrupt()).toBe("interrupted");
    await seat.up();
    await answers(seat, ["three"]);
    expect(seat.texts()).toEqual(["one", "two", "three"]);
  });

  test.for<[string, Script["onKeys"], "resumable" | "launch-only"]>([
    ["obeys", undefined, "resumable"],
    ["is deaf", () => {}, "resumable"],
    ["is deaf and cannot resume", () => {}, "launch-only"],
  ])("past its `turn_timeout` is a decision, where the agent %s", async ([, onKeys, conversation]) => {
    const pressKeys = createLatch();
    const seat = await startSeat(
      { turnTimeoutMs: 200, agent: { conversation }, limits: onKeys ? IMPATIENT : {} },
      { ...works, onKeys, before: { pressKeys } },
    );
    await seat.send(["one", "two"]);
    await seat.emitted("message:delivered");
    pressKeys.open();
    await seat.until({
      decision: { reason: "turn-failed", message: expect.stringContaining("turn_timeout") },
      queued: 1,
    });
    expect(seat.eventsOf("turn:failed")[0]).toMatchObject({ kind: "other", messages: ["one"] });
    expect(seat.texts()).toEqual(["one"]);
  });

  test("that ends in a restart shows its decision only once a slow journal has the cause", async () => {
    const seat = await startSeat(
      { turnTimeoutMs: 200, limits: IMPATIENT },
      { ...works, onKeys: () => {}, before: { record: () => delay(500) } },
    );
    await seat.send("one");
    await seat.until({ decision: { reason: "turn-failed" } });
    expect(seat.eventsOf("turn:failed", "decision:requested")).toHaveLength(2);
  });

  test("is not timed while a dialog waits for a person", async () => {
    const seat = await startSeat({ turnTimeoutMs: 100 }, { onTurn: (agent) => agent.say("needs-input") });
    await seat.send("one");
    expect(await seat.settled()).toMatchObject({ decision: { reason: "needs-input" }, waits: [] });
    seat.agent.say("turn-start", "turn-end");
    await answers(seat, ["one"]);
  });
});

describe.concurrent("a message that the app first answers with a dialog", () => {
  const flashes: Script = { confirmsWith: "needs-input", onTurn: (agent) => agent.say("ready") };

  test("is answered by its turn, however late that begins, and the next waits", async () => {
    const seat = await startSeat({}, { ...flashes });
    await seat.send(["one", "two"]);
    await seat.emitted("message:delivered");
    await seat.until({ activity: "idle", queued: 1 });
    seat.agent.say("turn-start", "turn-end");
    await answers(seat, ["one"]);
  });

  test.for(["asks", "dies"])("and with no turn is typed again once the seat %s", async (how) => {
    const seat = await startSeat({ limits: { turnStartMs: how === "asks" ? 100 : HOUR } }, { ...flashes });
    await seat.send("one");
    await seat.emitted("message:delivered");
    Object.assign(seat.script, { confirmsWith: undefined, onTurn: undefined });
    if (how === "asks") await seat.decide("turn-failed", "retry");
    else seat.loseBoot();
    await answers(seat, ["one"]);
    expect(seat.texts()).toEqual(["one", "again"]);
  });
});

describe.concurrent("a queued message", () => {
  test("can be withdrawn, and one that was delivered cannot", async () => {
    const seat = await startSeat(
      {},
      atFirst(() => {}),
    );
    await seat.send(["one", "two", "three"]);
    await seat.until({ activity: "working", queued: 2 });
    for (const id of ["one", "two"]) await seat.handle.signal(SIGNALS.withdraw, { id });
    seat.agent.say("turn-end");
    await answers(seat, ["one", "three"]);
    expect(seat.eventsOf("message:withdrawn")).toMatchObject([{ message: "two" }]);
  });

  test.for([
    { codes: [1, 1, 0], results: ["retrying", "retrying", "passed"] },
    { codes: [1, 1, 1], results: ["retrying", "retrying", "failed"] },
  ])("with a check that exits $codes has three turns ahead of the queue", async ({ codes, results }) => {
    const seat = await startSeat({}, { onCheck: (job) => job.end(codes.shift() ?? 0) });
    await seat.send("fix", { maxTurns: 3 });
    await seat.send("next");
    await seat.emitted("turn:done", 4);
    expect(seat.texts()).toEqual(["fix", "check-failure", "check-failure", "next"]);
    expect(seat.eventsOf("check:done")).toMatchObject(
      results.map((result, index) => ({ message: "fix", result, turns: index + 1 })),
    );
  });

  test("fails a check that takes its whole boot down every time", async () => {
    const seat = await startSeat({}, { onCheck: (job) => job.end({ is: "lost" }) });
    await seat.send("fix", { maxTurns: 3 });
    expect(await seat.emitted("check:done")).toMatchObject([
      { result: "failed", output: "It was cut off again and again." },
    ]);
    expect(seat.countOf("runCheck")).toBe(10);
  });

  test("has its check run again after a lost boot, and called off by an interrupt", async () => {
    const checks: FakeJob[] = [];
    const seat = await startSeat({}, { onCheck: (job) => void checks.push(job) });
    await seat.send("fix", { maxTurns: 3 });
    await seat.send("next");
    await seat.until({ note: expect.stringContaining("--until") });
    await soon(() => expect(checks).toHaveLength(1));
    seat.loseBoot();
    await soon(() => expect(checks).toHaveLength(2));
    expect(await seat.interrupt()).toBe("interrupted");
    await answers(seat, ["fix", "next"]);
    expect(seat.eventsOf("check:done")).toMatchObject([{ result: "cancelled" }]);
    expect(checks[1]?.state).toMatchObject({ code: 137 });
  });
});
