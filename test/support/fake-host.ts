// A host with no processes and no files, for the workflow layer of tests. Its agents say what a test has them say, in
// the status lines of a preset, which the real rules fold.
import { randomUUID } from "node:crypto";
import { foldLine } from "../../activities/sandbox/jobs/status-file.ts";
import type { StatusLine } from "../../activities/sandbox/jobs/status-lines.ts";
import { DELIVERY, type Delivery, type SessionActivities } from "../../workflows/contract/activities.ts";
import type { SessionEvent } from "../../workflows/contract/events.ts";
import { hasEnded, type JobReport, type JobState, NO_STATUS } from "../../workflows/contract/jobs.ts";
import type { TurnEnd } from "../../workflows/contract/turns.ts";
import { failureOf } from "../../workflows/session/turns.ts";

const exited = (code: number): JobState => ({ is: "exited", code, timedOut: false });

export class FakeJob {
  state: JobState = { is: "running" };
  lines: StatusLine[] = [];
  readonly key: string;
  private readonly tell: (report: JobReport) => void;

  constructor(key: string, tell: (report: JobReport) => void) {
    this.key = key;
    this.tell = tell;
  }

  /** Its offset counts lines. */
  get report(): JobReport {
    const status = this.lines.reduce((folded, line) => foldLine(folded, line, ".+"), NO_STATUS);
    return { key: this.key, state: this.state, offset: this.lines.length, status };
  }

  /** A string stands for a line with only that event. */
  say(...lines: (string | StatusLine)[]): void {
    if (hasEnded(this.state)) return;
    this.lines.push(...lines.map((line) => (typeof line === "string" ? { event: line } : line)));
    this.tell(this.report);
  }

  /** Ends its turn with an error of this kind. */
  fail(kind: string, more: object = {}): void {
    this.say({ event: "error", kind, message: `The provider says ${kind}.`, ...more }, "turn-end");
  }

  end(how: number | JobState): void {
    if (hasEnded(this.state)) return;
    this.state = typeof how === "number" ? exited(how) : how;
    this.tell(this.report);
  }
}

/** What a test decides of one session. By default each job succeeds at once, and each turn is completed. */
export interface Script {
  onLaunch?(agent: FakeJob, session: FakeSession): void;
  /** The turn has started. */
  onTurn?(agent: FakeJob, text: string, session: FakeSession): void;
  onKeys?(agent: FakeJob, purpose: string): void;
  onStep?(job: FakeJob, step: string): void;
  onCheck?(job: FakeJob): void;
}

export type FakeSession = ReturnType<typeof fakeSession>;

