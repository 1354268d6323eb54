// A lasting error in each activity: it is shown, notified, retried or timed out, and never ends a seat's workflow.
import { describe, expect, test } from "vitest";
import {
  HoldfastError,
  type RunProgress,
  retryDelayMs,
  SIGNALS,
  Unreachable,
  WAIT_MEMO,
} from "../../../workflows/contract/index.ts";
import { type ActivityName, createLatch, type Hooks, type Script } from "../../support/fake-host.ts";
import { eventually } from "../../support/fleet.ts";
import { CALENDAR, HOUR, type PlanKeys, type Seat, soon, step, workflowLayer } from "../../support/workflow-layer.ts";

const { startSeat, startRun } = workflowLayer();

const CAUSE = "The disk is on fire.";
const SHOWN = `${CAUSE} Holdfast keeps trying.`;
const QUICK = { stuckMs: 200, finalCallTimeoutMs: 100 };

const failing =
  (error: Error = new Error(`${CAUSE}\nand more`)) =>
  () => {
    throw error;
  };
const locked = failing(new HoldfastError("missing-secret", CAUSE));

test("the pauses between tries grow from a moment to a minute", () => {
  expect([1, 2, 6, 9].map((attempt) => retryDelayMs(attempt, 0))).toEqual([100, 200, 3000, 3000]);
  expect([60_000, 300_000, HOUR].map((waitedMs) => retryDelayMs(99, waitedMs))).toEqual([6000, 30_000, 60_000]);
});

interface Way {
  keys?: PlanKeys;
  script?: Script;
  /** Makes the running seat call the activity, if its launch does not. */
  act?(seat: Seat): Promise<unknown>;
}

const order = (what: string) => (seat: Seat) => seat.handle.signal(SIGNALS.order, { id: what, do: what });
const sends = (seat: Seat) => seat.send("one");
const checks = (seat: Seat) => seat.send("one", { maxTurns: 2 });
const crashes = async (seat: Seat) => seat.loseBoot();
const interrupts = (seat: Seat) => seat.handle.signal(SIGNALS.interrupt, { id: "x", sessionId: seat.sessionId });

const WAYS: Partial<Record<ActivityName, Way>> = {
  openSandbox: {},
  runStep: { keys: { steps: [step("deps")] } },
  launch: {},
  record: {},
  saveRedactedConfig: { keys: { emitConfig: true } },
  nextTime: { keys: { heartbeat: { when: CALENDAR, command: false } } },
  hasVisitors: { keys: { suspendAfterMs: 1 } },
  lastOutput: { keys: { steps: [step("deps")] }, script: { onStep: (job) => job.end(1) } },
  deliver: { act: sends },
  reportJob: { act: sends },
  markDelivered: { act: sends },
  readTurns: { act: sends },
  takeSnapshot: { keys: { agent: { snapshots: true } }, act: sends },
  runCheck: { act: checks },
  saveCheckFailure: { script: { onCheck: (job) => job.end(1) }, act: checks },
  killJob: {
    script: { onCheck: () => {} },
    act: (seat) => checks(seat).then(() => seat.called("runCheck").then(() => interrupts(seat))),
  },
  pressKeys: {
    script: { onTurn: () => {} },
    act: (seat) => sends(seat).then(() => seat.emitted("message:delivered").then(() => interrupts(seat))),
  },
  showScreen: { act: async (seat) => seat.agent.say("needs-input") },
  answerPermission: {
    keys: { limits: { dialogMs: HOUR } },
    script: { onTurn: (agent) => agent.say({ event: "permission", id: "x", tool: "Bash" }) },
    act: (seat) => sends(seat).then(() => seat.decide("permission", "allow")),
  },
  probe: { act: crashes },
  reserveLaunch: { act: crashes },
  restoreSnapshot: {
    keys: { agent: { snapshots: true } },
    async act(seat) {
      await sends(seat);
      await seat.until({ lastSnapshot: expect.any(String) });
      seat.hasConversation = false;
      seat.loseBoot();
      await seat.decide("conversation-gone", "restore");
    },
  },
  endBoot: { act: order("down") },
  watchJob: { act: (seat) => seat.handle.terminate().then(() => seat.recover()) },
};

