import {
  ApplicationFailure,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  setHandler,
} from "@temporalio/workflow";
import { heedHost } from "../cluster/silence.ts";
import type { SessionActivities } from "../contract/activities.ts";
import type { Answer, Verdict } from "../contract/decisions.ts";
import { hasEnded, type JobReport, type JobState } from "../contract/jobs.ts";
import { type ForkPoint, type JobNews, QUERIES, SIGNALS } from "../contract/session.ts";
import { announceConfigs } from "./announce-config.ts";
import { runBackgroundSteps } from "./background.ts";
import { absorbAgentReport } from "./conversation.ts";
import { takeAnswer } from "./decision.ts";
import { absorbDenials } from "./denials.ts";
import { activitiesOf } from "./proxy.ts";
import { startPublisher } from "./publisher.ts";
import type { SessionState } from "./state.ts";

/** A session in a running workflow: what seats and scans share. */
export interface Session {
  state: SessionState;
  host: SessionActivities;
  /** Starts or adopts a job with `start`, and waits for its end with no activity running. */
  runJob(key: string, start: () => Promise<JobReport | null>): Promise<JobState | null>;
  /** Resolves once the journal and the view have caught up. */
  published(): Promise<void>;
}

export function openSession(state: SessionState): Session {
  const host = activitiesOf<SessionActivities>(state);
  const awaited = new Map<string, JobState | undefined>();

  // An unsealed payload decodes to a marker that has none of the fields that these handlers look for.
  setHandler(defineSignal<[Partial<JobNews>?]>(SIGNALS.job), (news) => {
    if (news?.sessionId !== state.sessionId || !news.report) return;
    const { report } = news;
    absorbAgentReport(state, report);
    if (awaited.has(report.key) && hasEnded(report.state)) awaited.set(report.key, report.state);
  });
  setHandler(defineSignal<[Partial<Answer>?]>(SIGNALS.decide), (answer) => takeAnswer(state, answer ?? {}));
  setHandler(
    defineQuery<Verdict | null, [string]>(QUERIES.verdict),
    (id) => state.verdicts.find(({ decision }) => decision === id) ?? null,
  );
  setHandler(defineQuery<ForkPoint>(QUERIES.forkPoint), () => ({
    token: state.conversation?.token ?? null,
    hostQueue: state.hostQueue,
  }));

  const session: Session = {
    state,
    host,
    published: startPublisher(state, host),
    async runJob(key, start) {
      // Before the job starts: its last signal may overtake the activity's result.
      awaited.set(key, undefined);
      try {
        const report = await start();
        if (report) absorbDenials(state, report);
        if (!report || hasEnded(report.state)) return report?.state ?? null;
        await condition(() => awaited.get(key) !== undefined);
        return awaited.get(key) ?? null;
      } finally {
        awaited.delete(key);
      }
    },
  };
  void CancellationScope.nonCancellable(() =>
    Promise.all([runBackgroundSteps(session), announceConfigs(session), heedHost(state)]),
  );
  return session;
}

/** The embedded server takes a start from any local user. Only a holder of the key can seal an argument. */
export function refuseUnsealed(input: unknown): void {
  if (typeof input !== "object" || input === null || "unsealed" in input) {
    throw ApplicationFailure.nonRetryable("The workflow's argument was not sealed with this home's key.", "unsealed");
  }
}
