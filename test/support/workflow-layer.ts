// The workflow layer of tests: the built workflows on a real Temporal server, with fake activities and short limits.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setImmediate } from "node:timers/promises";
import { Context } from "@temporalio/activity";
import { Client, Connection } from "@temporalio/client";
import type { google, temporal } from "@temporalio/proto";
import { DefaultLogger, NativeConnection, Runtime, Worker, type WorkerOptions } from "@temporalio/worker";
import { afterAll, beforeAll, expect } from "vitest";
import { requireOpenRun } from "../../activities/fence.ts";
import { ensureProgram, findFreePort, waitUntil } from "../../activities/platform/index.ts";
import type { Host } from "../../activities/store/index.ts";
import { teamActivities } from "../../activities/team.ts";
import { durable } from "../../worker/runtime/durable-activities.ts";
import {
  type Choice,
  type FixActivities,
  type Gate,
  type JobReport,
  type MessageRef,
  type Plan,
  type RepoEnding,
  type RepoWait,
  type RunActivities,
  type RunEnding,
  type RunInput,
  repoWorkflowId,
  runWorkflowId,
  type SandboxRef,
  type ScanActivities,
  type ScanTarget,
  type SeatStart,
  type SessionIdentity,
  type SessionView,
  SIGNALS,
  STATE_FORMAT,
  type StepPlan,
  type StuckReport,
  seatStart,
  seatWorkflowId,
  type UpOrder,
  VIEW_MEMO,
} from "../../workflows/contract/index.ts";
import { initialView, type SeatInput } from "../../workflows/seat/input.ts";
import { type ActivityName, type FakeSession, fakeSession, type Hooks, type Script } from "./fake-host.ts";
import { eventually } from "./fleet.ts";

export const HOUR = 3_600_000;
export const inMs = (ms: number): string => new Date(Date.now() + ms).toISOString();

const TASK_QUEUE = "faked";
/** A timer of at least this length is a long wait: a test checks when it is due, and does not wait for it. */
const LONG_WAIT_MS = 5000;

const SETTINGS = [
  "frontend.enableServerVersionCheck=false",
  "system.enableActivityEagerExecution=true",
  "history.transferProcessorMaxPollRPS=1000",
  // By default a timer fires no sooner than a second after it was set, and a workflow's next history begins no sooner
  // than a second after the last one began.
  "history.timerProcessorMaxPollRPS=1000",
  'history.timerProcessorMaxTimeShift="20ms"',
  'history.workflowIdReuseMinimalInterval="0s"',
];
/**
 * Each new view makes the server write to its list of workflows. These settings throttle those writes, for tests that
 * never read the list.
 */
const WITHOUT_LISTS = ["history.visibilityProcessorMaxPollRPS=1", "history.visibilityTaskBatchSize=1"];

/**
 * The default plan shortens only the limits that cannot expire by accident on a slow machine. A test that needs another
 * short limit sets it itself.
 */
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
  limits: {
    minProviderDelayMs: 200,
    maxProviderDelayMs: 800,
    afterResetMs: 100,
    dialogMs: 300,
    interruptMs: HOUR,
    minTrialDelayMs: HOUR,
  },
};

export const planWith = ({ agent, limits, ...keys }: PlanKeys = {}): Plan => ({
  ...PLAN,
  ...keys,
  agent: { ...PLAN.agent, ...agent },
  limits: { ...PLAN.limits, ...limits },
});

export type PlanKeys = Partial<Omit<Plan, "agent">> & { agent?: Partial<Plan["agent"]> };

export const PLAIN_COMMAND: PlanKeys["agent"] = {
  name: null,
  conversation: "none",
  reportsReady: false,
  reportsConversation: false,
  reportsTurns: false,
};

/** The calendar of a heartbeat. It can be empty, because the fake `nextTime` supplies the times. */
export const CALENDAR = { fields: [], timezone: "UTC" };

export const step = (name: string, keys: Partial<StepPlan> = {}): StepPlan => ({
  name,
  digest: name,
  required: false,
  once: "sandbox",
  retryInterrupted: true,
  timeoutMs: HOUR,
  background: false,
  needs: [],
  isCallback: false,
  ...keys,
});

