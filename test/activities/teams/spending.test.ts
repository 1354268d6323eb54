import { expect, test } from "vitest";
import { summarizeSpending } from "../../../activities/teams/spending.ts";
import type { Spending } from "../../../workflows/contract/index.ts";

const HOUR = 3_600_000;
const NOW = 1000 * HOUR;

/** `costs` has dollars by their age in hours. */
function seat(
  name: string,
  parent: string | null,
  costs: Record<number, number>,
  keys: Partial<Spending> = {},
): Spending {
  const costUsd = Object.values(costs).reduce((a, b) => a + b, 0);
  return {
    ...{ name, sessionId: name, parentSessionId: parent, reportsCost: true },
    usage: { inputTokens: 1, outputTokens: 1, costUsd },
    costs: Object.entries(costs).map(([age, usd]) => [NOW - Number(age) * HOUR, usd]),
    ...keys,
  };
}
const budget = (limitUsd: number, since = 0) => ({ budget: { limitUsd, since } });

test("usage rolls up from descendants only", () => {
  const [lead, a, b, leaf] = [
    seat("lead", null, { 1: 1 }),
    seat("a", "lead", { 1: 2 }),
    seat("b", "lead", { 1: 4 }),
    seat("leaf", "a", { 1: 8 }),
  ];
  expect(summarizeSpending(lead, [a, b, leaf], NOW)).toMatchObject({ usage: { costUsd: 15 }, isBudgeted: false });
  expect(summarizeSpending(a, [lead, b, leaf], NOW).usage).toMatchObject({ costUsd: 10, inputTokens: 2 });
});

test("a total is marked if a descendant reports no cost", () => {
  const child = seat("a", "lead", {}, { reportsCost: false });
  expect(summarizeSpending(seat("lead", null, { 1: 1 }), [child], NOW).isCostPartial).toBe(true);
  expect(summarizeSpending(child, [], NOW).isCostPartial).toBe(false);
});

test.for([
  ["below the limit", { 1: 0.7 }, 0, 0.7, null],
  ["exactly at the limit, despite rounding", { 2: 0.7, 1: 0.1 }, 0, 0.8, 22],
  ["over it until enough has left the window", { 20: 0.5, 10: 0.5, 1: 0.5 }, 0, 1.5, 14],
  ["without what is older than a day", { 24: 5, 1: 0.1 }, 0, 0.1, null],
  ["without what came before a new grant", { 3: 5, 1: 0.1 }, NOW - 2 * HOUR, 0.1, null],
] as const)("a budget is %s", ([, costs, since, spentUsd, hoursLeft]) => {
  const summary = summarizeSpending(seat("lead", null, {}, budget(0.8, since)), [seat("a", "lead", costs)], NOW);
  expect(summary).toMatchObject({ spentUsd, exhausted: hoursLeft && { name: "lead" } });
  if (hoursLeft) expect(summary.validUntil).toBe(NOW + hoursLeft * HOUR);
});

test("a seat is held by its nearest budget that is used up, and never by a sibling's", () => {
  const [lead, a, b] = [
    seat("lead", null, {}, budget(5)),
    seat("a", "lead", { 1: 2 }, budget(1)),
    seat("b", "lead", { 1: 2 }),
  ];
  expect(summarizeSpending(a, [lead, b], NOW).exhausted).toMatchObject({ name: "a" });
  expect(summarizeSpending(b, [lead, a], NOW)).toMatchObject({ exhausted: null, isBudgeted: true });
  expect(summarizeSpending(seat("b", "lead", { 1: 3 }), [lead, a], NOW).exhausted).toMatchObject({ name: "lead" });
});
