import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { killEngine } from "../../support/engine-home.ts";
import { agentPids, type TestFleet, testHome } from "../../support/fleet.ts";
import { agentSeat } from "../../support/presets.ts";
import { sessionProcesses, signal } from "../../support/processes.ts";

const { home, fleet: newFleet } = testHome();

async function seatThatKnowsANonce(backend = "bubblewrap") {
  const setup = ["echo ran >> setup.log"];
  const fleet = await newFleet({ seats: { a: agentSeat("assigned", { setup, sandbox: { backend } }) } });
  await fleet.holdfast.up();
  await fleet.holdfast.send("a", "nonce", { wait: true });
  const { sessionId, pid } = await fleet.status("a");
  return { fleet, sessionId, sandboxPid: pid, agent: agentPids(sessionId) };
}

async function expectSameConversation(fleet: TestFleet, sessionId: string, resumes: number) {
  await fleet.holdfast.send("a", "still there?", { wait: true });
  expect(fleet.messages("a").map(({ text, history }) => [text, history])).toEqual([
    ["nonce", []],
    ["still there?", ["nonce"]],
  ]);
  expect(fleet.launches("a")).toHaveLength(1 + resumes);
  expect(agentPids(sessionId)).toHaveLength(1);
  expect(fleet.lines("setup.log")).toEqual(["ran"]);
  expect(await fleet.status("a")).toMatchObject({ sessionId, state: "running", restarts: resumes });
  expect(await fleet.events("a", "session:start")).toHaveLength(1);
  expect(await fleet.events("a", "session:resume")).toHaveLength(resumes);
  const numbers = (await fleet.events("a")).map(({ seq }) => seq);
  expect(numbers).toEqual(numbers.map((_, index) => index + 1));
}

test.each([
  ["agent", "bubblewrap"],
  ["sandbox", "bubblewrap"],
  ["agent", "unsandboxed"],
  ["sandbox", "unsandboxed"],
])("the conversation goes on after kill -9 of the %s (%s)", async (victim, backend) => {
  const { fleet, sessionId, sandboxPid, agent } = await seatThatKnowsANonce(backend);
  signal(victim === "agent" ? agent : [sandboxPid]);
  await fleet.until("a", { state: "running", lastLaunch: "resumed" });
  await expectSameConversation(fleet, sessionId, 1);
});

test.each(["worker", "server", "supervisor"] as const)(
  "kill -9 of the %s does not disturb a live agent",
  async (role) => {
    const { fleet, sessionId, agent } = await seatThatKnowsANonce();
    await killEngine(home, role);
    await expectSameConversation(fleet, sessionId, 0);
    expect(agentPids(sessionId)).toEqual(agent);
    await fleet.holdfast.engine.start();
  },
);

test("the conversation goes on after kill -9 of everything and `engine start`", async () => {
  const { fleet, sessionId } = await seatThatKnowsANonce();
  await killEngine(home, "supervisor", "worker", "server");
  signal(sessionProcesses(sessionId).map(({ pid }) => pid));
  expect((await fleet.cli(["engine", "start"])).exitCode).toBe(0);
  await fleet.until("a", { state: "running", lastLaunch: "resumed" });
  await expectSameConversation(fleet, sessionId, 1);
});

test("a dead agent is not shown as running while the worker is down", async () => {
  const { fleet, sessionId, agent } = await seatThatKnowsANonce();
  const { workerPid } = await fleet.holdfast.engine.status();
  signal([workerPid], "SIGSTOP");
  try {
    expect(await fleet.status("a")).toMatchObject({ state: "running" });
    signal(agent);
    await fleet.until("a", { state: "unknown", activity: "unknown" });
  } finally {
    signal([workerPid], "SIGCONT");
  }
  await fleet.until("a", { state: "running", lastLaunch: "resumed" });
  await expectSameConversation(fleet, sessionId, 1);
});

test("with the conversation deleted nothing runs, the decision outlives the engine, and two approvals start one agent", async () => {
  const { fleet, sessionId, agent } = await seatThatKnowsANonce();
  rmSync(join(await fleet.homeOf("a"), "conversations"), { recursive: true });
  signal(agent);
  const { decision } = await fleet.until("a", { state: "awaiting-decision", pid: null });
  expect(decision).toMatchObject({ reason: "conversation-gone", choices: ["fresh", "retry", "stop"] });
  expect(sessionProcesses(sessionId)).toEqual([]);

  await killEngine(home, "supervisor", "worker", "server");
  expect((await fleet.cli(["decisions", "--json"])).json()).toEqual([decision]);
  expect((await fleet.cli(["up"])).exitCode).toBe(3);
  expect(fleet.launches("a")).toHaveLength(1);

  const approvals = await Promise.all([1, 2].map(() => fleet.cli(["approve-fresh", "a", "--json"])));
  expect(approvals.map(({ json }) => json()[0].outcome).sort()).toEqual(["already-decided", "applied"]);
  await fleet.until("a", { sessionId, state: "running", lastLaunch: "fresh", decision: null });
  expect(fleet.launches("a").map(({ verb }) => verb)).toEqual(["start", "start"]);
  expect(agentPids(sessionId)).toHaveLength(1);
  expect(fleet.lines("setup.log")).toEqual(["ran"]);
  expect(await fleet.events("a", "decision:made")).toHaveLength(1);
});
