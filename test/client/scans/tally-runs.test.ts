import { expect, test } from "vitest";
import { type CountedRepo, tallyRuns } from "../../../client/scans/tally-runs.ts";

const repo = (key: string, outcome: CountedRepo["outcome"], total = 0, added = 0, fixed = 0): CountedRepo => ({
  key,
  outcome,
  findings: { total, new: added, fixed },
});
const first = [repo("api", "scanned", 5, 5), repo("web", "scanned", 3, 3)];

test.each([
  ["new and fixed are the run's own", [repo("api", "scanned", 4, 1, 2), repo("web", "scanned", 3)], [], [6, 1, 2]],
  [
    "an unchanged repository adds nothing new",
    [repo("api", "unchanged", 5, 5), repo("web", "scanned", 3)],
    [],
    [8, 0, 0],
  ],
  ["a failed repository keeps its count", [repo("api", "failed"), repo("web", "scanned", 3)], [], [8, 0, 0]],
  ["so does one that the run left out", [repo("web", "scanned", 3)], [], [8, 0, 0]],
  ["one that has left the scan does not", [repo("web", "scanned", 3)], ["api"], [3, 0, 0]],
])("%s", (_, second, left, [open, added, fixed]) => {
  expect(tallyRuns([first, second], new Set(left))).toEqual([
    { open: 0, new: 8, fixed: 0 },
    { open, new: added, fixed },
  ]);
});
