//   launching ◄──► running ──► suspended ──► launching
//       ├──► deciding ──► launching or stopped
//       └──► stopped or failed
//
// `advance` takes one step from the current phase. An order (`up`, `down`, `rm`) preempts that step in any phase.

import { CancellationScope, condition, defineQuery, isCancellation, setHandler } from "@temporalio/workflow";
import {
  type AgentLaunch,
  type Answer,
  type DecisionResult,
  type ForkPoint,
  HOST_OUTAGE_SIGNAL,
  type Mailbox,
  type MessageRef,
  type Order,
  type OrderProgress,
  QUERIES,
  type RollOverRequest,
  type SeatRecovery,
  SIGNALS,
  seatStart,
  type ToolCallSignal,
  type UpOrder,
  WAIT_SIGNAL,
  type WaitUpdate,
} from "./contract/index.ts";
import { assertSealed, onSignal } from "./runtime/sealed.ts";
import { runCheck } from "./seat/check.ts";
import { acceptAnswer, retryCrashLoops } from "./seat/crash-loop.ts";
import { deliverMessage, nextDelivery, resumeDelivery } from "./seat/delivery.ts";
import { initialState, type SeatInput } from "./seat/input.ts";
import { acceptInterrupt, interruptTurns, isInterrupting } from "./seat/interrupt.ts";
import { acceptOrder, applyOrder, haltSeat, orderProgressOf, queueOrder, type Seat } from "./seat/orders.ts";
import { awaitOverdueTurn, endProviderWaits, isTurnOverdue, readTurnOutcomes } from "./seat/outcomes.ts";
import { askQuestions } from "./seat/questions.ts";
import { acceptMessage, mailboxOf, queueHeartbeats, withdrawMessage } from "./seat/queue.ts";
import { recoverState } from "./seat/recover.ts";
import { handleHostLoss, isHistoryLong, rollOver, rollOverWhileStalled } from "./seat/roll-over.ts";
import { acceptVisit, awaitWakeUp, idleUntil } from "./seat/suspend.ts";
import { cleanUpAgent, retryExports } from "./session/boot.ts";
import { bringUp } from "./session/bring-up.ts";
import { needsHost, placeSession, recordHostOutage } from "./session/cluster.ts";
import { canResume, captureFromListing } from "./session/conversation.ts";
import { awaitDecision, decisionResultOf } from "./session/decisions.ts";
import { applyAgentReport, awaitReady, closeLaunch } from "./session/launch.ts";
import { enterLaunching, isAgentUp } from "./session/phase.ts";
import { endSession, openSession, watchWaits } from "./session/session.ts";
import { backgroundStepTimeout } from "./session/setup.ts";
import { takeSnapshots } from "./session/snapshots.ts";
import { newKey, nextSeatRecord } from "./session/state.ts";
import { hasUnreadTurns } from "./session/turns.ts";
import { refreshSpending } from "./team/budget.ts";
import { isSpawnInTheWay } from "./team/children.ts";
import { hasUntoldRequests, noteLeftStopped, reportRemoval } from "./team/letters.ts";
import { acceptStandingAnswer, leaveTeam, runTeam } from "./team/team.ts";
import { acceptToolCall } from "./team/tool-calls.ts";

const MAX_UNRECORDED_EVENTS = 200;

/** One seat, from its first `up` to its `rm`. It stays open while stopped, so that retention never deletes it. */
export async function seat(input: SeatInput | SeatRecovery): Promise<void> {
  assertSealed(input);
  const state = "recover" in input ? await recoverState(input) : initialState(input);
  if (!state) return;
  const self: Seat = openSession(state);
  setHandlers(self);
  for (const task of BACKGROUND_TASKS) void CancellationScope.nonCancellable(() => task(self));
  // A seat of 0.1.0 has no record until it next does something, and an idle one may not for months.
  if ("state" in input && "beganInFormat1" in input.state) void saveRecord(self);

  const endings = [
    runUntilRemoved(self),
    CancellationScope.nonCancellable(() => rollOverWhileStalled(state, () => isRollOverDue(self))),
  ];
  await Promise.race(
    state.plan.placement ? [...endings, CancellationScope.nonCancellable(() => handleHostLoss(self))] : endings,
  );
}

