// A fake host for the workflow tests, with no processes and no files. A test scripts the status lines that each agent
// emits, and the real rules fold those lines into a status.
import { randomUUID } from "node:crypto";
import { foldStatusLine, type StatusLine } from "../../activities/sessions/status-file.ts";
import {
  DELIVERY_EXIT_CODES,
  type Delivery,
  type FixActivities,
  hasEnded,
  type JobReport,
  type JobState,
  type MessageRef,
  NO_STATUS,
  type RunActivities,
  type SandboxRef,
  type ScanActivities,
  type SeatRecord,
  type SessionActivities,
  type SessionEvent,
  type StuckReport,
  type TeamActivities,
  type TurnEnd,
  type WaitActivities,
} from "../../workflows/contract/index.ts";
import { reportedFailureOf } from "../../workflows/session/turns.ts";

const exited = (code: number): JobState => ({ is: "exited", code, timedOut: false });

export class FakeJob {
  state: JobState = { is: "running" };
  lines: StatusLine[] = [];
  /** A frozen job reads no input, so a delivery to it is never confirmed. */
  isFrozen = false;
  readonly key: string;
  private readonly onReport: (report: JobReport) => void;

  constructor(key: string, onReport: (report: JobReport) => void) {
    this.key = key;
    this.onReport = onReport;
  }

  /** The report's offset counts lines, where a real job's counts bytes. */
  get report(): JobReport {
    const status = this.lines.reduce((folded, line) => foldStatusLine(folded, line, ".+"), NO_STATUS);
    return { key: this.key, state: this.state, offset: this.lines.length, status };
  }

  /** Emits status lines. A string stands for a line with only that event. */
  say(...lines: (string | StatusLine)[]): void {
    if (hasEnded(this.state)) return;
    this.lines.push(...lines.map((line) => (typeof line === "string" ? { event: line } : line)));
    this.onReport(this.report);
  }

  /** Ends the agent's turn with an error of this kind. */
  fail(kind: string, fields: object = {}): void {
    this.say({ event: "error", kind, message: `The provider says ${kind}.`, ...fields }, "turn-end");
  }

  end(exit: number | JobState): void {
    if (hasEnded(this.state)) return;
    this.state = typeof exit === "number" ? exited(exit) : exit;
    this.onReport(this.report);
  }
}

export type ActivityName = keyof (SessionActivities &
  ScanActivities &
  FixActivities &
  RunActivities &
  TeamActivities &
  WaitActivities);

/** A hook runs before every attempt of its activity. It may throw to fail the attempt, or wait to delay it. */
export type Hooks = Partial<Record<ActivityName, () => unknown>>;

/** Returns a hook that blocks its activity until `open` is called. */
export function createLatch() {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return Object.assign(() => opened, { open });
}

/** How one fake session behaves. By default each job succeeds at once, and each turn completes. */
export interface Script {
  onLaunch?(agent: FakeJob, session: FakeSession): void;
  /** The event by which the agent confirms a message. The default is `turn-start`. */
  confirmsWith?: string;
  /** Called once the turn has started. Without this callback the turn ends at once. */
  onTurn?(agent: FakeJob, text: string, session: FakeSession): void;
  onKeys?(agent: FakeJob, purpose: string): void;
  onStep?(job: FakeJob, step: string): void;
  onCheck?(job: FakeJob): void;
  before?: Hooks;
  /** Activities that replace the fake host's own, from the start of the workflow. */
  activities?: Partial<SessionActivities & ScanActivities & FixActivities & TeamActivities>;
}

export type FakeSession = ReturnType<typeof fakeSession>;

