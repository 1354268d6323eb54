// The workflow layer of tests: the built workflows on a real Temporal server, with fake activities and short limits.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { activityInfo } from "@temporalio/activity";
import { Client, Connection } from "@temporalio/client";
import { DefaultLogger, NativeConnection, Runtime, Worker } from "@temporalio/worker";
import { afterAll, beforeAll, expect } from "vitest";
import { ensureProgram } from "../../activities/host/programs/ensure-program.ts";
import { waitUntil } from "../../activities/host/wait-until.ts";
import { durable } from "../../worker/durable-activities.ts";
import { freePort } from "../../worker/supervise/free-port.ts";
import type { Choice } from "../../workflows/contract/decisions.ts";
import { seatWorkflowId } from "../../workflows/contract/names.ts";
import type { Plan } from "../../workflows/contract/plan.ts";
import { type RunActivities, type RunInput, repoWorkflowId, runWorkflowId } from "../../workflows/contract/runs.ts";
import type { Gate, RepoEnding, RepoWait, ScanActivities } from "../../workflows/contract/scans.ts";
import { type MessageRef, type SessionView, SIGNALS, VIEW_MEMO } from "../../workflows/contract/session.ts";
import { firstView, seatStart } from "../../workflows/seat/input.ts";
import { fakeSession, type Script } from "./fake-host.ts";
import { eventually } from "./fleet.ts";

const TASK_QUEUE = "faked";
const SETTINGS = ["history.transferProcessorMaxPollRPS=1000", "frontend.enableServerVersionCheck=false"];

const PLAN: Plan = {
  config: "config",
  definition: "definition",
  agent: {
    name: "fake",
    conversation: "resumable",
    lists: false,
    reportsReady: true,
    reportsConversation: true,
    reportsTurns: true,
    reportsCost: false,
  },
  steps: [],
  hasPrompt: false,
  restart: "on-failure",
  emitConfig: false,
  whenUnresumable: "ask",
  limits: { firstPauseMs: 200, longestPauseMs: 800, afterResetMs: 100, dialogMs: 300, interruptMs: 500 },
};

export const planWith = ({ agent, limits, ...keys }: PlanKeys = {}): Plan => ({
  ...PLAN,
  ...keys,
  agent: { ...PLAN.agent, ...agent },
  limits: { ...PLAN.limits, ...limits },
});

type PlanKeys = Partial<Omit<Plan, "agent">> & { agent?: Partial<Plan["agent"]> };

