import { CancellationScope, defineSignal, isCancellation, setHandler } from "@temporalio/workflow";
import { type Order, SIGNALS, type UpOrder } from "../contract/session.ts";
import { endBoot } from "../session/boot.ts";
import { withdrawDecision } from "../session/decision.ts";
import { closeLaunch } from "../session/launch.ts";
import type { Session } from "../session/session.ts";
import { forgetRequiredFailures } from "../session/setup.ts";
import { snapshotAtStop } from "../session/snapshots.ts";
import { emit, forgive, type SessionState } from "../session/state.ts";
import { withdrawHeartbeat } from "./heartbeat.ts";
import { settleDelivery } from "./messages.ts";

const OBEYED_KEPT = 64;

/** The orders that wait. The first stays here until it is carried out. */
export interface Orders {
  waiting: Order[];
  /** Does the work, or drops it wherever it stands as soon as an order comes. */
  unlessOrdered(work: () => Promise<void>): Promise<void>;
}

export function acceptOrders(state: SessionState, waiting: Order[]): Orders {
  let current: CancellationScope | undefined;
  setHandler(defineSignal<[Order?]>(SIGNALS.order), (order) => {
    if (!order || !["up", "down", "rm"].includes(order.do)) return;
    if (state.obeyed.includes(order.id) || waiting.some(({ id }) => id === order.id)) return;
    if (waiting.length === 0 && isAlreadySo(state, order)) return acknowledge(state, order);
    waiting.push(order);
    current?.cancel();
  });
  return {
    waiting,
    async unlessOrdered(work) {
      current = new CancellationScope();
      try {
        await current.run(work);
      } catch (error) {
        if (!isCancellation(error) || waiting.length === 0) throw error;
      }
      current = undefined;
    },
  };
}

export async function obey(session: Session, order: Order): Promise<void> {
  const { state } = session;
  if (!isAlreadySo(state, order)) {
    if (order.do === "up") await up(session, order);
    else await down(session);
  }
  acknowledge(state, order);
}

const disturbs = ({ restart, rerunSetup }: UpOrder): boolean => restart || rerunSetup;

function isAlreadySo({ phase, launch, plan }: SessionState, order: Order): boolean {
  if (order.do !== "up") return order.do === "down" && phase === "stopped";
  // While there is no agent to disturb, an edited file takes effect: it may be the cure for what holds the seat up.
  const takesEdit = (!launch || launch.closed) && order.plan.definition !== plan.definition;
  return (phase === "running" || (phase === "launching" && !takesEdit)) && !disturbs(order);
}

function acknowledge(state: SessionState, { id }: Order): void {
  state.obeyed = [...state.obeyed, id].slice(-OBEYED_KEPT);
}

async function up(session: Session, order: UpOrder): Promise<void> {
  const { state } = session;
  if (state.phase === "deciding" && !disturbs(order)) {
    // The question stands. Whatever the answer starts, it starts from the newest file.
    state.plan = order.plan;
    return;
  }
  await halt(session);
  state.plan = order.plan;
  // Asking for a restart is how a person moves a conversation to an edited preset or another backend.
  if (order.restart && state.pinned.agent.name === order.plan.agent.name) {
    state.pinned = { config: order.plan.config, agent: order.plan.agent };
  }
  if (order.rerunSetup) state.steps = [];
  forgetRequiredFailures(state);
  forgive(state);
  state.phase = "launching";
}

async function down(session: Session): Promise<void> {
  const wasRunning = session.state.phase === "running";
  await halt(session);
  Object.assign(session.state, { phase: "stopped", note: null });
  emit(session.state, "session:stop", { reason: "down" });
  if (wasRunning) await snapshotAtStop(session.state);
}

/** Brings the seat to rest from wherever an order found it. */
export async function halt(session: Session): Promise<void> {
  withdrawDecision(session.state);
  await endBoot(session);
  await settleDelivery(session);
  withdrawHeartbeat(session.state);
  closeLaunch(session.state, { onPurpose: true });
}