async function heldSeat(activity: ActivityName, hook: Hooks[ActivityName], { keys, script, act }: Way) {
  const limits = { ...QUICK, ...keys?.limits };
  const seat = await startSeat({ ...keys, limits }, { ...script, before: { [activity]: hook } });
  if (act) {
    await seat.until({ state: "running" });
    await act(seat);
  }
  return seat;
}

describe.concurrent("a seat", () => {
  test.for(Object.entries(WAYS) as [ActivityName, Way][])(
    "shows why %s keeps failing, tells of it once, and goes on when it is mended",
    async ([activity, way]) => {
      const seat = await heldSeat(activity, failing(), way);
      await seat.until({ note: SHOWN, wait: { cause: SHOWN } });
      await soon(() => expect(seat.stuck).toMatchObject([{ name: "a", sessionId: seat.sessionId, cause: SHOWN }]));
      seat.script.before = {};
      await eventually(async () => expect(await seat.view()).not.toHaveProperty("wait"));
      expect(await seat.emitted("session:stuck")).toMatchObject([{ cause: SHOWN }]);
      expect(seat.stuck).toHaveLength(1);
      expect(seat.eventsOf("session:failed")).toEqual([]);
    },
  );

  test.for<ActivityName>(["endBoot", "reportJob", "markDelivered", "record", "deliver", "watchJob"])(
    "waits out a HoldfastError from %s, for which it has no other way",
    async (activity) => {
      const seat = await heldSeat(activity, failing(new HoldfastError("damaged-record", CAUSE)), WAYS[activity] ?? {});
      await seat.until({ note: SHOWN });
      seat.script.before = {};
      expect(await seat.settled()).toMatchObject({ note: null, queued: 0 });
    },
  );

  test("shows why it cannot be removed, and is removed when that is mended", async () => {
    const seat = await heldSeat("destroySandbox", failing(new HoldfastError("not-found", CAUSE)), { act: order("rm") });
    await seat.until({ note: SHOWN });
    seat.script.before = {};
    await seat.handle.result();
    expect(seat.record?.state).toBeNull();
  });

  test("shows why it cannot be recovered, and obeys when that is mended", async () => {
    const seat = await heldSeat("recoverSeat", failing(), { act: (seat) => seat.handle.terminate() });
    const stopped = seat.recover({ do: "down" });
    await seat.until({ note: SHOWN, wait: { cause: SHOWN } });
    seat.script.before = {};
    expect(await stopped).toMatchObject({ state: "stopped", note: null });
  });

  test("shows an activity that hangs", async () => {
    const hangs = createLatch();
    const seat = await heldSeat("launch", hangs, {});
    await seat.until({ wait: { cause: "Holdfast's own step launch takes long." } });
    hangs.open();
    await seat.until({ state: "running", note: null });
  });

  test("sends a batch of events whose write is held up no longer than it was, after a roll-over", async () => {
    const batches: number[][] = [];
    const seat = await startSeat();
    await seat.emitted("agent:ready");
    const { record } = seat.activities;
    seat.activities.record = async (events) => {
      batches.push(events.map(({ seq }) => seq));
      throw new Error(CAUSE);
    };
    await seat.send(["one", "two"]);
    await seat.until({ note: SHOWN, turnsEnded: 2 });
    await seat.rollOver();
    const before = batches.length;
    await soon(() => expect(batches.length).toBeGreaterThan(before + 1));
    expect(new Set(batches.map(String)).size).toBe(1);
    seat.activities.record = record;
    await seat.emitted("turn:done", 2);
  });

  test("drops the note that it is not ready, also where it gets so after a roll-over", async () => {
    const way = { keys: { limits: { readyOverdueMs: 1500 } }, script: { onLaunch: () => {} } };
    const seat = await heldSeat("killJob", undefined, way);
    await seat.until({ note: expect.stringContaining("not reported") });
    await seat.rollOver();
    seat.agent.say("ready");
    await seat.until({ state: "running", note: null });
  });

  test("says that its heartbeat has no next time, and works on", async () => {
    const seat = await heldSeat("nextTime", failing(new HoldfastError("usage", CAUSE)), WAYS.nextTime ?? {});
    await seat.until({ state: "running", note: `It gets no heartbeat. ${CAUSE}` });
    await seat.send("one");
    await seat.emitted("turn:done");
    expect(seat.countOf("nextTime")).toBe(1);
  });

  test("adds nothing to its history while it waits, not even for its heartbeat", async () => {
    const heartbeat = { when: { everyMs: 20 }, command: false };
    const seat = await heldSeat("launch", locked, { keys: { heartbeat } });
    await seat.emitted("session:stuck");
    // The activities that have told of the wait may still be ending. A history that grew with each retry never passes.
    await eventually(async () => {
      const { historyLength } = await seat.handle.describe();
      await seat.called("launch", seat.countOf("launch") + 2);
      expect(await seat.handle.describe()).toMatchObject({ historyLength });
    });
  });

  test("rolls over in the middle of a delivery that is held up, and delivers each message once", async () => {
    const keys = { limits: { historyEvents: 150 } };
    const seat = await heldSeat("deliver", failing(), { keys, act: sends });
    await seat.until({ note: SHOWN });
    const { runId } = await seat.handle.describe();
    const texts = ["one"];
    while ((await seat.handle.describe()).runId === runId) {
      texts.push(`text-${texts.length}`);
      await seat.send(texts.slice(-1));
    }
    seat.script.before = {};
    await seat.emitted("turn:done", texts.length);
    expect(seat.typed).toMatchObject(texts.map((text) => ({ text, repeat: false })));
    expect(seat.launches).toHaveLength(1);
  });

  test("that is stopped while it waits leaves nothing trying", async () => {
    const seat = await heldSeat("launch", locked, {});
    await seat.until({ note: SHOWN });
    await seat.down();
    expect(await seat.settled()).toMatchObject({ state: "stopped", note: null });
  });

  test("tries again at once on up, and repeats no step", async () => {
    const seat = await heldSeat("launch", locked, { keys: { steps: [step("deps")] } });
    await seat.until({ note: SHOWN });
    await seat.up();
    await seat.called("openSandbox", 1);
    seat.script.before = {};
    await seat.until({ state: "running", note: null });
    const { events } = await seat.handle.fetchHistory();
    expect(events?.filter((event) => event.activityTaskCancelRequestedEventAttributes)).toHaveLength(1);
    expect([seat.stepNames(), seat.launches.length]).toEqual([["deps"], 1]);
  });

  test("tries a delivery again at once on up, and delivers it once", async () => {
    const seat = await heldSeat("deliver", failing(), { act: sends });
    await seat.until({ note: SHOWN });
    await seat.up();
    await seat.called("watchJob");
    seat.script.before = {};
    await seat.emitted("turn:done");
    expect([seat.typed, seat.launches]).toMatchObject([[{ text: "one", repeat: false }], [{ resume: false }]]);
  });

  test("fails a background step whose secret stays locked past the step's time limit", async () => {
    const steps = [step("index", { background: true, timeoutMs: 300 })];
    const seat = await heldSeat("runStep", locked, { keys: { steps } });
    expect(await seat.emitted("setup:failed")).toMatchObject([{ cause: "could not start", output: CAUSE }]);
    expect(await seat.settled()).toMatchObject({ state: "running", note: null, failedSteps: ["index"] });
  });

  test.for<[string, string, Way]>([
    ["never says that it is ready", "not reported that it is ready", { script: { onLaunch: () => {} } }],
    [
      "never takes its message",
      "not taken its last message",
      { act: (seat) => Object.assign(seat.agent, { isFrozen: true }) && sends(seat) },
    ],
    ["loses boot after boot", "sandbox keeps ending", { script: { activities: { openSandbox: async () => null } } }],
  ])("that %s tells of it", async ([, words, way]) => {
    const limits = { readyOverdueMs: way.script?.onLaunch ? 50 : HOUR, deliveryOverdueMs: 50 };
    const seat = await heldSeat("killJob", undefined, { ...way, keys: { limits } });
    await soon(() => expect(seat.stuck).toMatchObject([{ cause: expect.stringContaining(words) }]));
    await seat.down();
  });
});