/** Each of these runs beside the main loop, for as long as the seat lives. */
const BACKGROUND_TASKS: ((self: Seat) => Promise<unknown>)[] = [
  captureFromListing,
  takeSnapshots,
  queueHeartbeats,
  endProviderWaits,
  askQuestions,
  interruptTurns,
  retryCrashLoops,
  retryExports,
  runTeam,
  (self) => watchWaits(self),
  ({ state, calls }) =>
    calls.enforceDeadlines((stall) =>
      isSpawnInTheWay(state, stall) ? 0 : (backgroundStepTimeout(state, stall.call) ?? Number.POSITIVE_INFINITY),
    ),
];

const saveRecord = ({ state, host }: Seat): Promise<void> =>
  CancellationScope.nonCancellable(() => host.record([], null, nextSeatRecord(state)));

function setHandlers(self: Seat): void {
  const { state } = self;
  onSignal(SIGNALS.job, self.acceptJobUpdate);
  onSignal<Partial<Answer>>(
    SIGNALS.decide,
    (answer) => acceptStandingAnswer(self, answer) || acceptAnswer(self, answer),
  );
  onSignal<Partial<ToolCallSignal>>(SIGNALS.toolCall, (signal) => acceptToolCall(state, signal));
  onSignal(SIGNALS.spending, () => refreshSpending(state));
  onSignal(SIGNALS.leftStopped, () => noteLeftStopped(state));
  onSignal<Partial<WaitUpdate>>(WAIT_SIGNAL, (update) => self.calls.acceptUpdate(update));
  onSignal(HOST_OUTAGE_SIGNAL, (hostQueue) => recordHostOutage(state, hostQueue));
  onSignal<Order>(SIGNALS.order, (order) => acceptOrder(self, order));
  onSignal<Partial<MessageRef>>(SIGNALS.message, (message) => acceptMessage(state, message));
  onSignal<{ id?: string; key?: string }>(SIGNALS.withdraw, (request) => withdrawMessage(state, request));
  onSignal<{ id?: string; sessionId?: string }>(SIGNALS.interrupt, (request) => acceptInterrupt(state, request));
  onSignal<{ sessionId?: string }>(SIGNALS.visit, (visit) => acceptVisit(state, visit));
  onSignal<Partial<RollOverRequest>>(SIGNALS.rollOver, (request) => {
    if (request?.sessionId !== state.sessionId) return;
    self.isOutdated = true;
    if (state.sandbox.boot && state.sandbox.boot.key === request.bootWithOldHooks)
      state.sandbox.boot.hasOldHooks = true;
  });
  setHandler(defineQuery<DecisionResult | null, [string]>(QUERIES.verdict), (id) => decisionResultOf(state, id));
  setHandler(defineQuery<OrderProgress, [string]>(QUERIES.order), (id) => orderProgressOf(state, id));
  setHandler(defineQuery<Mailbox>(QUERIES.mailbox), () => mailboxOf(state));
  setHandler(defineQuery<ForkPoint>(QUERIES.forkPoint), () => ({
    token: state.conversations.current?.token ?? null,
    hostQueue: state.host.queue,
  }));
}

const isRollOverDue = ({ state, isOutdated = false }: Seat): boolean =>
  (isOutdated || isHistoryLong(state)) && !isInterrupting(state);

async function runUntilRemoved(self: Seat): Promise<void> {
  try {
    await runMainLoop(self);
  } catch (error) {
    // Someone cancelled the workflow itself. No agent may keep running unsupervised.
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => haltSeat(self));
    throw error;
  }

  if (self.state.team) await leaveTeam(self);
  await endSession(self);
  // A request may arrive until the very end, and its sender must not wait for a reply.
  while (hasUntoldRequests(self.state)) await reportRemoval(self);
  // An `up` that arrived after the `rm` was accepted too, and begins the next session of this name.
  const { waiting } = self.state.orders;
  const next = waiting.find((order): order is UpOrder => order.do === "up" && order.sessionId === undefined);
  if (next) await rollOver({ ...seatStart(next), later: waiting.slice(waiting.indexOf(next) + 1) });
}

