// A question and a budget are "standing" decisions: the seat goes on beside them, and may ask others meanwhile.

import { condition } from "@temporalio/workflow";
import type { Answer, Choice, Decision } from "../contract/index.ts";
import { recordAnswer, recordWithdrawal, requestStandingDecision } from "../session/decisions.ts";
import { isAtRest } from "../session/phase.ts";
import type { Member } from "./member.ts";

interface StandingDecision extends Pick<Decision, "reason" | "choices"> {
  /** What to ask now, or nothing while there is no cause. */
  message(): string | undefined;
  /** Whether the cause of the open decision has gone. */
  isObsolete(): boolean;
  /** What `decision_timeout` chooses. */
  fallback: Choice;
  act(answer: Answer): void;
}

/** Keeps a decision open for as long as it has a cause. A stop withdraws it, and the next start asks it again. */
export async function keepAsking({ state, team }: Member, standing: StandingDecision): Promise<never> {
  const { reason, choices, fallback } = standing;
  const findOpen = (): Decision | undefined => state.decisions.standing?.find((each) => each.reason === reason);
  const mayAsk = (): boolean => !isAtRest(state) && state.orders.waiting.length === 0 && !team.isLeaving;
  for (;;) {
    await condition(() => findOpen() !== undefined || (mayAsk() && standing.message() !== undefined));
    const decision = findOpen();
    if (!decision) {
      const message = mayAsk() && standing.message();
      if (message) requestStandingDecision(state, { reason, message, choices });
      continue;
    }

    const { decisionTimeoutMs } = state.plan;
    const isMoot = (): boolean => isAtRest(state) || standing.isObsolete();
    const isOver = (): boolean => findOpen() !== decision || isMoot();
    if (decisionTimeoutMs === undefined) await condition(isOver);
    else await condition(isOver, Math.max(1, Date.parse(decision.since) + decisionTimeoutMs - Date.now()));
    if (findOpen() !== decision) continue;
    if (isMoot()) {
      recordWithdrawal(state, decision);
    } else if (Date.now() >= Date.parse(decision.since) + (decisionTimeoutMs ?? Number.POSITIVE_INFINITY)) {
      const answer = { decision: decision.id, choice: fallback, by: "decision_timeout" };
      recordAnswer(state, decision, fallback, answer);
      standing.act(answer);
    }
  }
}

export function isValidAnswer({ choices }: Decision, answer: Partial<Answer> | undefined): answer is Answer {
  if (!answer?.choice || !choices.includes(answer.choice)) return false;
  return answer.choice !== "answer" || (typeof answer.note === "string" && answer.note.trim() !== "");
}
