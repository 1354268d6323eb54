import { expect, test } from "vitest";
import { sortSeats } from "../../../../client/dashboard/api/sessions.ts";
import { sampleChild, sampleDecision, sampleSeat } from "../../sample-sessions.ts";

test("a child that needs a person brings its ancestors to the top of the list", () => {
  const seats = [
    sampleChild("api", "lead"),
    sampleSeat("builder"),
    sampleChild("docs", "lead"),
    sampleSeat("lead"),
    sampleChild("spelling", "docs", { decision: sampleDecision("question") }),
  ];
  expect(sortSeats(seats).map(({ name }) => name)).toEqual(["lead", "docs", "spelling", "api", "builder"]);
});
