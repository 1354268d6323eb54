// A session that runs one scanner, command or headless agent in a checkout of one repository. The workflows `scan`,
// `fix` and `check` each give it their own work, and it does what they share: placing, waiting, asking and cleaning up.

import {
  CancellationScope,
  continueAsNew,
  defineQuery,
  getExternalWorkflowHandle,
  isCancellation,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type AgentLaunch,
  type Answer,
  type DecisionResult,
  type FinishedJob,
  type FixActivities,
  HOST_OUTAGE_SIGNAL,
  PARKED_SIGNAL,
  PROCEED_SIGNAL,
  type ProceedSignal,
  QUERIES,
  type RepoEnding,
  type RepoWait,
  type ScanActivities,
  type ScanInput,
  type ScanResult,
  type ScanTarget,
  SIGNALS,
  STATE_FORMAT,
  scanTimeoutOf,
  type TurnFailure,
  WAIT_SIGNAL,
  type WaitUpdate,
} from "../contract/index.ts";
import {
  DeadlineExceeded,
  errorCodeOf,
  ignoreDeadlineExceeded,
  rootMessageOf,
  watchCancellation,
} from "../runtime/activities.ts";
import { onSignal } from "../runtime/sealed.ts";
import { cleanUpAgent } from "../session/boot.ts";
import { bringUp } from "../session/bring-up.ts";
import { needsHost, placeSession, recordHostOutage } from "../session/cluster.ts";
import { applyAnswer, awaitDecision, decisionResultOf, requestTurnFailed } from "../session/decisions.ts";
import { migrateState } from "../session/format-1.ts";
import { awaitReady, closeLaunch } from "../session/launch.ts";
import { enterLaunching, pendingDecision } from "../session/phase.ts";
import { currentHostActivities, endSession, openSession, watchWaits } from "../session/session.ts";
import { emit, newSession, type Session } from "../session/state.ts";
import { advanceSetback, isBlockedBySetback, resetSetback } from "../session/turns.ts";
import { describeProviderWait, explainState } from "../session/view.ts";
import { createDeadlineEnforcer, hasLostTooManyBoots, hasWaitedTooLong } from "./deadlines.ts";
import { endingAfterMove, type HostMove, leaveLostHost } from "./lost-host.ts";
import { awaitRunReply, endHeadlessTurn, type RunChannel, signalRun } from "./provider.ts";
import { createUsageMeter, type UsageMeter } from "./usage.ts";

export interface RepoSession {
  session: Session;
  activities: ScanActivities & FixActivities;
  target: ScanTarget;
  meter: UsageMeter;
  run: RunChannel;
  /** An ending that does not come from the report, set as soon as it is known. */
  ending?: RepoEnding;
  /** The subject of the wait that made the session time out. */
  gaveUpOn?: string;
}

/** Tells one of a repository's sessions from its others. */
interface SessionRole extends Pick<ScanTarget, "sessionId" | "atBase" | "check"> {
  name: string;
}

type Work = (self: RepoSession) => Promise<RepoEnding>;

/** Opens the session with its handlers and background tasks, does `work` in it, and ends it. */
export async function runRepoSession(
  input: ScanInput,
  { name, ...role }: SessionRole,
  move: HostMove | undefined,
  work: Work,
): Promise<ScanResult> {
  const { fleet, repo, plan, hostQueue } = input;
  const carried = move && ("format" in move.state ? move.state : migrateState(move.state));
  const state = carried ?? newSession("scan", { sessionId: role.sessionId, fleet, name, hostQueue }, plan);
  state.beganInFormat1 = input.format === undefined;
  const session = openSession(state);
  const target = { ...role, config: plan.config, repo };
  const activities = currentHostActivities<RepoSession["activities"]>(state, session.calls);
  const meter = createUsageMeter(state, move?.usage ?? null, (usage) => activities.recordUsage({ ...target, usage }));
  const self: RepoSession = { session, activities, target, meter, run: { repo }, ending: move?.ending };
  setHandlers(self);
  const enforce = createDeadlineEnforcer(session, input, self);
  void CancellationScope.nonCancellable(() => Promise.all([watchWaits(session, repo.runId), enforce()]));
  const result = workAndCleanUp(self, work);
  return plan.placement ? Promise.race([result, moveOnHostLoss(self, input)]) : result;
}

