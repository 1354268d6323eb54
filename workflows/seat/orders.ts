import type { Order, UpOrder } from "../contract/session.ts";
import { endBoot } from "../session/boot.ts";
import { pinLatestAgent } from "../session/conversation.ts";
import { withdrawDecision } from "../session/decision.ts";
import { emit } from "../session/journal.ts";
import { closeLaunch } from "../session/launch.ts";
import { enterLaunching, enterStopped } from "../session/phase.ts";
import { resetCrashCounters } from "../session/recovery.ts";
import type { Session } from "../session/session.ts";
import { forgetRequiredFailures } from "../session/setup.ts";
import { snapshotAtStop } from "../session/snapshots.ts";
import type { SessionState } from "../session/state.ts";
import { forgetSteps } from "../session/step.ts";
import { withdrawHeartbeat } from "./heartbeat.ts";
import { settleDelivery } from "./messages.ts";

const DONE_KEPT = 64;

/** What people have asked of a seat. */
export interface Orders {
  /** The first stays here until it is carried out. */
  waiting: Order[];
  /** The ids of the last ones that were carried out. */
  done: string[];
  /** Someone has come to attach since the agent became idle. */
  visited: boolean;
}

/** Queues the order, and says whether it did. A repeat, or an order that would change nothing, is not queued. */
export function acceptOrder(state: SessionState, order: Order | undefined): boolean {
  const { waiting, done } = state.orders;
  if (!order || !["up", "down", "rm"].includes(order.do)) return false;
  if (done.includes(order.id) || waiting.some(({ id }) => id === order.id)) return false;
  if (waiting.length === 0 && isAlreadySo(state, order)) {
    acknowledge(state, order.id);
    return false;
  }
  waiting.push(order);
  return true;
}

export async function applyOrder(session: Session, order: Order): Promise<void> {
  const { state } = session;
  if (!isAlreadySo(state, order)) {
    if (order.do === "up") await up(session, order);
    else await down(session);
  }
  acknowledge(state, order.id);
}

const disturbs = ({ restart, rerunSetup }: UpOrder): boolean => restart || rerunSetup;

function isAlreadySo({ phase: { is: phase, launch }, plan }: SessionState, order: Order): boolean {
  if (order.do !== "up") return order.do === "down" && phase === "stopped";
  // While there is no agent to disturb, an edited file takes effect: it may be the cure for what holds the seat up.
  const takesEdit = (!launch || launch.closed) && order.plan.definition !== plan.definition;
  return (phase === "running" || (phase === "launching" && !takesEdit)) && !disturbs(order);
}

function acknowledge({ orders }: SessionState, id: string): void {
  orders.done = [...orders.done, id].slice(-DONE_KEPT);
}

async function up(session: Session, order: UpOrder): Promise<void> {
  const { state } = session;
  if (state.phase.is === "deciding" && !disturbs(order)) {
    // The question stands. Whatever the answer starts, it starts from the newest file.
    state.plan = order.plan;
    return;
  }
  await halt(session);
  state.plan = order.plan;
  // Asking for a restart is how a person moves a conversation to an edited preset or another backend.
  if (order.restart && state.conversations.pinned.agent.name === order.plan.agent.name) pinLatestAgent(state);
  if (order.rerunSetup) forgetSteps(state);
  forgetRequiredFailures(state);
  resetCrashCounters(state.crashes);
  state.note = null;
  enterLaunching(state);
}

async function down(session: Session): Promise<void> {
  const { state } = session;
  const wasRunning = state.phase.is === "running";
  await halt(session);
  state.note = null;
  enterStopped(state);
  emit(state, "session:stop", { reason: "down" });
  if (wasRunning) await snapshotAtStop(state);
}

/** Brings the seat to rest from wherever an order found it. */
export async function halt(session: Session): Promise<void> {
  withdrawDecision(session.state);
  await endBoot(session);
  await settleDelivery(session);
  withdrawHeartbeat(session.state);
  closeLaunch(session.state, { onPurpose: true });
}
