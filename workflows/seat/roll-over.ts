import { makeContinueAsNewFunc, workflowInfo } from "@temporalio/workflow";
import { WORKFLOW_TASK_TIMEOUT } from "../contract/names.ts";
import { VIEW_MEMO } from "../contract/session.ts";
import { viewOf } from "../session/view.ts";
import type { SeatInput } from "./input.ts";

/** A new worker replays each seat's history before it can act, so histories are kept short. */
export const HISTORY_LIMIT = 1000;

export function isRollOverDue(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return continueAsNewSuggested || historyLength > HISTORY_LIMIT;
}

/** Goes on in a new history. The agent's process knows nothing of it. */
export function rollOver(input: SeatInput): Promise<never> {
  const memo = { [VIEW_MEMO]: viewOf(input.state) };
  return makeContinueAsNewFunc<(input: SeatInput) => Promise<void>>({
    memo,
    workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
  })(input);
}