export function fakeSession(name: string, script: Script, tell: (report: JobReport) => void) {
  const jobs = new Map<string, FakeJob>();
  const session = {
    name,
    script,
    events: [] as SessionEvent[],
    /** Each launch of the agent, oldest first. */
    launches: [] as { job: FakeJob; resume: boolean; token: string | null; at: number }[],
    /** What was typed: a message's key, `prompt`, `heartbeat`, `continue` or `again`. */
    typed: [] as { text: string; notices: string[]; at: number }[],
    answers: [] as { job: string; request: string; isAllowed: boolean }[],
    hasConversation: true,
    get agent(): FakeJob {
      const job = session.launches.at(-1)?.job;
      if (!job) throw new Error(`${name} has not been launched.`);
      return job;
    },
    texts: (): string[] => session.typed.map(({ text }) => text),
    /** As kill -9 of the sandbox does. */
    loseBoot(): void {
      for (const job of jobs.values()) job.end({ is: "lost" });
    },
  };

  function start(key: string, run: (job: FakeJob) => void): JobReport {
    let job = jobs.get(key);
    if (!job) {
      job = new FakeJob(key, tell);
      jobs.set(key, job);
      run(job);
    }
    return job.report;
  }

  function type(job: FakeJob, { to, offset, text, notices, now }: Delivery): void {
    const agent = jobs.get(to);
    const hasMovedOn = agent?.lines
      .slice(offset)
      .some(({ event }) => /^(turn-|needs-input|permission)/.test(String(event)));
    if (!agent || hasEnded(agent.state) || hasMovedOn) {
      job.end(DELIVERY.notTyped);
      return;
    }
    const words = "message" in text ? text.message : "literal" in text ? "continue" : String(Object.keys(text)[0]);
    session.typed.push({ text: words, notices, at: Date.now() });
    if (!now && !words.startsWith("/")) {
      agent.say("turn-start");
      if (script.onTurn) script.onTurn(agent, words, session);
      else agent.say("turn-end");
    }
    job.end(DELIVERY.done);
  }

  const reportOf = (key: string): JobReport =>
    jobs.get(key)?.report ?? { key, state: { is: "refused" }, offset: 0, status: NO_STATUS };

  const activities: SessionActivities = {
    openSandbox: async () => ({ identity: "sandbox", host: "host", freshToken: randomUUID() }),
    async endBoot(_, job) {
      session.loseBoot();
      return job === null ? null : reportOf(job);
    },
    destroySandbox: async () => session.loseBoot(),
    runStep: async (_, key, step) => start(key, (job) => (script.onStep ? script.onStep(job, step) : job.end(0))),
    async launch(_, key, { resume, token }) {
      const report = start(key, (job) => {
        session.launches.push({ job, resume, token, at: Date.now() });
        job.say({ event: "conversation", id: token });
        if (script.onLaunch) script.onLaunch(job, session);
        else job.say("ready");
      });
      return { ...report, leftOut: [] };
    },
    deliver: async (_, key, delivery) => start(key, (job) => type(job, delivery)),
    pressKeys: async (_, key, { purpose }) =>
      start(key, (job) => {
        if (script.onKeys) script.onKeys(session.agent, purpose);
        else session.agent.say({ event: "turn-end", interrupted: true });
        job.end(0);
      }),
    runCheck: async (_, key) => start(key, (job) => (script.onCheck ? script.onCheck(job) : job.end(0))),
    killJob: async (_, key) => jobs.get(key)?.end(137),
    async readTurns(_, job, from, upTo) {
      const ends: TurnEnd[] = [];
      let [status, offset] = [NO_STATUS, from.offset];
      for (const [index, line] of (jobs.get(job)?.lines ?? []).slice(from.offset, upTo.offset).entries()) {
        if (line.event !== "turn-end") {
          status = foldLine(status, line);
          continue;
        }
        const failure = failureOf(status);
        const end = { number: from.turns + ends.length + 1, usage: status.turnUsage ?? null };
        ends.push(
          failure
            ? { ...end, outcome: "failed", failure }
            : { ...end, outcome: line.interrupted ? "interrupted" : "completed" },
        );
        [status, offset] = [NO_STATUS, from.offset + index + 1];
      }
      return { ends, read: { turns: upTo.turns, offset } };
    },
    saveCheckFailure: async () => "check-failure",
    answerPermission: async (_, answer) => void session.answers.push(answer),
    showScreen: async () => "Which one?",
    reportJob: async (_, key) => reportOf(key),
    lastOutput: async () => "Its last line.",
    markDelivered: async () => {},
    probe: async () => ({ missing: null, listed: null, exists: session.hasConversation ? "present" : "gone" }),
    reserveLaunch: async () => 0,
    saveRedactedConfig: async () => {},
    takeSnapshot: async (_, { number }) => ({
      is: "taken",
      snapshot: { number, at: new Date().toISOString(), digest: "" },
    }),
    restoreSnapshot: async () => true,
    hasVisitors: async () => false,
    nextTime: async (_, after) => after + 1000,
    async record(events) {
      session.events.push(...events.filter(({ seq }) => seq > session.events.length));
    },
  };
  return Object.assign(session, { activities });
}
