import { expect, test } from "vitest";
import { DELIVERY } from "../../../workflows/contract/activities.ts";
import type { JobState } from "../../../workflows/contract/jobs.ts";
import { judgeDelivery } from "../../../workflows/seat/messages.ts";

const exited = (code: number): JobState => ({ is: "exited", code, timedOut: false });
const UNCONFIRMED = exited(11);

test.each<[string, string, JobState, object]>([
  ["was submitted", "delivered", exited(DELIVERY.done), {}],
  ["typed nothing", "not-delivered", exited(DELIVERY.notTyped), {}],
  ["gave way to a person's turn", "not-delivered", exited(DELIVERY.notTyped), { turnStarted: true }],
  ["never ran", "not-delivered", { is: "refused" }, { turnStarted: true, repeat: true }],
  ["was lost", "in-doubt", { is: "lost" }, {}],
  ["was lost again", "in-doubt", { is: "lost" }, { repeat: true }],
  ["was lost after its turn began", "delivered", { is: "lost" }, { turnStarted: true }],
  ["the agent died on", "in-doubt", UNCONFIRMED, {}],
  ["the agent died on again", "delivered", UNCONFIRMED, { repeat: true }],
])("a delivery that %s is %s", (_, verdict, end, facts) => {
  expect(judgeDelivery(end, { turnStarted: false, repeat: false, ...facts })).toBe(verdict);
});