async function runMainLoop(self: Seat): Promise<void> {
  const { state } = self;
  for (;;) {
    const [order] = state.orders.waiting;
    if (order?.do === "rm") return;
    if (order) {
      await applyOrder(self, order);
      state.orders.waiting.shift();
    } else if (isRollOverDue(self)) {
      await self.flush();
      await rollOver({ state });
    } else {
      await advanceUntilPreempted(self);
    }
  }
}

async function advanceUntilPreempted(self: Seat): Promise<void> {
  self.step = new CancellationScope();
  try {
    await self.step.run(() => advance(self));
  } catch (error) {
    if (!isCancellation(error) || self.state.orders.waiting.length === 0) throw error;
  }
  self.step = undefined;
}

/** Takes the seat one step on from its phase. */
function advance(self: Seat): Promise<void> {
  const { state } = self;
  const mustRollOver = (): boolean => isRollOverDue(self);
  const isAsking = (): boolean => state.turns.setback?.is === "asking";
  switch (state.phase.is) {
    case "launching":
      // If the agent died while the decision about its failed turn is open, only the answer brings it back.
      if (isAsking()) return condition(() => !isAsking() || mustRollOver());
      return needsHost(state) ? placeSession(state, mustRollOver) : bringUp(self);
    case "running":
      return serveAgent(self, state.phase.launch);
    case "deciding":
      return awaitDecision(state, mustRollOver);
    case "suspended":
      return awaitWakeUp(state, mustRollOver);
    case "stopped":
    case "failed":
      return condition(mustRollOver);
  }
}

/** One step in the phase `running`: does the next task for a live agent, or cleans up after one that has ended. */
async function serveAgent(self: Seat, launch: AgentLaunch): Promise<void> {
  const { state, host } = self;
  if (launch.isUnwatched) applyAgentReport(state, await host.watchJob(state.sessionId, launch.report.key));
  launch.isUnwatched = undefined;
  if (state.messages.delivery && !state.beganInFormat1) await resumeDelivery(self, state.messages.delivery);
  await awaitReady(state, launch);
  await idleUntil(self, launch, () => !isAgentUp(state) || nextTask(self, launch) !== undefined || isRollOverDue(self));
  if (state.phase.is === "suspended") return;

  if (isAgentUp(state)) {
    const task = nextTask(self, launch);
    if (task) await task();
  } else {
    await cleanUpAgent(self, launch);
    if (hasUnreadTurns(launch)) await readTurnOutcomes(self, launch);
    closeLaunch(state, { onPurpose: false });
    enterLaunching(state);
  }
}

/** What there is to do for a live agent. Outcomes come first, since a turn that has failed holds up all the rest. */
function nextTask(self: Seat, launch: AgentLaunch): (() => Promise<unknown>) | undefined {
  const { state } = self;
  // Pause delivery while the host is unreachable: after a failover we could not tell whether the message arrived.
  if (state.host.outage) return undefined;
  if (hasUnreadTurns(launch)) return () => readTurnOutcomes(self, launch);
  if (isTurnOverdue(state, launch)) return () => awaitOverdueTurn(state, launch);
  const [check] = state.turns.checks;
  if (check) return () => runCheck(self, check);
  // Events that cannot be written pile up in the state, which has to fit a payload.
  if (state.wait && state.journal.unrecorded.length > MAX_UNRECORDED_EVENTS) return undefined;
  const delivery = isInterrupting(state) ? undefined : nextDelivery(state);
  if (delivery && state.sandbox.boot?.hasOldHooks && launch.report.status.activity === "idle" && canResume(state)) {
    return async () => queueOrder(self, { id: newKey(state, "restart"), do: "restart" });
  }
  return delivery && (() => deliverMessage(self, launch, delivery));
}
