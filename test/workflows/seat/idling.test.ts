import { describe, expect, test } from "vitest";
import { inTerminal } from "../../client/cli/drive.ts";
import { eventually, sharedHome, type TestFleet } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { sessionProcesses } from "../../support/processes.ts";

const { fleet: newFleet } = sharedHome();

/** A seat that shows time passing: it has a heartbeat every second. */
const clock = agentSeat("assigned", { heartbeat: { every: "1s", prompt: "tick" } });

async function twoTicksPass(fleet: TestFleet): Promise<void> {
  const count = fleet.texts("clock").length;
  await eventually(() => expect(fleet.texts("clock").length).toBeGreaterThan(count + 2));
}

describe.concurrent("a seat", () => {
  test("is suspended only when idle, and a message revives it in its conversation", async () => {
    const fleet = await newFleet({ seats: { a: agentSeat("copied", { suspend_after: "1s", prompt: "work" }), clock } });
    await fleet.holdfast.up();
    const { sessionId } = await fleet.until("a", { activity: "working" });
    await twoTicksPass(fleet);
    expect(await fleet.events("a", "session:suspend")).toEqual([]);
    await fleet.holdfast.down(["clock"]);

    fleet.release("a");
    await fleet.until("a", { state: "suspended", pid: null, lastSnapshot: expect.any(String) });
    await eventually(() => expect(sessionProcesses(sessionId)).toEqual([]));
    expect(await fleet.events("a", "session:suspend")).toHaveLength(1);
    expect(await fleet.holdfast.send("a", "hello", { wait: true })).toMatchObject({ status: "answered" });
    expect(fleet.messages("a").at(-1)).toMatchObject({ text: "hello", history: ["work"] });

    await fleet.until("a", { state: "suspended", restarts: 0 });
    await fleet.holdfast.down();
    expect(await fleet.holdfast.send("a", "later", { wait: true })).toMatchObject({
      status: "queued",
      state: "stopped",
    });
  });

  test("is not suspended under a background step, which would have to begin again", async () => {
    const setup = [{ run: "echo begun >> setup.log; until [ -e warm.go ]; do sleep 0.05; done", background: true }];
    const fleet = await newFleet({ seats: { a: agentSeat("copied", { suspend_after: "1s", setup }), clock } });
    await fleet.holdfast.up();
    await twoTicksPass(fleet);
    await fleet.holdfast.down(["clock"]);
    fleet.touch("warm.go");
    await fleet.until("a", { state: "suspended" });
    expect(await fleet.events("a", "setup:done")).toHaveLength(1);
    expect(fleet.lines("setup.log")).toEqual(["begun"]);
  });

  test("has at most one heartbeat waiting, which a stop withdraws", async () => {
    const fleet = await newFleet({ seats: { a: { ...clock, prompt: "work" }, clock } });
    await fleet.holdfast.up();
    await fleet.until("a", { activity: "working", queued: 1 });
    await twoTicksPass(fleet);
    expect(await fleet.status("a")).toMatchObject({ queued: 1 });
    expect(await fleet.holdfast.down(["a"])).toMatchObject([{ state: "stopped", queued: 0 }]);
    await twoTicksPass(fleet);
    expect(await fleet.status("a")).toMatchObject({ state: "stopped", queued: 0 });

    await fleet.holdfast.up();
    await eventually(() => expect(fleet.texts("a")).toContain("tick"));
    await fleet.holdfast.down();
    const kinds = (await fleet.events("a", "message:delivered")).map(({ kind }) => kind);
    expect(kinds.slice(0, 3)).toEqual(["prompt", "continue", "heartbeat"]);
    expect(kinds.filter((kind) => kind === "continue")).toHaveLength(1);
  });
});

test("attach revives a suspended seat, which stays up until the person has left", async () => {
  const fleet = await newFleet({ seats: { a: agentSeat("copied", { suspend_after: "1s" }), clock } });
  await fleet.holdfast.up();
  await fleet.until("a", { state: "suspended" });
  const terminal = await inTerminal(fleet, ["attach", "a"]);
  await terminal.shows("agent: ready in");
  await twoTicksPass(fleet);
  expect(await fleet.events("a", "session:suspend")).toHaveLength(1);
  await terminal.press("C-b", "d");
  await terminal.shows("exit 0");
  await fleet.until("a", { state: "suspended" });
});