const USAGE = { event: "usage", inputTokens: 100, outputTokens: 10, costUsd: 0.5 };
const ofScan = (activity: ActivityName, hook: Hooks[ActivityName]): Script => ({
  before: { [activity]: hook },
  onLaunch(job) {
    job.say(USAGE);
    job.end(0);
  },
});

describe.concurrent("a scan", () => {
  const steps = [step("deps")];

  test.for<ActivityName>(["checkOut", "openSandbox", "runStep", "launch", "recordUsage", "keepFindings"])(
    "fails at its timeout where %s keeps failing, with the cause",
    async (activity) => {
      const run = await startRun({ a: ofScan(activity, failing()), b: {} }, { timeoutMs: 1500, steps, limits: QUICK });
      await run.handle.result();
      expect(await run.repo("a").handle.result()).toMatchObject({ outcome: "failed", error: CAUSE });
      expect(run.outcomes()).toEqual(["failed", "scanned"]);
      const { stuck } = run.repo("a");
      expect(stuck[0]).toMatchObject({ runId: "run", name: "audit/a", cause: SHOWN });
      expect(new Set(stuck.map(({ id }) => id)).size).toBe(1);
    },
  );

  test.for<ActivityName>([
    ...["checkOut", "openSandbox", "runStep", "launch", "recordUsage", "keepFindings"],
    ...["destroySandbox", "record"],
  ] as ActivityName[])("is cancelled while %s keeps failing", async (activity) => {
    const run = await startRun({ a: ofScan(activity, failing()) }, { timeoutMs: HOUR, steps, limits: QUICK });
    await soon(() => expect(run.repo("a").stuck).not.toEqual([]));
    await run.handle.cancel();
    await expect(run.handle.result()).rejects.toThrow();
    expect(run.endings).toEqual([{ state: "cancelled", error: null }]);
    const outcome = activity === "destroySandbox" || activity === "record" ? "scanned" : "cancelled";
    expect(await run.repo("a").handle.result()).toMatchObject({ outcome });
  });

  test("is cancelled while nothing at all can be recorded", async () => {
    const before: Hooks = {};
    const run = await startRun({ a: { before, onLaunch: () => {} } }, { before, timeoutMs: HOUR, limits: QUICK });
    await run.repo("a").until({ state: "running" });
    for (const activity of ["recordOutcome", "endBoot", "destroySandbox", "record", "closeRun"] as const) {
      before[activity] = failing();
    }
    await run.handle.cancel();
    await expect(run.handle.result()).rejects.toThrow();
    expect(await run.repo("a").handle.result()).toMatchObject({ outcome: "cancelled" });
  });

  test("goes on when its git server is back", async () => {
    const away = failing(new Unreachable("example.com", CAUSE));
    const run = await startRun({ a: { before: { checkOut: away } } }, { timeoutMs: HOUR });
    await run.repo("a").until({ note: SHOWN });
    run.repo("a").script.before = {};
    await run.handle.result();
    expect(run.outcomes()).toEqual(["scanned"]);
  });

  test("does not wait for a server that an earlier repository has given up, but for any other", async () => {
    const on = (server: string): Script => ({ before: { checkOut: failing(new Unreachable(server, CAUSE)) } });
    const run = await startRun({ a: on("dead"), b: on("dead"), c: on("other") }, { timeoutMs: 1500, limits: QUICK });
    await run.handle.result();
    expect(run.outcomes()).toEqual(["failed", "failed", "failed"]);
    expect(["a", "b", "c"].map((name) => run.repo(name).stuck.length)).toEqual([1, 0, 1]);
  });

  test("waits for a secret that only a background step of an earlier repository has given up", async () => {
    const steps = [step("index", { background: true, timeoutMs: 100 })];
    const a: Script = { before: { runStep: locked }, onLaunch: () => {} };
    const run = await startRun({ a, b: { before: { launch: locked } } }, { timeoutMs: HOUR, steps, limits: QUICK });
    await run.repo("a").until({ failedSteps: ["index"], state: "running" });
    run.repo("a").agent.end(0);
    await soon(() => expect(run.repo("b").stuck).toHaveLength(1));
    run.repo("b").script.before = {};
    await run.handle.result();
    expect(run.outcomes()).toEqual(["scanned", "scanned"]);
  });

  test("gives up its slot for a decision while its journal cannot be written", async () => {
    const onLaunch: Script["onLaunch"] = (_, session) => {
      session.hasConversation = false;
      session.loseBoot();
    };
    const run = await startRun({ a: { before: { record: failing() }, onLaunch }, b: {} }, { timeoutMs: HOUR });
    await run.handle.result();
    expect(run.outcomes()).toEqual(["awaiting-decision", "scanned"]);
  });

  test("fails where its sandbox keeps ending", async () => {
    const script: Script = { onLaunch: (_, session) => session.loseBoot() };
    const run = await startRun({ a: script }, { agent: { conversation: "none" }, limits: { maxLostBoots: 3 } });
    await run.handle.result();
    expect(run.results.a).toMatchObject({ outcome: "failed", error: "Its sandbox kept ending." });
  });
});