/** Like `eventually`, but polls often. Use it for a check that asks no server, such as one of a fake host's log. */
export const soon = <T>(check: () => T): Promise<T> => eventually(check, 25);

/**
 * Starts a Temporal server and a worker for the tests of one file. Call it outside any test. Returns a getter for the
 * client.
 */
export function useTemporal(settings: string[], workerOptions: () => Promise<WorkerOptions>): () => Client {
  let client: Client;
  const cleanups: (() => Promise<unknown>)[] = [];

  beforeAll(async () => {
    const port = await findFreePort();
    const address = `127.0.0.1:${port}`;
    const flags = [...SETTINGS, ...settings].flatMap((setting) => ["--dynamic-config-value", setting]);
    const args = ["server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", String(port), ...flags];
    // On one thread, and with fewer garbage collections, the server does the same work in less processor time.
    const env = { ...process.env, GOMAXPROCS: "1", GOGC: "400" };
    const server = spawn(await ensureProgram("temporal"), args, { stdio: "ignore", env });
    const exited = once(server, "exit");
    cleanups.push(async () => server.kill("SIGKILL") && exited);

    Runtime.install({ logger: new DefaultLogger("ERROR") });
    const options = await workerOptions();
    // By default gRPC would wait a second or more after each refused connection while the server starts.
    const channelArgs = { "grpc.initial_reconnect_backoff_ms": 100, "grpc.max_reconnect_backoff_ms": 100 };
    client = new Client({ connection: Connection.lazy({ address, channelArgs }) });
    cleanups.push(() => client.connection.close());
    await waitUntil(() => {
      if (server.exitCode !== null) throw new Error(`The Temporal server exited with code ${server.exitCode}.`);
      return client.workflow.count().catch(() => undefined);
    });

    const connection = await NativeConnection.connect({ address });
    cleanups.push(() => connection.close());
    const worker = await Worker.create({ connection, maxHeartbeatThrottleInterval: "800ms", ...options });
    const running = worker.run();
    cleanups.push(() => {
      worker.shutdown();
      return running;
    });
  });
  afterAll(async () => {
    for (const cleanup of cleanups.reverse()) await cleanup();
  });
  return () => client;
}

/** Returns the timers of this history that have neither fired nor been cancelled. */
function openTimers({ events }: temporal.api.history.v1.IHistory): { startedAt: number; ms: number }[] {
  const timers = new Map<unknown, { startedAt: number; ms: number }>();
  for (const { eventTime, timerStartedEventAttributes: started, ...event } of events ?? []) {
    if (started) timers.set(started.timerId, { startedAt: msOf(eventTime), ms: msOf(started.startToFireTimeout) });
    timers.delete((event.timerFiredEventAttributes ?? event.timerCanceledEventAttributes)?.timerId);
  }
  return [...timers.values()];
}

const msOf = (time?: google.protobuf.ITimestamp | null): number =>
  Number(time?.seconds ?? 0) * 1000 + (time?.nanos ?? 0) / 1e6;

/** The activities that the worker runs for one workflow. A test may replace any of them. */
interface FakeHost {
  activities: object;
  script: { before?: Hooks };
  /** The activity's name for each attempt, in order. */
  calls: ActivityName[];
}

export type Layer = ReturnType<typeof workflowLayer>;
export type Seat = Awaited<ReturnType<Layer["startSeat"]>>;

