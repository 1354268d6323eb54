import { describe, expect, test } from "vitest";
import { HoldfastError, Unreachable, type Verdict } from "../../../workflows/contract/index.ts";
import { createLatch, type Script } from "../../support/fake-host.ts";
import { eventually } from "../../support/fleet.ts";
import { ACTIVITIES, soon, workflowLayer } from "../../support/workflow-layer.ts";

const { startRun } = workflowLayer();

const PASSED: Verdict = { outcome: "verified", error: null };
const ASKS: Script["activities"] = { planPublishing: async () => ({ do: "ask", question: "Publish it?" }) };

describe.concurrent("a fix", () => {
  test("checks the base, and gives each rejection back to the same conversation until its attempts are used", async () => {
    const [checks, briefs]: [string[], unknown[]] = [[], []];
    const activities: Script["activities"] = {
      briefFixer: async ({ attempt, rejection }) => void briefs.push([attempt, rejection]) ?? null,
      takePatch: async ({ attempt }) => (attempt === 1 ? { outcome: "rejected", error: "A comment." } : PASSED),
      async judgeCheck({ check }) {
        checks.push(`${check?.by} ${check?.of}`);
        return check?.by === "verifier" && check.of === "patch" ? { outcome: "rejected", error: "A test." } : PASSED;
      },
    };
    const run = await startRun({ a: { activities } }, { attempts: 3 });
    await run.handle.result();
    expect(run.results.a).toMatchObject({ outcome: "rejected", error: "A test." });
    expect(briefs).toEqual([
      [1, undefined],
      [2, "A comment."],
      [3, "A test."],
    ]);
    const ofPatch = ["scanner patch", "verifier patch"];
    expect(checks).toEqual(["scanner base", "verifier base", ...ofPatch, ...ofPatch]);
    const [first, ...later] = run.repo("a").launches;
    expect(later).toMatchObject(Array(2).fill({ resume: true, token: first?.token }));
  });

  test("fails, with no further attempt, if a check cannot judge its patch", async () => {
    const activities: Script["activities"] = {
      async judgeCheck({ check }) {
        if (check?.of === "patch") throw new HoldfastError("damaged-record", "A record is lost.");
        return PASSED;
      },
    };
    const run = await startRun({ a: { activities } }, { attempts: 3 });
    await run.handle.result();
    expect(run.results.a).toMatchObject({ outcome: "failed", error: "A record is lost." });
    expect(run.repo("a").launches).toHaveLength(1);
  });

  test("is not changed by a plain error in any of its activities", async () => {
    const failed = new Set<string>();
    const failOnce = (name: string) => () => {
      if (!failed.has(name) && failed.add(name)) throw new Error("The disk is full.");
    };
    const before = Object.fromEntries(ACTIVITIES.fix.map((name) => [name, failOnce(name)]));
    const run = await startRun({ a: { before, activities: ASKS }, b: { before, activities: ASKS } }, { attempts: 1 });
    await run.repo("a").decide("publish", "publish");
    await run.repo("b").decide("publish", "discard");
    await soon(() => expect(run.outcomes()).toEqual(["published", "discarded"]));
    expect([...failed].sort()).toEqual(ACTIVITIES.fix.toSorted());
  });

  test("waits for a person with no timer, no sandbox and no slot, and outlives its run", async () => {
    const run = await startRun({ a: { activities: ASKS }, b: {} }, { attempts: 1, decisionTimeoutMs: 1 });
    await run.handle.result();
    expect(run.outcomes()).toEqual(["awaiting-decision", "published"]);
    const decision = { message: "audit/a@fix: Publish it?", choices: ["publish", "discard"] };
    expect(await run.repo("a").settled()).toMatchObject({ state: "awaiting-decision", decision, waits: [] });
    expect(run.repo("a").calls).toContain("destroySandbox");
    expect(run.repo("a").calls).not.toContain("publishFix");
  });

  test("publishes one patch of a scan at a time", async () => {
    const [first, second] = [createLatch(), createLatch()];
    const run = await startRun(
      { a: { before: { publishFix: first } }, b: { before: { planPublishing: second } } },
      { attempts: 1, window: 2 },
    );
    await run.repo("a").called("publishFix");
    second.open();
    await run.repo("b").until({ note: expect.stringContaining("one at a time") });
    await eventually(async () => {
      const { events } = await run.repo("b").handle.fetchHistory();
      expect(events?.some((event) => event.startChildWorkflowExecutionFailedEventAttributes)).toBe(true);
    });
    expect(run.repo("b").calls).not.toContain("publishFix");
    first.open();
    await run.handle.result();
    expect(run.outcomes()).toEqual(["published", "published"]);
  });

  test("whose forge keeps failing shows that as a wait, and holds up no other repository", async () => {
    let isDown = true;
    const publishFix = () => {
      if (isDown) throw new Unreachable("forge", "The forge is down.");
    };
    const other = createLatch();
    const scripts = { a: { before: { publishFix } }, b: { before: { planPublishing: other } } };
    const run = await startRun(scripts, { attempts: 1, window: 2, limits: { stuckMs: 1 } });
    await run.repo("a").until({ wait: { cause: "The forge is down. Holdfast keeps trying." } });
    other.open();
    await soon(() => expect([run.outcomes(), run.repo("a").stuck.length]).toEqual([["running", "published"], 1]));
    isDown = false;
    await run.handle.result();
    expect(run.outcomes()).toEqual(["published", "published"]);
  });

  test("gives up on its forge at the timeout, unless a person has approved the patch", async () => {
    const before = { publishFix: () => Promise.reject(new Unreachable("forge", "The forge is down.")) };
    const run = await startRun({ a: { before }, b: { before, activities: ASKS } }, { attempts: 1, timeoutMs: 1 });
    await run.repo("b").decide("publish", "publish");
    await run.repo("b").called("publishFix", 3);
    expect(run.results).toMatchObject({
      a: { outcome: "failed", error: expect.stringContaining("patch is kept") },
      b: { outcome: "running" },
    });
    await run.repo("b").handle.terminate();
  });

  test("that is terminated while it publishes lets the next one publish", async () => {
    const run = await startRun({ a: { before: { publishFix: createLatch() } }, b: {} }, { attempts: 1 });
    await run.repo("a").called("publishFix");
    await run.repo("a").handle.terminate();
    await run.handle.result();
    expect(run.outcomes()).toEqual(["failed", "published"]);
  });

  test.each(["checkOutForCheck", "publishFix"] as const)("ends when it is cancelled during %s", async (name) => {
    let calls = 0;
    const stall = () => {
      calls++;
      throw new Unreachable("forge", "The forge is down.");
    };
    const run = await startRun(
      { a: { before: { [name]: stall } } },
      { attempts: 1, limits: { finalCallTimeoutMs: 100 } },
    );
    await soon(() => expect(calls).toBeGreaterThan(1));
    await run.handle.cancel();
    await eventually(() => expect(run.endings).toMatchObject([{ state: "cancelled" }]));
    expect(run.outcomes()).toEqual(["cancelled"]);
  });
});
