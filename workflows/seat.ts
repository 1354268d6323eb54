import { CancellationScope, condition, isCancellation } from "@temporalio/workflow";
import { needsHost, place } from "./cluster/place.ts";
import { beat } from "./seat/heartbeat.ts";
import { firstInput, type SeatInput } from "./seat/input.ts";
import { surviveHost } from "./seat/lost-host.ts";
import { acceptMessages, deliver, nextMessage } from "./seat/messages.ts";
import { acceptOrders, halt, type Orders, obey } from "./seat/orders.ts";
import { isRollOverDue, rollOver } from "./seat/roll-over.ts";
import { acceptVisits, awaitRevival, idleUntil } from "./seat/suspend.ts";
import { awaitDecision } from "./session/await-decision.ts";
import { bringUp } from "./session/bring-up.ts";
import { endSession } from "./session/end.ts";
import { awaitReady, clearAgent, closeLaunch } from "./session/launch.ts";
import { captureFromListing } from "./session/listing.ts";
import { openSession, refuseUnsealed, type Session } from "./session/session.ts";
import { takeSnapshots } from "./session/snapshots.ts";
import { isAgentUp } from "./session/state.ts";

/** One seat, from its first `up` to its `rm`. It stays open while stopped, so that retention never takes it. */
export async function seat(input: SeatInput): Promise<void> {
  refuseUnsealed(input);
  const session = openSession(input.state);
  const orders = acceptOrders(input.state, input.orders);
  acceptMessages(input.state);
  acceptVisits(input.state);
  for (const chore of [captureFromListing, takeSnapshots, beat]) {
    void CancellationScope.nonCancellable(() => chore(session));
  }

  if (!input.state.plan.placement) return liveToEnd(session, orders);
  await Promise.race([
    liveToEnd(session, orders),
    CancellationScope.nonCancellable(() => surviveHost(session, orders)),
  ]);
}

async function liveToEnd(session: Session, orders: Orders): Promise<void> {
  try {
    await live(session, orders);
  } catch (error) {
    // Someone cancelled the workflow itself. No agent may run on with nobody to look after it.
    if (isCancellation(error)) await CancellationScope.nonCancellable(() => halt(session));
    throw error;
  }

  await endSession(session);
  // An `up` that came in behind the `rm` was accepted too, and begins the next session of this name.
  const next = orders.waiting.find((order) => order.do === "up");
  if (next) await rollOver(firstInput(next, orders.waiting.slice(orders.waiting.indexOf(next) + 1)));
}

async function live(session: Session, orders: Orders): Promise<void> {
  for (;;) {
    const [order] = orders.waiting;
    if (order?.do === "rm") return;
    if (order) {
      await obey(session, order);
      orders.waiting.shift();
    } else if (isRollOverDue()) {
      await session.published();
      await rollOver({ state: session.state, orders: orders.waiting });
    } else {
      await orders.unlessOrdered(() => advance(session));
    }
  }
}

/** Takes the seat one step on from its phase. */
function advance(session: Session): Promise<void> {
  switch (session.state.phase) {
    case "launching":
      return needsHost(session.state) ? place(session.state, isRollOverDue) : bringUp(session);
    case "running":
      return serve(session);
    case "deciding":
      return awaitDecision(session.state, isRollOverDue);
    case "suspended":
      return awaitRevival(session.state, isRollOverDue);
    case "stopped":
    case "failed":
      return condition(isRollOverDue);
  }
}

async function serve(session: Session): Promise<void> {
  const { state } = session;
  // One that was handed to a silent host would be in doubt, should the seat move.
  const due = (): ReturnType<typeof nextMessage> => (state.silence ? undefined : nextMessage(state));
  await awaitReady(state);
  await idleUntil(session, () => !isAgentUp(state) || due() !== undefined || isRollOverDue());
  if (state.phase === "suspended") return;

  const message = due();
  if (message) {
    await deliver(session, message);
  } else if (!isAgentUp(state)) {
    await clearAgent(session);
    closeLaunch(state, { onPurpose: false });
    state.phase = "launching";
  }
}
