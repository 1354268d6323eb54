// What a tree of seats has spent. Each seat has one record under the tree's top session, which stays when the seat is
// removed. workflows/team/budget.ts says when this runs.

import {
  type Sender,
  SIGNALS,
  type Spending,
  type SpendingSummary,
  sumUsage,
  TEAM_LIMITS,
} from "../../workflows/contract/index.ts";
import { mapConcurrently } from "../platform/index.ts";
import { getRecord, putRecord, storeKeys } from "../store/index.ts";
import { type FleetLink, signalPeers } from "./peers.ts";

const MAX_CONCURRENT_READS = 16;
/** Below its limit, a budget's figure is only shown, so it is brought up to date at most this often. */
const MIN_REFRESH_MS = 3_600_000;

export async function syncSpending(
  link: FleetLink,
  from: Sender,
  own: Spending,
  change: "usage" | "budget" | null,
): Promise<SpendingSummary> {
  const { store } = link.host;
  const root = from.parentage?.rootSessionId ?? from.sessionId;
  if (change) await putRecord(store, storeKeys.spending(root, own.sessionId), own);
  const ids = (await store.list(storeKeys.spending(root))).filter((id) => id !== own.sessionId);
  const read = (id: string): Promise<Spending | undefined> => getRecord<Spending>(store, storeKeys.spending(root, id));
  const others = (await mapConcurrently(MAX_CONCURRENT_READS, ids, read)).filter((record) => record !== undefined);

  const summary = summarizeSpending(own, others, Date.now());
  if (change) {
    // The parent may have written no record yet.
    const parent = from.parentage?.parent;
    const ancestors = [...(parent ? [parent] : []), ...lineOf(own, others).slice(2)];
    const concernsAll = change === "budget" || summary.exhausted !== null;
    await signalPeers(link, concernsAll ? others : ancestors, SIGNALS.spending);
  }
  return summary;
}

/** Returns the seat, and then its ancestors. */
function lineOf(seat: Spending, tree: readonly Spending[]): Spending[] {
  const parent = tree.find(({ sessionId }) => sessionId === seat.parentSessionId);
  return parent ? [seat, ...lineOf(parent, tree)] : [seat];
}

function subtreeOf(seat: Spending, tree: readonly Spending[]): Spending[] {
  const children = tree.filter(({ parentSessionId }) => parentSessionId === seat.sessionId);
  return [seat, ...children.flatMap((child) => subtreeOf(child, tree))];
}

export function summarizeSpending(own: Spending, others: readonly Spending[], now: number): SpendingSummary {
  const tree = [own, ...others];
  const budgets = lineOf(own, tree).flatMap((owner) =>
    owner.budget ? [measureBudget(owner, owner.budget, tree, now)] : [],
  );
  const subtree = subtreeOf(own, tree);
  const ownBudget = own.budget && budgets[0];
  const exhausted = budgets.find(({ freeAt }) => freeAt !== null);
  const refreshAt = ownBudget?.firstExpiry && Math.max(ownBudget.firstExpiry, now + MIN_REFRESH_MS);
  return {
    usage: sumUsage(subtree.map(({ usage }) => usage)),
    isCostPartial: subtree.length > 1 && subtree.some(({ reportsCost }) => !reportsCost),
    spentUsd: ownBudget?.spentUsd ?? 0,
    isBudgeted: budgets.length > 0,
    exhausted: exhausted?.owner ?? null,
    validUntil: exhausted?.freeAt ?? refreshAt ?? null,
  };
}

interface MeasuredBudget {
  owner: NonNullable<SpendingSummary["exhausted"]>;
  spentUsd: number;
  /** When the oldest cost leaves the window. */
  firstExpiry: number | undefined;
  /** For a budget that is used up: when enough costs have left the window. */
  freeAt: number | null;
}

function measureBudget(
  owner: Spending,
  { limitUsd, since }: NonNullable<Spending["budget"]>,
  tree: readonly Spending[],
  now: number,
): MeasuredBudget {
  const { budgetWindowMs } = TEAM_LIMITS;
  const newestFirst = subtreeOf(owner, tree)
    .flatMap(({ costs }) => costs)
    .filter(([at]) => at > Math.max(since, now - budgetWindowMs))
    .sort(([a], [b]) => b - a);
  let spentUsd = 0;
  let freeAt: number | null = null;
  for (const [at, usd] of newestFirst) {
    // Rounded, or 0.7 and 0.1 would come to less than a budget of 0.8.
    spentUsd = Number((spentUsd + usd).toFixed(9));
    if (spentUsd >= limitUsd) freeAt ??= at + budgetWindowMs;
  }
  const oldest = newestFirst.at(-1)?.[0];
  const { name, sessionId } = owner;
  return { owner: { name, sessionId, limitUsd }, spentUsd, firstExpiry: oldest && oldest + budgetWindowMs, freeAt };
}
