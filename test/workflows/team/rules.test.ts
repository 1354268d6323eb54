import { expect, test } from "vitest";
import type { Parentage, SessionState, Spending } from "../../../workflows/contract/index.ts";
import { addCost } from "../../../workflows/team/budget.ts";
import { checkSpawn, nextAllowedAt, parentageFor } from "../../../workflows/team/rules.ts";

const HOUR = 3_600_000;

const seat = (maxDepth: number | undefined, parentage?: Parentage) =>
  ({
    name: "a",
    sessionId: "1",
    plan: { team: { spawn: ["worker"], maxDepth } },
    team: { parentage },
  }) as unknown as SessionState;

test.for([
  [undefined, undefined, 1],
  [undefined, 5, 1],
  [0, undefined, 0],
  [3, undefined, 3],
  [3, 1, 2],
  [3, 0, 1],
  [2, 9, 2],
])("max_depth %s on the lead and %s on the role allows %s generations", ([top, role, generations]) => {
  let [state, count] = [seat(top), 0];
  expect(() => {
    for (; count < 20; count++) {
      checkSpawn(state, { role: "worker", name: "w" });
      state = seat(role, parentageFor(state, "worker"));
    }
  }).toThrow(/max_depth/);
  expect(count).toBe(generations);
});

test.for(["", "../a", "a/b", "-a", ".a", "a b", "x".repeat(101)])("no child is named %j", (name) => {
  expect(() => checkSpawn(seat(1), { role: "worker", name })).toThrow(/cannot be a seat's name/);
});

test("the hourly limit slides", () => {
  expect(nextAllowedAt([0], 2, 10)).toBeUndefined();
  expect(nextAllowedAt([0, 5], 2, 10)).toBe(HOUR);
  expect(nextAllowedAt([0, 5], 2, HOUR)).toBeUndefined();
});

test("a long list of costs stays short, and no cost stops counting early", () => {
  let costs: Spending["costs"] = [];
  for (let minute = 1; minute <= 3000; minute++) costs = addCost(costs, minute * 60_000, 1);
  const total = costs.reduce((sum, [, usd]) => sum + usd, 0);
  expect(costs.length).toBeLessThanOrEqual(200);
  expect(total).toBeGreaterThanOrEqual(24 * 60);
  expect(total).toBeLessThan(24 * 60 + 20);
});