export function fakeSession(name: string, script: Script, onReport: (report: JobReport) => void) {
  const jobs = new Map<string, FakeJob>();
  const jobsOfBoot = new Map<string | null, FakeJob[]>();
  const endedBoots = new Set<string | null>([null]);
  const session = {
    name,
    script,
    events: [] as SessionEvent[],
    /** Each launch of the agent, oldest first. */
    launches: [] as { job: FakeJob; resume: boolean; token: string | null; at: number }[],
    /** Each run of a setup step, oldest first. */
    steps: [] as { name: string; job: FakeJob }[],
    /** What was typed: a message's key, `prompt`, `heartbeat`, `continue` or `again`. */
    typed: [] as { text: string; notices: string[]; repeat: boolean; at: number }[],
    answers: [] as { job: string; request: string; isAllowed: boolean }[],
    /** The seat's newest record, and the messages that the store lists as waiting. */
    record: undefined as SeatRecord | undefined,
    waiting: [] as MessageRef[],
    /** The reports that were passed to `announceStuck`. */
    stuck: [] as StuckReport[],
    hasConversation: true,
    hasVisitors: false,
    get agent(): FakeJob {
      const job = session.launches.at(-1)?.job;
      if (!job) throw new Error(`${name} has not been launched.`);
      return job;
    },
    texts: (): string[] => session.typed.map(({ text }) => text),
    stepNames: (): string[] => session.steps.map((step) => step.name),
    /** The keys of the jobs that have not ended. */
    liveJobs: (): string[] => [...jobs.values()].filter(({ state }) => !hasEnded(state)).map(({ key }) => key),
    /** Adds a job to a boot, as if it had been running before the workflow's history began. */
    addJob(boot: string, key: string, lines: StatusLine[]): void {
      start({ boot }, key, (job) => job.lines.push(...lines));
    },
    /** Ends every boot and marks its jobs as lost, as kill -9 of the sandbox does. */
    loseBoot(): void {
      for (const boot of jobsOfBoot.keys()) endBoot(boot);
    },
  };

  function endBoot(boot: string | null): void {
    endedBoots.add(boot);
    for (const job of jobsOfBoot.get(boot) ?? []) job.end({ is: "lost" });
  }

  function saveRecord(record: SeatRecord | undefined): void {
    if (record && record.revision > (session.record?.revision ?? 0)) session.record = record;
  }

  function start(sandbox: Pick<SandboxRef, "boot" | "record">, key: string, run: (job: FakeJob) => void): JobReport {
    const { boot, record } = sandbox;
    saveRecord(record);
    let job = jobs.get(key);
    if (!job) {
      job = new FakeJob(key, onReport);
      jobs.set(key, job);
      jobsOfBoot.set(boot, [...(jobsOfBoot.get(boot) ?? []), job]);
      if (endedBoots.has(boot)) job.state = { is: "refused" };
      else run(job);
    }
    return job.report;
  }

  function type(job: FakeJob, { to, offset, text, notices, now, repeat }: Delivery): void {
    const agent = jobs.get(to);
    const hasMovedOn = agent?.lines
      .slice(offset)
      .some(({ event }) => /^(turn-|needs-input|permission)/.test(String(event)));
    if (!agent || hasEnded(agent.state) || hasMovedOn) {
      job.end(DELIVERY_EXIT_CODES.notTyped);
      return;
    }
    if (agent.isFrozen) return;
    const words = "message" in text ? text.message : "literal" in text ? "continue" : String(Object.keys(text)[0]);
    session.typed.push({ text: words, notices, repeat, at: Date.now() });
    if (!now && !words.startsWith("/")) {
      agent.say(script.confirmsWith ?? "turn-start");
      if (script.onTurn) script.onTurn(agent, words, host);
      else agent.say("turn-end");
    }
    job.end(DELIVERY_EXIT_CODES.done);
  }

  const reportOf = (key: string): JobReport =>
    jobs.get(key)?.report ?? { key, state: { is: "refused" }, offset: 0, status: NO_STATUS };

  const activities: SessionActivities & WaitActivities = {
    async openSandbox({ boot, record }) {
      saveRecord(record);
      if (endedBoots.has(boot)) return null;
      jobsOfBoot.set(boot, jobsOfBoot.get(boot) ?? []);
      return { identity: "sandbox", host: "host", freshToken: { resumeToken: randomUUID() } };
    },
    async endBoot({ boot }, job) {
      endBoot(boot);
      return job === null ? null : reportOf(job);
    },
    destroySandbox: async () => session.loseBoot(),
    runStep: async (sandbox, key, step) =>
      start(sandbox, key, (job) => {
        session.steps.push({ name: step, job });
        if (script.onStep) script.onStep(job, step);
        else job.end(0);
      }),
    async launch(sandbox, key, { resume, token: wrapped }) {
      const token = wrapped?.resumeToken ?? null;
      const report = start(sandbox, key, (job) => {
        session.launches.push({ job, resume, token, at: Date.now() });
        job.say({ event: "conversation", id: token });
        if (script.onLaunch) script.onLaunch(job, host);
        else job.say("ready");
      });
      return { ...report, leftOut: [] };
    },
    deliver: async (sandbox, key, delivery) => start(sandbox, key, (job) => type(job, delivery)),
    pressKeys: async (sandbox, key, { purpose }) =>
      start(sandbox, key, (job) => {
        if (script.onKeys) script.onKeys(session.agent, purpose);
        else session.agent.say({ event: "turn-end", interrupted: true });
        job.end(0);
      }),
    runCheck: async (sandbox, key) => start(sandbox, key, (job) => (script.onCheck ? script.onCheck(job) : job.end(0))),
    killJob: async (_, key) => jobs.get(key)?.end(137),
    async readTurns(_, job, from, upTo) {
      const ends: TurnEnd[] = [];
      let [status, offset] = [NO_STATUS, from.offset];
      for (const [index, line] of (jobs.get(job)?.lines ?? []).slice(from.offset, upTo.offset).entries()) {
        if (line.event !== "turn-end") {
          status = foldStatusLine(status, line);
          continue;
        }
        const failure = reportedFailureOf(status);
        const end = { number: from.turns + ends.length + 1, usage: status.turnUsage ?? null };
        ends.push(
          failure
            ? { ...end, outcome: "failed", failure }
            : {
                ...end,
                outcome: line.interrupted ? "interrupted" : "completed",
                ...(line.promptDropped === true && { promptDropped: true }),
              },
        );
        [status, offset] = [NO_STATUS, from.offset + index + 1];
      }
      return { ends, read: { turns: upTo.turns, offset } };
    },
    saveCheckFailure: async () => "check-failure",
    answerPermission: async (_, answer) => void session.answers.push(answer),
    showScreen: async () => "Which one?",
    reportJob: async (_, key) => reportOf(key),
    watchJob: async (_, key) => reportOf(key),
    async recoverSeat() {
      const { state } = session.record ?? {};
      return state ? { state, seq: session.events.at(-1)?.seq ?? 0, queue: session.waiting } : null;
    },
    announceStuck: async (report) => void session.stuck.push(report),
    lastOutput: async () => "Its last line.",
    async markDelivered(_, message) {
      session.waiting = session.waiting.filter(({ id }) => id !== message);
    },
    probe: async () => ({ missing: null, listedToken: null, exists: session.hasConversation ? "present" : "gone" }),
    reserveLaunch: async () => 0,
    saveRedactedConfig: async () => {},
    takeSnapshot: async (_, { number }) => ({
      is: "taken",
      snapshot: { number, at: new Date().toISOString(), digest: "" },
    }),
    restoreSnapshot: async () => true,
    hasVisitors: async () => session.hasVisitors,
    nextTime: async (_, after) => after + 3_600_000,
    async record(events, _, seat) {
      saveRecord(seat);
      const last = session.events.at(-1)?.seq ?? 0;
      session.events.push(...events.filter(({ seq }) => seq > last));
    },
    ...script.activities,
  };
  const host = Object.assign(session, { activities });
  return host;
}
