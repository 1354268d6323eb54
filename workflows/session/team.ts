// The part of a seat's team that the rest of the session must know of: which requests await a reply, and whether a
// budget holds the queue. The tasks that act on it are in team/.

import {
  displayIdOf,
  limitsOf,
  OWN_ID_PREFIX,
  type QueuedMessage,
  type RequestOutcome,
  type SessionState,
  type Spending,
  type TeamRemains,
  type TeamState,
  type TeamView,
} from "../contract/index.ts";
import { totalUsageOf } from "./usage.ts";

/** Returns the seat's team, and first creates that part of the state if there is none. */
export function teamOf(state: SessionState): TeamState {
  state.team ??= {
    calls: { waiting: [], done: [], sentAt: [] },
    children: [],
    owed: [],
    outbox: [],
    reports: { last: null, count: 0 },
    reminders: [],
    questions: [],
    budget: {
      costs: [],
      // Nothing says when the earlier costs arose, so they count against no budget.
      countedUsd: totalUsageOf(state)?.costUsd ?? 0,
      grantedAt: 0,
      stored: null,
      summary: null,
      asked: 0,
      served: 0,
    },
  };
  return state.team;
}

/** Notes that a message has left the queue. If it is another seat's request, that seat is now owed a reply. */
export function oweReply(state: SessionState, message: QueuedMessage): void {
  const { from, id: request } = message;
  if (from?.kind !== "request" || teamOf(state).owed.some((each) => each.request === request)) return;
  const to = { name: from.name, sessionId: from.sessionId };
  teamOf(state).owed.push({ to, request, key: from.key, awaited: [displayIdOf(message)], turns: [] });
}

/** Puts in the outbox each reply that the outcome of these messages settles. */
export function settleReplies(
  { team, sessionId }: SessionState,
  messages: readonly string[],
  outcome: RequestOutcome,
  turn?: string,
): void {
  if (!team) return;
  for (const owed of team.owed.filter(({ awaited }) => awaited.some((id) => messages.includes(id)))) {
    const { to, request, key, turns } = owed;
    if (turn) turns.push(turn);
    owed.awaited = owed.awaited.filter((id) => !messages.includes(id));
    if (outcome !== "answered") owed.isPartial = true;
    if (owed.awaited.length > 0) continue;
    // Without an answer that was withdrawn, the reply is what the other turns say.
    const isAnswered = outcome === "answered" || (outcome === "withdrawn" && turns.length > 0);
    team.owed = team.owed.filter((each) => each !== owed);
    team.outbox.push({
      is: "reply",
      to,
      label: replyLabel(sessionId, request),
      outcome: isAnswered ? "answered" : outcome,
      turns,
      key,
      isPartial: isAnswered && owed.isPartial,
    });
  }
}

const replyLabel = (sessionId: string, request: string): string => `${OWN_ID_PREFIX}reply-${sessionId}-${request}`;

/**
 * Puts a seat that has lost its record back in its tree. Nothing says which requests it had replied to, so each gets
 * word that its reply is lost. That has the reply's own id, and so reaches only a seat that has had no reply.
 */
export function restoreTeam(state: SessionState, remains: TeamRemains): void {
  const { parentage, children, requests, reminders, spending } = remains;
  state.turns.spent = spending?.usage ?? null;
  const team = teamOf(state);
  team.budget.costs = spending?.costs ?? [];
  team.budget.grantedAt = spending?.budget?.since ?? 0;
  team.parentage = parentage;
  team.reminders = reminders;
  team.children = children.map((child) => ({ ...child, ordered: "down" }));
  team.outbox = requests.map(({ request, from: { name, sessionId, key } }) => {
    const label = replyLabel(state.sessionId, request);
    return { is: "reply", to: { name, sessionId }, label, outcome: "lost", turns: [], key };
  });
  // Its earlier reports are not known, and a new one must not take the id of one of those.
  team.reports.count = state.counter;
}

export const ownBudgetOf = ({ plan, team }: SessionState): Spending["budget"] =>
  plan.budgetUsd === undefined ? undefined : { limitUsd: plan.budgetUsd, since: team?.budget.grantedAt ?? 0 };

/** What has changed about the seat's spending since the store last heard of it. */
export function spendingChangeOf(state: SessionState): "usage" | "budget" | null {
  const { stored } = state.team?.budget ?? {};
  const differs = (a: unknown, b: unknown): boolean => JSON.stringify(a) !== JSON.stringify(b);
  if (differs(ownBudgetOf(state), stored?.budget)) return "budget";
  return !stored || differs(totalUsageOf(state), stored.usage) ? "usage" : null;
}

/** Whether the seat's summary of its tree's spending is out of date. A seat that is alone and has no budget needs none. */
export function isSpendingStale(state: SessionState): boolean {
  const { team, plan } = state;
  if (!team || !(team.parentage || team.children.length > 0 || team.budget.stored || plan.budgetUsd)) return false;
  return team.budget.served < team.budget.asked || spendingChangeOf(state) !== null;
}

/** Whether a budget may cover the seat. A new child does not know yet. */
export const isBudgeted = ({ team, plan }: SessionState): boolean =>
  plan.budgetUsd !== undefined || (team?.budget.summary?.isBudgeted ?? team?.parentage !== undefined);

export const isOverBudget = ({ team }: SessionState): boolean => Boolean(team?.budget.summary?.exhausted);

/** No turn may begin while a budget is used up, or before the latest costs have been added up. */
export const isHeldByBudget = (state: SessionState): boolean =>
  isOverBudget(state) || (isBudgeted(state) && isSpendingStale(state));

export function teamViewOf({ team, plan, phase }: SessionState, hasUnreadTurns: boolean): TeamView | undefined {
  if (!team) return undefined;
  const { parentage, progress, stoppedBy, budget } = team;
  const { usage, isCostPartial, spentUsd = 0, exhausted } = budget.summary ?? {};
  return {
    parentage,
    progress,
    usage: usage ?? undefined,
    isCostPartial,
    budget: plan.budgetUsd === undefined ? undefined : { limitUsd: plan.budgetUsd, spentUsd },
    // The turn that has used up the budget is not held, and its outcome is about to be read.
    heldBy: hasUnreadTurns ? undefined : exhausted?.name,
    stoppedBy: phase.is === "stopped" && (stoppedBy === "parent" || stoppedBy === "tool") ? stoppedBy : undefined,
  };
}

/** The note of a seat whose queue an ancestor's budget holds. The ancestor itself has a decision instead. */
export function describeBudgetHold({ team, sessionId, phase }: SessionState): string | null {
  const owner = team?.budget.summary?.exhausted;
  if (!owner || owner.sessionId === sessionId || phase.is === "stopped") return null;
  return `Its messages wait, since ${owner.name} has reached its budget. See: holdfast decisions`;
}

export function describeRefusals({ team, plan, name }: SessionState): string | null {
  const until = team?.calls.refusedUntil;
  if (until === undefined) return null;
  const limit = `the limit of ${limitsOf(plan).messagesPerHour} messages and reminders an hour`;
  return `It has reached ${limit}, so more are refused until ${new Date(until).toISOString()}. See: holdfast messages ${name}`;
}
