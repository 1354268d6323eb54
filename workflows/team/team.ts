// A seat's work in a team. Start here, then read tool-calls.ts (what its agent asks for) and letters.ts (what it owes
// other seats).
//
// Each task acts on what the state says is still to be done, and marks it done afterwards. Each effect has a key that
// is chosen first. So after any crash a task simply does its work again, and that work happens once.

import { condition } from "@temporalio/workflow";
import type { Answer } from "../contract/index.ts";
import { haltSeat, type Seat } from "../seat/orders.ts";
import { recordAnswer, recordWithdrawal } from "../session/decisions.ts";
import { isSpendingStale } from "../session/team.ts";
import { actOnBudgetChoice, askAboutBudget, trackSpending } from "./budget.ts";
import { removeChildren, stopAndResumeChildren } from "./children.ts";
import { hasUntoldRequests, postLetters, reportEndings, reportRemoval } from "./letters.ts";
import { type Member, memberOf } from "./member.ts";
import { askAgentQuestions, noteAnswer } from "./questions.ts";
import { fireReminders } from "./reminders.ts";
import { isValidAnswer } from "./standing-decisions.ts";
import { endRefusals, serveToolCalls } from "./tool-calls.ts";

const TASKS: ((member: Member) => Promise<never>)[] = [
  serveToolCalls,
  endRefusals,
  postLetters,
  reportEndings,
  stopAndResumeChildren,
  askAgentQuestions,
  fireReminders,
  trackSpending,
  askAboutBudget,
];

/** Background task: runs the team's tasks, once the seat has anything to do with a team or a budget. */
export async function runTeam(seat: Seat): Promise<unknown> {
  const { state } = seat;
  await condition(() => Boolean(state.team ?? state.plan.team ?? state.plan.budgetUsd) || hasUntoldRequests(state));
  const member = memberOf(seat);
  return Promise.all(TASKS.map((task) => task(member)));
}

/** Handles the `decide` signal, and returns whether it was meant for an open question or budget. */
export function acceptStandingAnswer(seat: Seat, answer: Partial<Answer> | undefined): boolean {
  const { state } = seat;
  const decision = state.decisions.standing?.find(({ id }) => id === answer?.decision);
  if (decision && isValidAnswer(decision, answer)) {
    recordAnswer(state, decision, answer.choice, answer);
    if (decision.reason === "question") noteAnswer(memberOf(seat), answer);
    else actOnBudgetChoice(memberOf(seat), answer);
  }
  return decision !== undefined;
}

/** Settles a seat's affairs before it is removed. Its replies are posted while the store still has their texts. */
export async function leaveTeam(seat: Seat): Promise<void> {
  const member = memberOf(seat);
  const { state, team } = member;
  team.isLeaving = true;
  for (const decision of state.decisions.standing ?? []) recordWithdrawal(state, decision);
  await haltSeat(seat);
  await condition(() => team.calls.waiting.length === 0);
  await removeChildren(member);
  await reportRemoval(seat);
  await condition(() => !isSpendingStale(state));
}
