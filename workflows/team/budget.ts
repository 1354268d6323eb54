// Adds up what a tree of seats has used, and enforces `budget_usd`.
//
// Each seat writes its own costs to the store, and reads those of its whole tree. A signal says only "look again". So
// no cost is counted twice or lost with a signal, and a budgeted seat looks before each turn that follows a change.

import { condition } from "@temporalio/workflow";
import { type Answer, type SessionState, type Spending, TEAM_LIMITS } from "../contract/index.ts";
import { queueOrder } from "../seat/orders.ts";
import { liveLaunch } from "../session/phase.ts";
import { isBudgeted, isSpendingStale, ownBudgetOf, spendingChangeOf } from "../session/team.ts";
import { totalUsageOf } from "../session/usage.ts";
import type { Member } from "./member.ts";
import { keepAsking } from "./standing-decisions.ts";

const MAX_COSTS_KEPT = 200;
const QUARTER_HOUR_MS = 15 * 60_000;

/** Handles the `spending` signal. */
export function refreshSpending({ team }: SessionState): void {
  if (team) team.budget.asked++;
}

/** Background task: keeps the store's record of this seat, and the seat's summary of its tree, up to date. */
export async function trackSpending(member: Member): Promise<never> {
  const { state, team, self, activities } = member;
  const { budget } = team;
  // Some apps report each request's usage. Without a budget, once for each turn is enough.
  const canWait = (): boolean =>
    !isBudgeted(state) && budget.served === budget.asked && liveLaunch(state)?.report.status.activity === "working";
  const isDue = (): boolean => isSpendingStale(state) && !canWait() && !state.sandbox.isEnding;
  for (;;) {
    const validUntil = budget.summary?.validUntil;
    if (!validUntil) await condition(isDue);
    else if (!(await condition(isDue, Math.max(1, validUntil - Date.now())))) budget.asked++;

    const [{ asked }, own] = [budget, enterNewCosts(member)];
    budget.summary = await activities.syncSpending(self, own, spendingChangeOf(state));
    budget.stored = { usage: own.usage, budget: own.budget };
    budget.served = asked;
  }
}

function enterNewCosts({ state, team: { budget, parentage } }: Member): Spending {
  const usage = totalUsageOf(state);
  const newUsd = (usage?.costUsd ?? 0) - budget.countedUsd;
  if (newUsd > 0) {
    budget.costs = addCost(budget.costs, Date.now(), newUsd);
    budget.countedUsd = usage?.costUsd ?? 0;
  }
  const { name, sessionId } = state;
  const { reportsCost } = state.conversations.pinned.agent;
  const parentSessionId = parentage?.parent.sessionId ?? null;
  return { name, sessionId, parentSessionId, usage, reportsCost, costs: budget.costs, budget: ownBudgetOf(state) };
}

/**
 * Adds a cost, and drops those that have left the window. In a long list, the costs of each quarter of an hour are
 * merged at the time of the last, so that none stops counting early.
 */
export function addCost(costs: Spending["costs"], now: number, usd: number): Spending["costs"] {
  const kept: Spending["costs"] = [...costs.filter(([at]) => at > now - TEAM_LIMITS.budgetWindowMs), [now, usd]];
  if (kept.length <= MAX_COSTS_KEPT) return kept;
  const merged = new Map<number, Spending["costs"][number]>();
  for (const [at, amount] of kept) {
    const quarter = Math.floor(at / QUARTER_HOUR_MS);
    merged.set(quarter, [at, amount + (merged.get(quarter)?.[1] ?? 0)]);
  }
  return [...merged.values()];
}

/** Background task: asks a person while the seat's own budget is used up. */
export function askAboutBudget(member: Member): Promise<never> {
  const { state, team } = member;
  const isUsedUp = (): boolean => team.budget.summary?.exhausted?.sessionId === state.sessionId;
  const message = (): string | undefined => {
    const { summary, stored } = team.budget;
    if (!summary || !stored?.budget || !isUsedUp() || spendingChangeOf(state) === "budget") return undefined;
    const who = state.plan.team?.spawn.length ? "it and its descendants have" : "it has";
    const amounts = `${formatUsd(summary.spentUsd)} of its budget of ${formatUsd(stored.budget.limitUsd)}`;
    return `${who} spent ${amounts} in 24 hours, so no new turn begins.`;
  };
  return keepAsking(member, {
    reason: "budget",
    choices: ["continue", "stop"],
    message,
    isObsolete: () => !isUsedUp(),
    fallback: "stop",
    act: (answer) => actOnBudgetChoice(member, answer),
  });
}

export function actOnBudgetChoice({ seat, team }: Member, { decision, choice }: Answer): void {
  if (choice === "continue") team.budget.grantedAt = Date.now();
  else queueOrder(seat, { id: decision, do: "down", reason: "decision" });
}

const formatUsd = (usd: number): string => `$${usd < 0.01 ? Number(usd.toPrecision(2)) : usd.toFixed(2)}`;
