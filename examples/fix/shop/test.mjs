import assert from "node:assert";
import { test } from "node:test";
import { total } from "./cart.mjs";

test("a coupon halves the total", () => {
  const items = [{ price: 300, count: 2 }];
  assert.equal(total(items), 600);
  assert.equal(total(items, "HALF-2026"), 300);
});