/** A server and a worker for the tests of one file: call it outside any test. `settings` are the server's. */
export function workflowLayer(...settings: string[]) {
  /** The activities of each workflow, by its id. A test may replace any of them. */
  const hosts = new Map<string, object>();
  let client: Client;
  let stop: () => Promise<void>;

  beforeAll(async () => {
    const port = await freePort();
    const address = `127.0.0.1:${port}`;
    const flags = [...SETTINGS, ...settings].flatMap((setting) => ["--dynamic-config-value", setting]);
    const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", String(port), ...flags];
    const server = spawn(await ensureProgram("temporal"), args, { stdio: "ignore" });
    client = new Client({ connection: Connection.lazy({ address }) });
    await waitUntil(() => client.workflow.count().catch(() => undefined));

    const names = Object.keys({
      ...fakeSession("", {}, () => {}).activities,
      ...scanActivities({}),
      ...runActivities([], 0),
    });
    const call =
      (name: string) =>
      async (...args: unknown[]) =>
        Reflect.get(hosts.get(activityInfo().workflowExecution?.workflowId ?? "") ?? {}, name)(...args);
    Runtime.install({ logger: new DefaultLogger("ERROR") });
    const connection = await NativeConnection.connect({ address });
    const worker = await Worker.create({
      connection,
      taskQueue: TASK_QUEUE,
      workflowBundle: { codePath: "dist/workflows.js" },
      activities: durable(Object.fromEntries(names.map((name) => [name, call(name)]))),
      shutdownForceTime: 1000,
    });
    const running = worker.run();
    stop = async () => {
      worker.shutdown();
      await running.catch(() => {});
      await Promise.all([connection.close(), client.connection.close()]);
      server.kill("SIGKILL");
      await once(server, "exit");
    };
  });
  afterAll(() => stop());

  /** A fake session, and the means to watch and steer its workflow. */
  function sessionAt(workflowId: string, sessionId: string, name: string, script: Script) {
    const handle = client.workflow.getHandle(workflowId);
    // As the watcher's, a signal may come too late for its workflow.
    const session = fakeSession(
      name,
      script,
      (report) => void handle.signal(SIGNALS.job, { sessionId, report }).catch(() => {}),
    );
    hosts.set(workflowId, session.activities);
    const view = async () => (await handle.describe()).memo?.[VIEW_MEMO] as SessionView;
    const until = (fields: object): Promise<SessionView> =>
      eventually(async () => {
        const seen = await view();
        expect(seen).toMatchObject(fields);
        return seen;
      });
    const eventsOf = (...types: string[]) => session.events.filter(({ type }) => types.includes(type));

    return Object.assign(session, {
      handle,
      sessionId,
      view,
      until,
      eventsOf,
      /** Waits until there are this many events of the type, and gives them. */
      emitted: (type: string, count = 1) =>
        eventually(() => {
          expect(eventsOf(type)).toHaveLength(count);
          return eventsOf(type);
        }),
      /** Waits for a decision with this reason, and answers it. */
      async decide(reason: string, choice: Choice) {
        const { decision } = await until({ decision: { reason } });
        await handle.signal(SIGNALS.decide, { decision: decision?.id, choice });
        await eventually(async () => expect((await view()).decision?.id).not.toBe(decision?.id)).catch(
          async (error) => {
            if ((await handle.describe()).status.name === "RUNNING") throw error;
          },
        );
        return decision;
      },
    });
  }

  /** Starts a seat. It is not waited for. */
  async function startSeat(keys: PlanKeys = {}, script: Script = {}) {
    const identity = { sessionId: randomUUID(), fleet: randomUUID(), name: "a", hostQueue: TASK_QUEUE };
    const workflowId = seatWorkflowId(identity.fleet, identity.name);
    const seat = sessionAt(workflowId, identity.sessionId, identity.name, script);
    const input = seatStart({ id: "first", identity, plan: planWith(keys) });
    const memo = { [VIEW_MEMO]: firstView(input) };
    await client.workflow.start("seat", { workflowId, taskQueue: TASK_QUEUE, args: [input], memo });

    async function order(fields: object): Promise<SessionView> {
      const id = randomUUID();
      await seat.handle.signal(SIGNALS.order, { id, ...fields });
      return seat.until({ obeyed: expect.arrayContaining([id]) });
    }
    return Object.assign(seat, {
      /** Each message's id is its text too. */
      async send(texts: string | string[], how: Partial<MessageRef> = {}) {
        for (const id of [texts].flat()) {
          await seat.handle.signal(SIGNALS.message, { id, label: id, command: id.startsWith("/"), ...how });
        }
      },
      up: (how: { restart?: boolean; rerunSetup?: boolean; plan?: Plan } = {}) =>
        order({ do: "up", identity, plan: input.plan, restart: false, rerunSetup: false, ...how }),
      down: () => order({ do: "down" }),
      async interrupt() {
        const id = randomUUID();
        await seat.handle.signal(SIGNALS.interrupt, { id, sessionId: identity.sessionId });
        const { interrupts } = await seat.until({
          interrupts: expect.arrayContaining([expect.objectContaining({ id })]),
        });
        return interrupts?.find((each) => each.id === id)?.result;
      },
    });
  }

  /** Starts a run over one repository for each script. An agent that has no `onLaunch` succeeds at once. */
  async function startRun(
    scripts: Record<string, Script>,
    { window = 1, gate, ...keys }: PlanKeys & { window?: number; gate?: Gate } = {},
  ) {
    const [fleet, runId, names] = [randomUUID(), "run", Object.keys(scripts)];
    const results: Results = {};
    const repos = Object.fromEntries(
      names.map((name, index) => {
        const workflowId = repoWorkflowId(fleet, "audit", { key: name, runId, gate });
        const repo = sessionAt(workflowId, `${runId}-${index}`, name, {
          onLaunch: (agent) => agent.end(0),
          ...scripts[name],
        });
        Object.assign(repo.activities, scanActivities(results));
        return [name, repo];
      }),
    );
    const workflowId = runWorkflowId(fleet, "audit", runId);
    hosts.set(
      workflowId,
      runActivities(names, window, results, (name) => repos[name]?.handle.describe()),
    );
    const input: RunInput = { fleet, scan: "audit", runId, gate, plan: planWith(keys) };
    return {
      handle: await client.workflow.start("run", { workflowId, taskQueue: TASK_QUEUE, args: [input] }),
      repo: (name: string) => repos[name] ?? expect.unreachable(`There is no repository ${name}.`),
      results,
      outcomes: () => names.map((name) => results[name]?.outcome ?? "pending"),
    };
  }

  return { startSeat, startRun };
}

type Results = Record<string, RepoEnding & RepoWait>;

function scanActivities(results: Results): ScanActivities {
  function record(name: string, result: Results[string]): RepoEnding {
    if (["running", "awaiting-decision"].includes(results[name]?.outcome ?? "running")) results[name] = result;
    return result;
  }
  return {
    async checkOut({ repo }) {
      record(repo.name, { outcome: "running", error: null });
      return { commit: "commit", env: {} };
    },
    keepFindings: async ({ repo, exitCode }) =>
      record(repo.name, { outcome: exitCode === 0 ? "scanned" : "failed", error: null }),
    recordUsage: async () => {},
    recordOutcome: async ({ repo, outcome, error, waiting, pausesRun }) =>
      void record(repo.name, { outcome, error, waiting, pausesRun }),
  };
}

function runActivities(
  names: string[],
  window: number,
  results: Results = {},
  describe?: (name: string) => Promise<{ status: { name: string } }> | undefined,
): RunActivities {
  return {
    openRun: async () => ({ total: names.length, window }),
    skipUnchanged: async ({ runId, indexes, gate }) =>
      indexes.map((index) => ({ runId, index, name: names[index] ?? "", key: names[index] ?? "", gate })),
    noteIfParked: async () => false,
    noteIfOverBudget: async () => false,
    async recordBreak({ repo, ...ending }) {
      if (results[repo.name]?.outcome === "running") results[repo.name] = ending;
    },
    awaitFreeSlot: (sessions) =>
      eventually(async () => {
        for (const { repo } of sessions) {
          if ((await describe?.(repo.name))?.status.name !== "RUNNING") return { repo, parked: false };
          const { outcome, pausesRun } = results[repo.name] ?? {};
          if (outcome === "awaiting-decision" && !pausesRun) return { repo, parked: true };
        }
        throw new Error("No slot is free.");
      }, 100),
    closeRun: async () => {},
    applyRetention: async () => {},
  };
}