/** Runs the built workflows against fake hosts, for the tests of one file. Call it outside any test. */
export function workflowLayer(...settings: string[]) {
  const hosts = new Map<string | undefined, FakeHost>();

  /** A check's job succeeds at once. Its own activities, and their hooks, are those of its fix. */
  function addCheckHost(workflowId: string): void {
    const fix = hosts.get(workflowId.replace(/\/[^/]+$/, "")) ?? expect.unreachable("The check has no fix.");
    const session = fakeSession("check", { onLaunch: (job) => job.end(0) }, () => {});
    const { checkOutForCheck, judgeCheck } = fix.script.before ?? {};
    const activities = { ...fix.activities, ...session.activities };
    hosts.set(workflowId, { activities, script: { before: { checkOutForCheck, judgeCheck } }, calls: [] });
  }

  const dispatch =
    (name: ActivityName) =>
    (...args: unknown[]) => {
      const { info, cancelled } = Context.current();
      const workflowId = info.workflowExecution?.workflowId ?? "";
      if (info.workflowType === "check" && !hosts.has(workflowId)) addCheckHost(workflowId);
      const host = hosts.get(workflowId) ?? expect.unreachable("The workflow has no host.");
      host.calls.push(name);
      const attempt = async () => {
        const hook = host.script.before?.[name];
        await hook?.();
        // Like the real activities, one that carries a seat's record does not act for a workflow that has ended.
        if (hook && (args[0] as SandboxRef | undefined)?.record) await requireOpenRun();
        return Reflect.get(host.activities, name)(...args);
      };
      // Race against cancellation, so that an activity that a test still blocks cannot keep the worker from stopping.
      return Promise.race([attempt(), cancelled]);
    };
  const client = useTemporal([...WITHOUT_LISTS, ...settings], async () => ({
    taskQueue: TASK_QUEUE,
    workflowBundle: { codePath: "dist/workflows.js" },
    activities: durable(
      Object.fromEntries(
        Object.values(ACTIVITIES)
          .flat()
          .map((name) => [name, dispatch(name)]),
      ),
    ),
  }));

  /** Creates a fake session, with methods to observe and signal its workflow. */
  function createSession(workflowId: string, sessionId: string, name: string, script: Script) {
    const handle = client().workflow.getHandle(workflowId);
    const unsentReports = new Map<string, JobReport>();
    let sending: Promise<void> | undefined;
    let reports = 0;

    // Like the real watcher, this signals only a job's newest state, and may do so after the workflow has ended.
    async function sendReports(): Promise<void> {
      await setImmediate();
      for (const [key, report] of unsentReports) {
        unsentReports.delete(key);
        await handle.signal(SIGNALS.job, { sessionId, report }).catch(() => {});
      }
      sending = undefined;
    }
    const session = fakeSession(name, script, (report) => {
      reports++;
      unsentReports.set(report.key, report);
      sending ??= sendReports();
    });
    const calls: ActivityName[] = [];
    hosts.set(workflowId, Object.assign(session, { calls }));

    const view = async () => (await handle.describe()).memo?.[VIEW_MEMO] as SessionView;
    const until = (fields: object): Promise<SessionView> =>
      eventually(async () => {
        const seen = await view();
        expect(seen).toMatchObject(fields);
        return seen;
      });
    const eventsOf = (...types: string[]) => session.events.filter(({ type }) => types.includes(type));
    const countOf = (activity: ActivityName) => calls.filter((each) => each === activity).length;

    return Object.assign(session, {
      handle,
      sessionId,
      calls,
      countOf,
      view,
      until,
      eventsOf,
      /** Waits until the activity has been called at least this often. */
      called: (activity: ActivityName, count = 1) =>
        soon(() => expect(countOf(activity), activity).toBeGreaterThanOrEqual(count)),
      /** Waits until there are this many events of the type, and returns them. */
      emitted: (type: string, count = 1) =>
        soon(() => {
          expect(eventsOf(type)).toHaveLength(count);
          return eventsOf(type);
        }),
      /**
       * Waits until the workflow is idle, apart from long waits, so that a test can show that something does not
       * happen. Returns the view, and the time at which each long wait ends.
       */
      settled: () =>
        eventually(async () => {
          const reportsBefore = reports;
          await sending;
          const { raw, historyLength, memo } = await handle.describe();
          if (raw.pendingWorkflowTask || raw.pendingActivities?.length) throw new Error(`${name} has work in hand.`);
          const history = await handle.fetchHistory();
          if (reports > reportsBefore || history.events?.length !== historyLength) throw new Error(`${name} has news.`);
          const timers = openTimers(history);
          if (timers.some(({ ms }) => ms < LONG_WAIT_MS)) throw new Error(`${name} is in a short wait.`);
          return { ...(memo?.[VIEW_MEMO] as SessionView), waits: timers.map(({ startedAt, ms }) => startedAt + ms) };
        }),
      /**
       * Returns the length of the shortest open timer. A wait that was carried into a new history has a timer for only
       * the time that was left.
       */
      shortestTimerMs: async () => Math.min(...openTimers(await handle.fetchHistory()).map(({ ms }) => ms)),
      /** Waits for a decision with this reason, and answers it. */
      async decide(reason: string, choice: Choice) {
        const { decision } = await until({ decision: { reason } });
        await handle.signal(SIGNALS.decide, { decision: decision?.id, choice });
        await eventually(async () => {
          const { status, memo } = await handle.describe();
          if (status.name === "RUNNING") expect(memo?.[VIEW_MEMO]).not.toHaveProperty("decision.id", decision?.id);
        });
        return decision;
      },
    });
  }

  /** Starts a seat, without waiting for it to run. `inputOf` may replace the input that a first `up` would pass. */
  async function startSeat(
    keys: PlanKeys = {},
    script: Script = {},
    inputOf: (start: SeatStart, host: FakeSession) => SeatInput = (start) => start,
    names: Partial<SessionIdentity> = {},
  ) {
    const identity = { sessionId: randomUUID(), fleet: randomUUID(), name: "a", hostQueue: TASK_QUEUE, ...names };
    const workflowId = seatWorkflowId(identity.fleet, identity.name);
    const seat = createSession(workflowId, identity.sessionId, identity.name, script);
    const plan = planWith(keys);
    const input = inputOf(seatStart({ id: "first", identity, plan }), seat);
    const memo = { [VIEW_MEMO]: initialView(input) };
    await client().workflow.start("seat", { workflowId, taskQueue: TASK_QUEUE, args: [input], memo });

    async function order(fields: object): Promise<SessionView> {
      const id = randomUUID();
      await seat.handle.signal(SIGNALS.order, { id, ...fields });
      return seat.until({ obeyed: expect.arrayContaining([id]) });
    }
    const upOrder = { do: "up", identity, plan, restart: false, rerunSetup: false };
    return Object.assign(seat, {
      upOrder,
      /** Sends messages. Each message's text is also its id. */
      async send(texts: string | string[], options: Partial<MessageRef> = {}) {
        for (const id of [texts].flat()) {
          const message = { id, label: id, command: id.startsWith("/"), sessionId: identity.sessionId, ...options };
          seat.waiting.push(message);
          await seat.handle.signal(SIGNALS.message, message);
        }
      },
      up: (options: Partial<UpOrder> = {}) => order({ ...upOrder, ...options }),
      down: () => order({ do: "down" }),
      async rm() {
        await seat.handle.signal(SIGNALS.order, { id: randomUUID(), do: "rm" });
        await seat.handle.result();
      },
      /** Starts a new workflow from the seat's record, as a command does when the seat's workflow is gone. */
      async recover(fields: object = upOrder) {
        const id = randomUUID();
        const input = { format: STATE_FORMAT, recover: { fleet: identity.fleet, name: identity.name } };
        const start = { workflowId, taskQueue: TASK_QUEUE, args: [input], memo };
        await client().workflow.signalWithStart("seat", {
          ...start,
          signal: SIGNALS.order,
          signalArgs: [{ id, ...fields }],
        });
        return seat.until({ obeyed: expect.arrayContaining([id]) });
      },
      /** Asks for a new history, and waits until it has begun. */
      async rollOver() {
        const { runId } = await seat.handle.describe();
        await seat.handle.signal(SIGNALS.rollOver, { sessionId: identity.sessionId });
        await eventually(async () => expect((await seat.handle.describe()).runId).not.toBe(runId));
      },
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
    { window = 1, gate, attempts, progress, before, ...keys }: PlanKeys & RunKeys = {},
  ) {
    const [fleet, runId, names] = [randomUUID(), "run", Object.keys(scripts)];
    const results: Results = {};
    const fix = attempts === undefined ? undefined : {};
    const checker = planWith({ ...keys, agent: PLAIN_COMMAND });
    const plan =
      attempts === undefined
        ? planWith(keys)
        : { ...checker, fix: { fixer: planWith(keys), verifier: checker, attempts, afterScan: false } };
    const repos = Object.fromEntries(
      names.map((name, index) => {
        const workflowId = repoWorkflowId(fleet, "audit", { key: name, runId, gate, fix });
        const repo = createSession(workflowId, `${runId}-${index}`, name, {
          onLaunch: (agent) => agent.end(0),
          ...scripts[name],
        });
        Object.assign(repo.activities, scanActivities(results), fixActivities(results), repo.script.activities);
        return [name, repo];
      }),
    );

    async function start(runId: string, { progress, before = {} }: Pick<RunKeys, "progress" | "before">) {
      const workflowId = runWorkflowId(fleet, "audit", runId);
      /** The endings that the run has passed to `closeRun`. */
      const endings: RunEnding[] = [];
      const activities = runActivities(names, window, results, endings, (name) => repos[name]?.handle.describe());
      const stuck: StuckReport[] = [];
      Object.assign(activities, { announceStuck: async (report: StuckReport) => void stuck.push(report) });
      hosts.set(workflowId, { activities, script: { before }, calls: [] });
      const input: RunInput = { fleet, scan: "audit", runId, gate, fix, progress, plan };
      const handle = await client().workflow.start("run", { workflowId, taskQueue: TASK_QUEUE, args: [input] });
      return { handle, endings, stuck, before };
    }
    return {
      ...(await start(runId, { progress, before })),
      /** Starts a second run over the same repositories. Only the first run's sessions get reports from their jobs. */
      again: (options: Pick<RunKeys, "progress" | "before">) => start("again", options),
      repo: (name: string) => repos[name] ?? expect.unreachable(`There is no repository ${name}.`),
      results,
      outcomes: () => names.map((name) => results[name]?.outcome ?? "pending"),
    };
  }

  return { startSeat, startRun };
}

interface RunKeys extends Pick<RunInput, "progress"> {
  window?: number;
  gate?: Gate;
  /** Makes it a fix run. The plan's keys are then the fixer's. */
  attempts?: number;
  /** Hooks for the run's own activities. */
  before?: Hooks;
}

/** The results by repository name. `reportOf` is the job whose findings were kept. */
type Results = Record<string, RepoEnding & RepoWait & { reportOf?: string }>;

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
    keepFindings: async ({ repo, exitCode, job }) =>
      record(repo.name, { outcome: exitCode === 0 ? "scanned" : "failed", error: null, reportOf: job }),
    recordUsage: async () => {},
    recordOutcome: async ({ repo, outcome, error, waiting, pausesRun }) =>
      void record(repo.name, { outcome, error, waiting, pausesRun }),
  };
}