function setHandlers({ session, run }: RepoSession): void {
  const { state } = session;
  onSignal(SIGNALS.job, session.acceptJobUpdate);
  onSignal<Partial<Answer>>(SIGNALS.decide, (answer) => applyAnswer(state, answer));
  onSignal<Partial<WaitUpdate>>(WAIT_SIGNAL, (update) => session.calls.acceptUpdate(update));
  onSignal(HOST_OUTAGE_SIGNAL, (hostQueue) => recordHostOutage(state, hostQueue));
  onSignal<ProceedSignal>(PROCEED_SIGNAL, (reply) => {
    if (reply?.claim) run.reply = reply;
  });
  setHandler(defineQuery<DecisionResult | null, [string]>(QUERIES.verdict), (id) => decisionResultOf(state, id));
}

/** The session's work would wait forever on a lost host, so it starts over in a new history. */
async function moveOnHostLoss(self: RepoSession, input: ScanInput): Promise<never> {
  const scope = CancellationScope.current();
  const state = await CancellationScope.nonCancellable(() => leaveLostHost(self.session, scope));
  const ending = endingAfterMove(self.ending, scope.consideredCancelled);
  return continueAsNew<(input: ScanInput, move: HostMove) => Promise<ScanResult>>(
    { ...input, format: STATE_FORMAT },
    { state, atBase: self.target.atBase, usage: self.meter.total(), ending },
  );
}

async function workAndCleanUp(self: RepoSession, work: Work): Promise<ScanResult> {
  const { session, target } = self;
  const isCancelled = watchCancellation();
  const ending = await placeAndWork(self, work).catch((error) => {
    if (!isCancellation(error) && !errorCodeOf(error)) throw error;
    const ending: RepoEnding =
      isCancellation(error) || (error instanceof DeadlineExceeded && isCancelled())
        ? { outcome: "cancelled", error: null }
        : { outcome: "failed", error: rootMessageOf(error) };
    return CancellationScope.nonCancellable(() => recordOutcome(self, ending));
  });
  await CancellationScope.nonCancellable(() =>
    endSession(session, { runId: target.repo.runId, outcome: ending.outcome }),
  );
  return { ...ending, gaveUpOn: self.gaveUpOn };
}

async function placeAndWork(self: RepoSession, work: Work): Promise<RepoEnding> {
  const { state } = self.session;
  if (self.ending) return recordOutcome(self, self.ending);
  await placeSession(state, () => hasWaitedTooLong(state));
  if (needsHost(state)) return recordFailure(self, `${explainState(state)} Its timeout has passed.`);
  return work(self);
}

/** Runs the session's program until it has finished by itself. Otherwise records why it has not, and returns that. */
export async function runToEnd(self: RepoSession): Promise<FinishedJob | RepoEnding> {
  const { session, target } = self;
  const { state } = session;
  for (;;) {
    if (self.ending) return self.ending;
    if (hasLostTooManyBoots(state)) return recordFailure(self, "Its sandbox kept ending.");
    if (state.turns.setback && isBlockedBySetback(state)) await awaitProvider(self, state.turns.setback.failure);
    else if (state.phase.is === "launching") await bringUp(session);
    else if (state.phase.is === "running") await awaitAgentExit(self, state.phase.launch);
    else if (state.phase.is !== "deciding") return collectJob(self);
    else if (target.check) return recordFailure(self, state.phase.decision.message);
    else await park(self);
  }
}

async function awaitAgentExit({ session, meter, target }: RepoSession, launch: AgentLaunch): Promise<void> {
  const { state } = session;
  await awaitReady(state, launch);
  await meter.follow();
  await cleanUpAgent(session, launch);
  await meter.save();
  closeLaunch(state, { onPurpose: false });
  endHeadlessTurn(state, launch, target.repo);
  enterLaunching(state);
}

/** Gives up the repository's slot in its run, and waits for a person. */
export async function park(self: RepoSession): Promise<void> {
  const { session, target } = self;
  await recordOutcome(self, { outcome: "awaiting-decision", error: null });
  await session.flush({ unlessStalled: true });
  // If this is not the repository's first decision, the run may have ended already.
  await signalRun(PARKED_SIGNAL, target.repo.index);
  await awaitDecision(session.state);
  await recordOutcome(self, { outcome: "running", error: null });
}

