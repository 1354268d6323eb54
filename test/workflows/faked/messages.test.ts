// When a seat types into its agent, and what it does while there is nothing to type.
import { describe, expect, test } from "vitest";
import { SIGNALS } from "../../../workflows/contract/index.ts";
import { createLatch, type Script } from "../../support/fake-host.ts";
import { CALENDAR, HOUR, soon, workflowLayer } from "../../support/workflow-layer.ts";

const { startSeat } = workflowLayer();

/** The first prompt's turn goes on until the test ends it. */
const worksOnPrompt = (): Script => ({ onTurn: (agent, text) => text === "prompt" || agent.say("turn-end") });

describe.concurrent("a message", () => {
  test("that the agent does not take is said to be held up, and comes again as a repeat after a crash", async () => {
    const seat = await startSeat({ limits: { deliveryOverdueMs: 100 } });
    await seat.until({ state: "running" });
    seat.agent.isFrozen = true;
    await seat.send("unread");
    const heldUp = { queued: 1, note: expect.stringContaining("has not taken its last message") };
    expect(await seat.settled()).toMatchObject(heldUp);

    // The repeat is overdue too, or its end would race with so short a limit.
    const deliver = createLatch();
    seat.script.before = { deliver };
    seat.loseBoot();
    await seat.until({ ...heldUp, restarts: 1 });
    deliver.open();
    await seat.until({ queued: 0, note: null });
    expect(seat.typed).toMatchObject([{ text: "unread", repeat: true }]);
  });

  test("waits for an agent that is not ready, which is said once that is overdue", async () => {
    const seat = await startSeat({ limits: { readyOverdueMs: 100 } }, { onLaunch: () => {} });
    await seat.send("early");
    const note = expect.stringContaining("has not reported that it is ready");
    expect(await seat.settled()).toMatchObject({ state: "running", queued: 1, note });
    seat.agent.say("ready");
    await seat.until({ queued: 0, note: null });
  });

  test("is never typed into a dialog, not even with `now`", async () => {
    const seat = await startSeat(
      {},
      { onTurn: (agent, text) => agent.say(text === "ask" ? "needs-input" : "turn-end") },
    );
    await seat.send("ask");
    await seat.until({ activity: "needs-input", queued: 0 });
    await seat.send("later");
    await seat.send("urgent", { now: true });
    expect(await seat.settled()).toMatchObject({ activity: "needs-input", queued: 2 });
    expect(seat.countOf("deliver")).toBe(1);
    seat.agent.say("turn-end");
    await seat.until({ activity: "idle", queued: 0 });
    expect(seat.texts()).toEqual(["ask", "urgent", "later"]);
  });

  test("arrives once and in order while long histories roll over, in the same process", async () => {
    const seat = await startSeat({ limits: { historyEvents: 80 } });
    const { runId } = await seat.handle.describe();
    const texts = [..."abcdefgh"];
    await seat.send(texts);
    await seat.emitted("turn:done", texts.length);
    expect((await seat.handle.describe()).runId).not.toBe(runId);
    expect(seat.texts()).toEqual(texts);
    expect(seat.launches).toHaveLength(1);
    expect(seat.events.map(({ seq }) => seq)).toEqual(seat.events.map((_, index) => index + 1));
  });
});

describe.concurrent("a seat with `suspend_after`", () => {
  test("is not suspended during a turn or a dialog, and is once it is idle", async () => {
    const seat = await startSeat({ suspendAfterMs: 50, hasPrompt: true }, worksOnPrompt());
    expect(await seat.settled()).toMatchObject({ state: "running", activity: "working" });
    seat.agent.say("needs-input");
    expect(await seat.settled()).toMatchObject({ state: "running", activity: "needs-input" });
    expect(seat.eventsOf("session:suspend")).toEqual([]);
    seat.agent.say("turn-end");
    expect(await seat.settled()).toMatchObject({ state: "suspended", restarts: 0, waits: [] });
    expect(seat.eventsOf("session:suspend")).toHaveLength(1);
    expect(seat.liveJobs()).toEqual([]);
  });

  test("is revived by a visit, and stays up until its visitor has left", async () => {
    const seat = await startSeat({ suspendAfterMs: 50 });
    await seat.until({ state: "suspended" });
    seat.hasVisitors = true;
    await seat.handle.signal(SIGNALS.visit, { sessionId: seat.sessionId });
    await seat.until({ state: "running", lastLaunch: "resumed" });
    await seat.called("hasVisitors", seat.countOf("hasVisitors") + 2);
    expect(await seat.view()).toMatchObject({ state: "running", lastLaunch: "resumed" });
    expect(seat.eventsOf("session:suspend")).toHaveLength(1);
    seat.hasVisitors = false;
    await seat.until({ state: "suspended" });
  });

  test("is revived by its heartbeat", async () => {
    const nextTime = createLatch();
    const times = [0, Date.now() + HOUR];
    const seat = await startSeat(
      { suspendAfterMs: 50, heartbeat: { when: CALENDAR, command: false } },
      { before: { nextTime }, activities: { nextTime: async () => times.shift() ?? Number.NaN } },
    );
    await seat.until({ state: "suspended" });
    nextTime.open();
    await seat.emitted("turn:done");
    expect(seat.texts()).toEqual(["heartbeat"]);
    expect(seat.launches).toMatchObject([{ resume: false }, { resume: true }]);
  });
});

describe.concurrent("a heartbeat", () => {
  test("waits at most once, and a stop withdraws it", async () => {
    const seat = await startSeat(
      { hasPrompt: true, heartbeat: { when: CALENDAR, command: false } },
      { ...worksOnPrompt(), activities: { nextTime: async (_, after) => after + 300 } },
    );
    await seat.until({ activity: "working", queued: 1 });
    await seat.called("nextTime", 2);
    expect(await seat.settled()).toMatchObject({ queued: 1, waits: [] });
    expect(await seat.down()).toMatchObject({ state: "stopped", queued: 0 });
    expect(await seat.settled()).toMatchObject({ state: "stopped", queued: 0, waits: [] });

    await seat.up();
    await soon(() => expect(seat.eventsOf("message:delivered").length).toBeGreaterThan(2));
    await seat.down();
    const kinds = seat.eventsOf("message:delivered").map(({ kind }) => kind);
    expect(kinds.slice(0, 3)).toEqual(["prompt", "continue", "heartbeat"]);
    expect(kinds.filter((kind) => kind === "continue")).toHaveLength(1);
  });

  test("of once a week keeps its time through a roll-over", async () => {
    const everyMs = 7 * 24 * HOUR;
    const seat = await startSeat({ heartbeat: { when: { everyMs }, command: false } });
    const { waits } = await seat.settled();
    expect(waits).toEqual([expect.closeTo(Date.now() + everyMs, -6)]);
    await seat.rollOver();
    expect(await seat.settled()).toMatchObject({ queued: 0, waits: [expect.closeTo(waits[0] ?? 0, -5)] });
    expect(await seat.shortestTimerMs()).toBeLessThan(everyMs);
  });
});