/** By default every patch is verified, and is published unasked. */
function fixActivities(results: Results): FixActivities {
  const { checkOut, recordOutcome } = scanActivities(results);
  const end = (target: ScanTarget & RepoEnding) =>
    recordOutcome(target).then(() => ({ outcome: target.outcome, error: target.error }));
  const pass = async () => ({ outcome: "verified", error: null }) as const;
  return {
    openFix: checkOut,
    briefFixer: async () => null,
    takePatch: pass,
    checkOutForCheck: async () => ({ commit: "commit", env: {} }),
    judgeCheck: pass,
    recordRefusal: end,
    planPublishing: async () => ({ do: "publish" }),
    recordApproval: async () => {},
    publishFix: (target) => end({ ...target, outcome: "published", error: null }),
  };
}

function runActivities(
  names: string[],
  window: number,
  results: Results = {},
  endings: RunEnding[] = [],
  describe?: (name: string) => Promise<{ status: { name: string } }> | undefined,
): RunActivities {
  return {
    openRun: async () => ({ total: names.length, window }),
    skipUnchanged: async ({ runId, indexes, gate, fix }) =>
      indexes
        .map((index) => ({ runId, index, name: names[index] ?? "", key: names[index] ?? "", gate, fix }))
        .filter(({ name }) => !name.startsWith("unchanged")),
    noteIfParked: async ({ repo }) => results[repo.name]?.outcome === "awaiting-decision",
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
      }),
    closeRun: async ({ state, error }) => void endings.push({ state, error }),
    applyRetention: async () => {},
  };
}

const namesOf = (activities: object) => Object.keys(activities) as ActivityName[];

/** The names of all activities. The lists are complete, because the fakes implement the real interfaces. */
export const ACTIVITIES = {
  session: namesOf(fakeSession("", {}, () => {}).activities),
  scan: namesOf(scanActivities({})),
  fix: namesOf(fixActivities({})),
  run: namesOf(runActivities([], 0)),
  team: namesOf(teamActivities({} as Host)),
};
