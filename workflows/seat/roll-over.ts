import { makeContinueAsNewFunc, workflowInfo } from "@temporalio/workflow";
import { WORKFLOW_TASK_TIMEOUT } from "../contract/names.ts";
import { limitsOf } from "../contract/plan.ts";
import { VIEW_MEMO } from "../contract/session.ts";
import type { SessionState } from "../session/state.ts";
import { firstView, type SeatInput } from "./input.ts";

export function isHistoryLong({ plan }: SessionState): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > limitsOf(plan).historyEvents;
}

/** Goes on in a new history. The agent's process knows nothing of it. */
export function rollOver(input: SeatInput): Promise<never> {
  return makeContinueAsNewFunc<(input: SeatInput) => Promise<void>>({
    memo: { [VIEW_MEMO]: firstView(input) },
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
  })(input);
}
