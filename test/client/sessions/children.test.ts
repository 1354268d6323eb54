// What up, down, rm and fork do with trees of real seats.
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sessionPaths } from "../../../activities/home/index.ts";
import { seatWorkflowId } from "../../../workflows/contract/index.ts";
import { agentPids, eventually, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { commitFiles } from "../../support/repositories.ts";

const { home, scratch, fleet: newFleet, temporal } = testHome();

const member = (keys: Record<string, unknown> = {}) => agentSeat("team", keys);

/** `lead` may spawn workers, and so may they. */
const teamOf = (worker: Record<string, unknown> = {}, lead: object = {}) => ({
  roles: { worker: member({ team: { spawn: "worker" }, suspend_after: "never", ...worker }) },
  seats: { lead: member({ team: { spawn: "worker", max_depth: 2 }, ...lead }) },
});

async function spawn(fleet: TestFleet, parent: string, name: string, prompt = "Hello."): Promise<void> {
  const call = `CALL spawn ${JSON.stringify({ role: "worker", name, prompt })}`;
  expect(await fleet.holdfast.send(parent, call, { wait: true })).toMatchObject({
    reply: expect.stringMatching(/^spawn ok/),
  });
  await eventually(async () => expect(await fleet.events(name, "turn:done")).not.toEqual([]));
}

const statesOf = (seats: readonly { name: string; state: string }[]) =>
  Object.fromEntries(seats.map(({ name, state }) => [name, state]));

async function terminate(fleet: TestFleet, ...names: string[]): Promise<void> {
  for (const name of names) {
    await temporal((client) => client.workflow.getHandle(seatWorkflowId(fleet.name, name)).terminate());
    await fleet.until(name, { state: "lost" });
  }
}

describe.concurrent("a tree of seats", () => {
  test("stops and starts as one, except for a child that was stopped on purpose", async () => {
    const secrets = { secrets: { KEY: { env: "KEY" } } };
    const fleet = await newFleet({ ...secrets, ...teamOf({ secrets: ["KEY"] }) });
    const { holdfast } = fleet;
    await expect(holdfast.up()).rejects.toThrow("The secret KEY cannot be read");
    await expect(holdfast.up({ seats: ["worker"] })).rejects.toThrow(/worker is a role.*holdfast up lead/s);
    expect(await fleet.cli(["up"], { env: { KEY: "only-for-workers" } })).toMatchObject({ exitCode: 0 });
    await spawn(fleet, "lead", "a");
    await spawn(fleet, "a", "a1");
    expect(await holdfast.up({ prune: true })).toMatchObject(Array(3).fill({ state: "running", changed: false }));

    expect(statesOf(await holdfast.down())).toEqual({ lead: "stopped", a: "stopped", a1: "stopped" });
    await expect(holdfast.up({ seats: ["a1"] })).rejects.toThrow(/a, which is stopped.*holdfast up lead a a1$/s);
    expect(statesOf(await holdfast.up())).toEqual({ lead: "running", a: "running", a1: "running" });

    expect(statesOf(await holdfast.down(["a"]))).toEqual({ a: "stopped", a1: "stopped" });
    expect(statesOf(await holdfast.up())).toEqual({ lead: "running" });
    expect(statesOf(await holdfast.ps())).toEqual({ lead: "running", a: "stopped", a1: "stopped" });
    expect(statesOf(await holdfast.up({ seats: ["a"] }))).toEqual({ a: "running", a1: "running" });

    const edited = { ...secrets, ...teamOf({ secrets: ["KEY"], env: { EDIT: "1" } }) };
    fleet.write({ ...edited, seats: { ...edited.seats, a1: { run: "sleep 600" } } });
    await expect(holdfast.up()).rejects.toThrow("since a has a child of that name");
    fleet.write(edited);
    expect(await holdfast.previewUp({ restart: true })).toMatchObject(Array(3).fill({ action: "restart" }));
    expect(await holdfast.up()).toMatchObject(Array(3).fill({ changed: true }));
    expect(await holdfast.up({ restart: true })).toMatchObject(Array(3).fill({ state: "running", changed: false }));
    expect(fleet.launches("a1")).toHaveLength(4);

    expect(await holdfast.fork("a", "copy")).toMatchObject({ state: "running", role: null });
    await holdfast.up({ prune: true });
    expect((await holdfast.rm(["lead"])).map(({ name }) => name)).toEqual(["lead", "a", "a1"]);
    expect(statesOf(await holdfast.ps())).toEqual({ copy: "running" });
    expect(await holdfast.up({ seats: ["copy"] })).toMatchObject([{ changed: false }]);
  });

  test("is told that a seat which it waits for is stopped, once up has started only a part of the fleet", async () => {
    const fleet = await newFleet({ seats: { lead: member({ team: { message: "reviewer" } }), reviewer: member() } });
    await fleet.holdfast.up();
    const message = { seat: "reviewer", key: "k", text: "Look.\nWAIT" };
    await fleet.holdfast.send("lead", `CALL send ${JSON.stringify(message)}`, { wait: true });
    await fleet.holdfast.down();
    await fleet.holdfast.up({ seats: ["lead"] });
    await eventually(() => expect(fleet.texts("lead").at(-1)).toMatch(/the agent reviewer: it has stopped/));
  });

  test("keeps a failed child so, and up says how to start it", async () => {
    const fleet = await newFleet(teamOf({ setup: [{ name: "broken", run: "exit 1", required: true }] }));
    await fleet.holdfast.up();
    await fleet.holdfast.send("lead", 'CALL spawn {"role":"worker","name":"a","prompt":"Hello."}', { wait: true });
    await fleet.until("a", { state: "failed" });
    expect(await fleet.cli(["up"])).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("holdfast up a") });
    expect(await fleet.status("a")).toMatchObject({ state: "failed" });
    await fleet.holdfast.rm(["lead"]);
  });

  test("is recovered by up, and removed only once no descendant has unsaved work", async () => {
    const repo = join(scratch, "repo");
    commitFiles(repo, { "a.txt": "", ".gitignore": "*.jsonl\n" });
    const fleet = await newFleet(teamOf({}, { repo }));
    const { holdfast } = fleet;
    await holdfast.up();
    await spawn(fleet, "lead", "a");
    await spawn(fleet, "a", "a1");
    const before = await holdfast.ps();
    const { sessionId } = await fleet.status("a1");

    await terminate(fleet, "lead", "a", "a1");
    expect(await holdfast.up()).toMatchObject(Array(3).fill({ state: "running", changed: false }));
    await terminate(fleet, "a1");
    rmSync(join(home.store, "seats", fleet.name, "a1"), { recursive: true });
    expect(statesOf(await holdfast.up())).toEqual({ lead: "running", a: "running", a1: "running" });
    expect(await fleet.status("a1")).toMatchObject({ sessionId, parent: "a", depth: 2 });

    writeFileSync(join(sessionPaths(home, sessionId).workspace, "a.txt"), "unsaved");
    await terminate(fleet, "a1");
    await expect(holdfast.rm(["lead"])).rejects.toThrow(/^a1 has 1 uncommitted change.*rm --force lead$/s);
    let asked: readonly string[] = [];
    const confirm = async (names: readonly string[]): Promise<boolean> => {
      asked = names;
      return true;
    };
    await holdfast.rm(["a", "lead"], { force: true, confirm });
    expect(asked).toEqual(["lead", "a", "a1"]);
    expect(await holdfast.ps()).toEqual([]);
    expect(before.flatMap((seat) => agentPids(seat.sessionId))).toEqual([]);
    await holdfast.gc();
    const left = before.flatMap((seat) => [
      sessionPaths(home, seat.sessionId).root,
      join(home.store, "spending", seat.sessionId),
    ]);
    expect(left.filter(existsSync)).toEqual([]);
  });
});