/** Waits until the provider takes requests again, or a person has said what to do. */
async function awaitProvider(self: RepoSession, failure: TurnFailure): Promise<void> {
  const { state } = self.session;
  await recordOutcome(
    self,
    { outcome: "running", error: null },
    { waiting: describeProviderWait(state) ?? undefined, pausesRun: state.turns.setback?.is === "asking" || undefined },
  );
  const reply = await awaitRunReply(state, self.run);
  if (reply !== "resume") {
    requestTurnFailed(state, failure, reply === "ask" ? "its run is paused" : "it waits");
    const isAlone = (): boolean => self.run.reply?.do === "alone";
    if (!isAlone()) {
      // Whoever sees the run paused must find its decision.
      await self.session.flush({ unlessStalled: true });
      await recordOutcome(self, { outcome: "awaiting-decision", error: null }, { pausesRun: true });
      await awaitDecision(state, isAlone);
    }
    if (pendingDecision(state)) await park(self);
    const choice = state.decisions.answered?.choice;
    state.decisions.answered = null;
    if (choice !== "retry")
      return CancellationScope.nonCancellable(() => abandonScan(self, failure, choice === "stop" && !isAlone()));
    resetSetback(state);
    await recordOutcome(self, { outcome: "running", error: null });
    await awaitRunReply(state, self.run);
  }
  advanceSetback(state, "retrying");
  await recordOutcome(self, { outcome: "running", error: null });
}

/** A person has chosen `skip`, which fails this repository, or `stop`, which cancels the run that it has paused. */
async function abandonScan(self: RepoSession, failure: TurnFailure, cancelsRun: boolean): Promise<void> {
  const { parent } = workflowInfo();
  emit(self.session.state, "turn:skipped");
  // The request fails for a run that has just ended.
  if (cancelsRun && parent) await Promise.allSettled([getExternalWorkflowHandle(parent.workflowId).cancel()]);
  const error = `The provider refused its agent, and it was given up. No finding was changed.\n  ${failure.message}`;
  await recordOutcome(self, cancelsRun ? { outcome: "cancelled", error: null } : { outcome: "failed", error });
}

/** Returns the job of a launch that finished cleanly, or records why the session has failed. */
async function collectJob(self: RepoSession): Promise<FinishedJob | RepoEnding> {
  const { state } = self.session;
  const { is: phase, launch } = state.phase;
  const { ending } = state.crashes;
  if (phase === "failed" || launch?.resumedWrongConversation || ending?.by !== "itself" || !launch) {
    return recordFailure(self, explainState(state) ?? "It was stopped before it had finished.");
  }
  const end = launch.report.state;
  if (end.is === "exited" && end.excess) return recordFailure(self, `It ${end.excess}.`);
  if (ending.timedOut) return recordFailure(self, describeTimeout(self));
  const { error } = launch.report.status;
  if (error !== null && state.conversations.current) {
    return recordFailure(self, `The agent reported an error. No finding was changed.\n  ${error}`);
  }
  const setupComplete =
    state.setup.steps.every((step) => step.record.outcome === "done") && state.notices.leftOut.length === 0;
  return { job: launch.report.key, exitCode: ending.code, setupComplete };
}

function describeTimeout({ session, target: { repo, check } }: RepoSession): string {
  if (!repo.fix) return "It timed out. Raise the scan's timeout.";
  const key = check?.by === "scanner" ? "the scan's timeout" : "fix.timeout";
  return `It timed out after ${scanTimeoutOf(session.state.plan) / 1000}s, which is ${key}.`;
}

export const recordFailure = (self: RepoSession, error: string): Promise<RepoEnding> =>
  recordOutcome(self, { outcome: "failed", error });

async function recordOutcome(self: RepoSession, ending: RepoEnding, wait: RepoWait = {}): Promise<RepoEnding> {
  const { activities, target, meter } = self;
  if (ending.outcome === "failed" || ending.outcome === "cancelled") self.ending = ending;
  // A check has no result in its run. It returns its ending to its fix.
  if (target.check) return ending;
  for (const write of [meter.save, () => activities.recordOutcome({ ...target, ...ending, ...wait })]) {
    try {
      await write();
    } catch (error) {
      if (ending !== self.ending) throw error;
      // Once the run has ended, a result that was never recorded is shown as a failure.
      ignoreDeadlineExceeded(error);
    }
  }
  return ending;
}
