import { condition } from "@temporalio/workflow";
import { takeAnswer } from "./decision.ts";
import type { SessionState } from "./state.ts";

/** Waits, with nothing running, until a person has answered, the time for that is up, or `orElse` holds. */
export async function awaitDecision(state: SessionState, orElse: () => boolean = () => false): Promise<void> {
  const { decision, plan } = state;
  if (!decision) return;
  const isOver = (): boolean => state.decision !== decision || orElse();
  if (plan.decisionTimeoutMs === undefined) return condition(isOver);

  const left = Date.parse(decision.since) + plan.decisionTimeoutMs - Date.now();
  if (await condition(isOver, Math.max(1, left))) return;
  takeAnswer(state, { decision: decision.id, choice: "stop", by: "decision_timeout" });
}
