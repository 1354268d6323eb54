// Queues and applies a seat's orders, such as `up` and `down`. An order cancels the step that is under way.

import { type CancellationScope, condition } from "@temporalio/workflow";
import {
  MAX_ORDERS_SHOWN,
  type Order,
  type OrderProgress,
  type SeatOrder,
  type SessionState,
  type StopCause,
  type UpOrder,
} from "../contract/index.ts";
import type { StalledCall } from "../runtime/activities.ts";
import { endCurrentBoot } from "../session/boot.ts";
import { pinLatestAgent } from "../session/conversation.ts";
import { applyRecoveryChoice, withdrawDecision } from "../session/decisions.ts";
import { closeLaunch } from "../session/launch.ts";
import { enterLaunching, enterStopped } from "../session/phase.ts";
import { resetCrashCounters } from "../session/recovery.ts";
import { forgetRequiredFailures, forgetSteps } from "../session/setup.ts";
import { snapshotAtStop } from "../session/snapshots.ts";
import { emit, type Session } from "../session/state.ts";
import { hasUnreadTurns, resetSetback } from "../session/turns.ts";
import { settleDelivery } from "./delivery.ts";
import { readTurnOutcomes } from "./outcomes.ts";
import { withdrawHeartbeat } from "./queue.ts";

export interface Seat extends Session {
  /** The scope of the step that is under way. An order cancels it at any point. */
  step?: CancellationScope;
  /** A worker has asked for a roll-over, because this history began in an older format. */
  isOutdated?: boolean;
}

export function acceptOrder(seat: Seat, order: Order | undefined): void {
  const { state } = seat;
  if (!order || !["up", "down", "resume", "rm"].includes(order.do)) return;
  if ((order.sessionId ?? state.sessionId) !== state.sessionId) return;
  // A seat of the fleet file must not take over a child that has just taken its name.
  const isForOtherSeat = order.do === "up" && order.sessionId === undefined && state.team?.parentage;
  if (isForOtherSeat && !state.orders.waiting.some((each) => each.do === "rm")) {
    acknowledge(state, order.id);
    return;
  }
  // A budget is not the agent's concern, so a new one needs no restart.
  if (order.do === "up" && order.plan.budgetUsd !== state.plan.budgetUsd)
    state.plan = { ...state.plan, budgetUsd: order.plan.budgetUsd };
  queueOrder(seat, order);
}

/** Queues an order and cancels the current step, unless the order is a repeat or would change nothing. */
export function queueOrder({ state, step, calls }: Seat, order: SeatOrder): void {
  const { waiting, done } = state.orders;
  if (done.includes(order.id) || waiting.some(({ id }) => id === order.id)) return;
  // A person who has fixed what stalls a launch or a delivery should not have to wait for its next retry. So `up`
  // restarts that step, which adopts whatever it had started.
  const isFailing = ({ call, subject }: StalledCall): boolean =>
    subject !== undefined && (state.phase.is === "launching" || call.startsWith("deliver "));
  const endsPause = order.do === "up" && calls.stalled.some(isFailing);
  if (waiting.length === 0 && isNoOp(state, order) && !(endsPause && !state.beganInFormat1)) {
    acknowledge(state, order.id);
  } else {
    waiting.push(order);
    step?.cancel();
  }
}

export async function applyOrder(session: Session, order: SeatOrder): Promise<void> {
  const { state } = session;
  if (!isNoOp(state, order)) {
    if (order.do === "up") await applyUp(session, order);
    else if (order.do === "restart") await applyRestart(session);
    else if (order.do === "answer")
      await haltSeat(session).then(() => applyRecoveryChoice(state, order.decision, order));
    else if (order.do === "resume") startAgain(state);
    else await applyDown(session, order.reason ?? "down");
  }
  acknowledge(state, order.id);
}

/** The answer to the `order` query. */
export const orderProgressOf = ({ orders }: SessionState, id: string): OrderProgress => ({
  isWaiting: orders.waiting.some((order) => order.id === id),
  lastDone: orders.done.at(-1) ?? "",
});

const forcesRestart = ({ restart, rerunSetup }: UpOrder): boolean => restart || rerunSetup;

function isNoOp({ phase: { is: phase, launch }, plan, turns, team }: SessionState, order: SeatOrder): boolean {
  const awaitsParent = phase === "stopped" && team?.stoppedBy === "parent";
  if (order.do === "restart") return phase !== "running";
  if (order.do === "resume") return !awaitsParent;
  // A child that has failed, or that someone has stopped on purpose, must not come back with its parent.
  if (order.do === "down" && order.reason === "parent") return phase === "stopped" || phase === "failed";
  if (order.do !== "up") return order.do === "down" && phase === "stopped" && !awaitsParent;
  if (turns.setback?.is === "asking") return false;
  // While there is no agent to disturb, an edited file takes effect: it may fix what holds the seat up.
  const takesEdit = (!launch || launch.closed) && order.plan.definition !== plan.definition;
  return (phase === "running" || (phase === "launching" && !takesEdit)) && !forcesRestart(order);
}

function acknowledge({ orders }: SessionState, id: string): void {
  orders.done = [...orders.done, id].slice(-MAX_ORDERS_SHOWN);
}

async function applyUp(session: Session, order: UpOrder): Promise<void> {
  const { state } = session;
  if ((state.phase.is === "deciding" || state.decisions.live?.reason === "turn-failed") && !forcesRestart(order)) {
    // The decision stays open. Whatever its answer starts will use the newest file.
    state.plan = order.plan;
    return;
  }
  await haltSeat(session);
  state.plan = order.plan;
  // Asking for a restart is how a person moves a conversation to an edited preset or another backend.
  if (order.restart && state.conversations.pinned.agent.name === order.plan.agent.name) pinLatestAgent(state);
  if (order.rerunSetup) forgetSteps(state);
  if (forcesRestart(order)) resetSetback(state);
  startAgain(state);
}

function startAgain(state: SessionState): void {
  if (state.team) state.team.stoppedBy = undefined;
  forgetRequiredFailures(state);
  resetCrashCounters(state.crashes);
  state.note = null;
  enterLaunching(state);
}

async function applyRestart(session: Session): Promise<void> {
  await haltSeat(session);
  enterLaunching(session.state);
}

async function applyDown(session: Session, reason: "down" | "decision" | "fleet" | StopCause): Promise<void> {
  const { state } = session;
  const wasRunning = state.phase.is === "running";
  await haltSeat(session);
  state.note = null;
  resetSetback(state);
  enterStopped(state);
  if (state.team && reason !== "decision") state.team.stoppedBy = reason === "down" ? "person" : reason;
  emit(state, "session:stop", { reason: reason === "fleet" ? "down" : reason });
  if (wasRunning) await snapshotAtStop(state);
  // Whoever has stopped the seat then lists its children, and must find them all.
  const isSpawning = (): boolean => state.team?.calls.waiting.some(({ tool }) => tool === "spawn") ?? false;
  if (isSpawning()) await condition(() => !isSpawning() || Boolean(state.host.outage));
}

/** Brings the seat to rest, from whatever point an order found it at. */
export async function haltSeat(session: Session): Promise<void> {
  withdrawDecision(session.state);
  await endCurrentBoot(session);
  await settleDelivery(session);
  const { launch } = session.state.phase;
  if (launch && hasUnreadTurns(launch)) await readTurnOutcomes(session, launch);
  withdrawHeartbeat(session.state);
  closeLaunch(session.state, { onPurpose: true });
}
