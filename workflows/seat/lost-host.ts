import { condition } from "@temporalio/workflow";
import { letGo } from "../cluster/let-go.ts";
import { awaitLoss } from "../cluster/silence.ts";
import { awaitDecision } from "../session/await-decision.ts";
import { goFresh } from "../session/conversation.ts";
import { requestHostLost, withdrawHostLost } from "../session/decision.ts";
import type { Session } from "../session/session.ts";
import { emit, type SessionState, type Silence } from "../session/state.ts";
import type { Orders } from "./orders.ts";
import { rollOver } from "./roll-over.ts";

/** Runs beside the seat, whose own work waits on a lost host for good. It returns only by rolling over. */
export async function surviveHost(session: Session, orders: Orders): Promise<never> {
  const { state } = session;
  for (;;) {
    const silence = await awaitLoss(state);
    await awaitVerdict(state, silence, orders);
    const verdict = state.silence?.verdict;
    if (verdict) await rollOver({ state: await carryOut(session, verdict), orders: orders.waiting });
  }
}

/** Asks once the seat needs its host. Gives no verdict where the host returns, or the person would wait again. */
async function awaitVerdict(state: SessionState, silence: Silence, orders: Orders): Promise<void> {
  const isRemoved = (): boolean => orders.waiting[0]?.do === "rm";
  const isOrderStuck = (): boolean => isRemoved() || (orders.waiting.length > 0 && Boolean(state.boot ?? state.launch));
  const isOver = (): boolean => state.silence !== silence || silence.verdict !== undefined;
  const isWanted = (): boolean => state.phase === "launching" || state.phase === "running";

  await condition(() => isOver() || isOrderStuck() || isWanted());
  if (!isOver() && !isOrderStuck()) {
    if (!state.decision) requestHostLost(state);
    await awaitDecision(state, isOrderStuck);
  }
  if (isOver() || !isOrderStuck()) return;
  withdrawHostLost(state);
  silence.verdict = { do: isRemoved() ? "remove" : "obey", by: null };
}

function carryOut(session: Session, verdict: NonNullable<Silence["verdict"]>): Promise<SessionState> {
  switch (verdict.do) {
    case "fresh":
      return letGo(session, "leave", (state) => goFresh(state, { reason: "host-lost", by: verdict.by }));
    case "stop":
      return letGo(session, "stop", (state) => {
        state.phase = "stopped";
        emit(state, "session:stop", { reason: "decision" });
      });
    case "remove":
      return letGo(session, "discard");
    case "obey":
      return letGo(session, "stop", (state) => {
        // The order may have got half-way, and is carried out anew.
        if (session.state.boot) state.phase = "launching";
      });
  }
}
