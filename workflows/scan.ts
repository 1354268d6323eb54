import {
  CancellationScope,
  continueAsNew,
  defineQuery,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import { noteHostOutage } from "./cluster/outage.ts";
import { place } from "./cluster/place.ts";
import { SILENCE_SIGNAL } from "./contract/cluster.ts";
import type { Answer, Verdict } from "./contract/decisions.ts";
import { PARKED_SIGNAL } from "./contract/runs.ts";
import {
  type Checkout,
  isSuccess,
  type RepoEnding,
  type ScanActivities,
  type ScanInput,
  type ScanTarget,
} from "./contract/scans.ts";
import { QUERIES, SIGNALS } from "./contract/session.ts";
import { migrateState } from "./format-1.ts";
import { endingAfterMove, leaveLostHost, type Move } from "./scan/lost-host.ts";
import { type Meter, usageMeter } from "./scan/meter.ts";
import { bringUp } from "./session/bring-up.ts";
import { awaitDecision, takeAnswer, verdictOn } from "./session/decision.ts";
import { awaitReady, clearAgent, closeLaunch, type Launch } from "./session/launch.ts";
import { explainState } from "./session/notices.ts";
import { enterLaunching } from "./session/phase.ts";
import { activitiesOf, codeOf, reasonOf } from "./session/proxy.ts";
import { endSession, onSignal, openSession, refuseUnsealed, type Session } from "./session/session.ts";
import { newSession } from "./session/state.ts";

interface Scan {
  session: Session;
  activities: ScanActivities;
  target: ScanTarget;
  meter: Meter;
  /** An ending other than by its report, from the moment that it is known. */
  ending?: RepoEnding;
}

/** One repository in one run. A gate looks at its base first, in a session of its own. */
export async function scan(input: ScanInput, move?: Move): Promise<RepoEnding> {
  refuseUnsealed(input);
  if (move && !move.atBase) return scanSession(input, false, move);
  if (input.repo.gate?.base !== undefined) {
    const ending = await scanSession(input, true, move);
    if (!isSuccess(ending.outcome)) return ending;
  }
  return scanSession(input, false);
}

/** Check out, set up, scan, keep the findings, destroy the sandbox. */
async function scanSession(input: ScanInput, atBase: boolean, move?: Move): Promise<RepoEnding> {
  const { fleet, repo, plan, hostQueue } = input;
  const sessionId = `${input.sessionId}${atBase ? "-base" : ""}`;
  const name = `${input.scan}/${repo.name}${atBase ? "@base" : ""}`;
  const carried = move && ("format" in move.state ? move.state : migrateState(move.state));
  const session = openSession(carried ?? newSession("scan", { sessionId, fleet, name, hostQueue }, plan));
  const target = { sessionId, config: plan.config, repo, atBase };
  const activities = activitiesOf<ScanActivities>(session.state);
  const meter = usageMeter(session.state, move?.usage ?? null, (usage) => activities.recordUsage({ ...target, usage }));
  const self: Scan = { session, activities, target, meter, ending: move?.ending };
  setHandlers(self);
  return plan.placement ? Promise.race([scanToEnd(self), moveWhenLost(self, input)]) : scanToEnd(self);
}

function setHandlers({ session }: Scan): void {
  const { state } = session;
  onSignal(SIGNALS.job, session.absorbNews);
  onSignal<Partial<Answer>>(SIGNALS.decide, (answer) => takeAnswer(state, answer));
  onSignal(SILENCE_SIGNAL, (hostQueue) => noteHostOutage(state, hostQueue));
  setHandler(defineQuery<Verdict | null, [string]>(QUERIES.verdict), (id) => verdictOn(state, id));
}

/** The session's work waits on a lost host for good, so it begins again in a new history. */
async function moveWhenLost(self: Scan, input: ScanInput): Promise<never> {
  const scope = CancellationScope.current();
  const state = await CancellationScope.nonCancellable(() => leaveLostHost(self.session, scope));
  const ending = endingAfterMove(self.ending, scope.consideredCancelled);
  return continueAsNew<typeof scan>(input, { state, atBase: self.target.atBase, usage: self.meter.total(), ending });
}

async function scanToEnd(self: Scan): Promise<RepoEnding> {
  const { session, target } = self;
  const ending = await scanRepository(self).catch((error) => {
    if (!isCancellation(error) && !codeOf(error)) throw error;
    const outcome = isCancellation(error) ? "cancelled" : "failed";
    return CancellationScope.nonCancellable(() =>
      record(self, { outcome, error: outcome === "failed" ? reasonOf(error) : null }),
    );
  });
  await CancellationScope.nonCancellable(() =>
    endSession(session, { runId: target.repo.runId, outcome: ending.outcome }),
  );
  return ending;
}

async function scanRepository(self: Scan): Promise<RepoEnding> {
  const { session, activities, target } = self;
  const { state } = session;
  if (self.ending) return record(self, self.ending);
  await place(state);
  const checkout = await activities.checkOut(target);
  if ("outcome" in checkout) return checkout;
  state.sandbox.env = checkout.env;

  for (;;) {
    if (state.phase.is === "launching") await bringUp(session);
    else if (state.phase.is === "running") await awaitEnd(self, state.phase.launch);
    else if (state.phase.is === "deciding") await park(self);
    else return judge(self, checkout);
  }
}

async function awaitEnd({ session, meter }: Scan, launch: Launch): Promise<void> {
  const { state } = session;
  await awaitReady(state, launch);
  await meter.follow();
  await clearAgent(session, launch);
  await meter.save();
  closeLaunch(state, { onPurpose: false });
  enterLaunching(state);
}

/** Gives up the repository's slot in its run, and waits for a person. */
async function park(self: Scan): Promise<void> {
  const { session, target } = self;
  await record(self, { outcome: "awaiting-decision", error: null });
  await session.published();
  const { parent } = workflowInfo();
  if (parent) {
    await getExternalWorkflowHandle(parent.workflowId)
      .signal(PARKED_SIGNAL, target.repo.index)
      .catch((error) => {
        // The run has ended where this is not the repository's first decision.
        if (isCancellation(error)) throw error;
      });
  }
  await awaitDecision(session.state);
  await record(self, { outcome: "running", error: null });
}

async function judge(self: Scan, { commit }: Checkout): Promise<RepoEnding> {
  const { state } = self.session;
  const { is: phase, launch } = state.phase;
  const { ending } = state.crashes;
  if (phase === "failed" || launch?.resumedWrongConversation || ending?.by !== "itself" || !launch) {
    return record(self, { outcome: "failed", error: explainState(state) ?? "It was stopped before it had finished." });
  }
  const end = launch.report.state;
  if (end.is === "exited" && end.excess) return record(self, { outcome: "failed", error: `It ${end.excess}.` });
  if (ending.timedOut) return record(self, { outcome: "failed", error: "It timed out. Raise the scan's timeout." });
  const { error } = launch.report.status;
  if (error !== null && state.conversations.current) {
    return record(self, {
      outcome: "failed",
      error: `The agent reported an error. No finding was changed.\n  ${error}`,
    });
  }
  const setupComplete =
    state.setup.steps.every((step) => step.record.outcome === "done") && state.notices.leftOut.length === 0;
  const report = { commit, job: launch.report.key, exitCode: ending.code, setupComplete };
  // Not abandoned half-way: the findings and the outcome are kept together or not at all.
  return CancellationScope.nonCancellable(() => self.activities.keepFindings({ ...self.target, ...report }));
}

async function record(self: Scan, ending: RepoEnding): Promise<RepoEnding> {
  const { activities, target, meter } = self;
  if (ending.outcome === "failed" || ending.outcome === "cancelled") self.ending = ending;
  await meter.save();
  await activities.recordOutcome({ ...target, ...ending });
  return ending;
}