describe.concurrent("a run", () => {
  const inheriting: RunProgress = {
    ...{ total: 1, window: 2, next: 0, deferred: [] },
    inherited: [{ repo: { runId: "run", index: 9, name: "old", key: "old" }, workflowId: "old", execution: "" }],
  };
  const start = (activity: ActivityName, timeoutMs: number) =>
    startRun(
      { a: {} },
      {
        before: { [activity]: failing() },
        progress: activity === "openRun" ? undefined : inheriting,
        agent: { reportsCost: true },
        limits: QUICK,
        timeoutMs,
      },
    );
  const OWN: ActivityName[] = ["openRun", "skipUnchanged", "noteIfOverBudget", "awaitFreeSlot", "recordBreak"];

  test.for<ActivityName>([...OWN, "closeRun"])("shows why %s keeps failing, and can be cancelled", async (activity) => {
    const run = await start(activity, HOUR);
    await soon(() => expect(run.stuck).toMatchObject([{ name: "audit", runId: "run", cause: SHOWN }]));
    expect((await run.handle.describe()).memo?.[WAIT_MEMO]).toMatchObject({ cause: SHOWN });
    await run.handle.cancel();
    await expect(run.handle.result()).rejects.toThrow();
    expect(run.endings).toEqual(activity === "closeRun" ? [] : [{ state: "cancelled", error: null }]);
  });

  test("forgets a failure once the next attempt is under way, however long that takes", async () => {
    const run = await start("awaitFreeSlot", HOUR);
    const waitOf = async () => (await run.handle.describe()).memo?.[WAIT_MEMO];
    await eventually(async () => expect(await waitOf()).toMatchObject({ cause: SHOWN }));
    const slot = createLatch();
    run.before.awaitFreeSlot = slot;
    await eventually(async () => expect(await waitOf()).toBeFalsy());
    slot.open();
    await run.handle.result();
  });

  test.for(OWN)("fails at its timeout where %s keeps failing", async (activity) => {
    const run = await start(activity, 300);
    await expect(run.handle.result()).rejects.toThrow();
    expect(run.endings).toEqual([{ state: "failed", error: CAUSE }]);
  });
});
