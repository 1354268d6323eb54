import { expect, test } from "vitest";
import type { StoredFinding } from "../../../activities/findings/index.ts";
import { compareScans, type ScanPair } from "../../../activities/fixes/compare-scans.ts";

const finding = (id: string, status: StoredFinding["status"], fields: Partial<StoredFinding> = {}): StoredFinding => ({
  ...{ id, status, rule: "no-eval", level: "error", severity: "high", message: "It runs its input." },
  ...{ path: "a.js", line: 1, column: null, since: "", ...fields },
});

/** The base has the selected finding `a`, and `b`, which is not selected. */
const compare = (findings: StoredFinding[], pair: Partial<ScanPair> = {}) =>
  compareScans({
    base: { findings: [finding("a", "open"), finding("b", "new")], unanalysed: ["broken.js"] },
    patched: { findings, unanalysed: ["broken.js"] },
    selected: new Set(["a"]),
    changedPaths: new Set(["a.js"]),
    unchangedCode: new Map(),
    wasRewritten: () => false,
    addedPaths: new Set(),
    suppressed: new Set(),
    isIgnored: ({ path }) => path === "ignored.js",
    ...pair,
  });

const GONE = [finding("a", "fixed"), finding("b", "open")];

test("a patch passes if one selected finding is gone, and every finding that is gone is listed", () => {
  expect(compare(GONE)).toMatchObject({ fixed: [{ id: "a" }], faults: [], cautions: [] });
  expect(compare([finding("a", "fixed"), finding("b", "fixed")]).fixed).toMatchObject([{ id: "a" }, { id: "b" }]);
});

test("a new finding of another rule does not count where it is ignored", () => {
  expect(compare([...GONE, finding("c", "new", { path: "ignored.js", rule: "other" })]).faults).toEqual([]);
});

test.each<[string, StoredFinding[], Partial<ScanPair>?]>([
  ["None of the selected findings is gone.\n  a.js:1 no-eval", [finding("a", "open"), finding("b", "fixed")]],
  [
    "silences the scanner, and does not fix these:\n  a.js:1 no-eval: A comment",
    [finding("a", "fixed"), finding("b", "suppressed", { reason: "A comment" })],
  ],
  ["adds 1 new finding:\n  c.js:1", [...GONE, finding("c", "new", { path: "c.js" })]],
  ["adds 1 new finding:\n  ignored.js:1", [...GONE, finding("c", "new", { path: "ignored.js" })]],
  [
    "only moves these to where the scanner does not report them",
    GONE,
    { unchangedCode: new Map([["a", "dist/a.js"]]), addedPaths: new Set(["dist/a.js"]) },
  ],
  ["cannot analyse b.js", [], { patched: { findings: GONE, unanalysed: ["b.js"] } }],
  ["cannot analyse broken.js", GONE, { changedPaths: new Set(["a.js", "broken.js"]) }],
])("a patch is rejected with: %s", (fault, findings, pair) => {
  expect(compare(findings, pair).faults).toEqual([expect.stringContaining(fault)]);
});

const IN_PLACE = new Map([["a", "a.js"]]);

test.each<[string, Partial<ScanPair>, number]>([
  ["its file is unchanged", { changedPaths: new Set(["setup.py"]) }, 1],
  [
    "its line is unchanged, and a file without a fix has changed",
    { unchangedCode: IN_PLACE, changedPaths: new Set(["a.js", "setup.py"]) },
    1,
  ],
  ["its line is unchanged, and only its own file has changed", { unchangedCode: IN_PLACE }, 0],
  ["an old file has the same line", { unchangedCode: new Map([["a", "b.js"]]) }, 0],
  [
    "its line is unchanged, and a test is added",
    { unchangedCode: IN_PLACE, changedPaths: new Set(["a.js", "a.test.js"]) },
    0,
  ],
  ["a person has suppressed it", { suppressed: new Set(["a"]) }, 1],
  ["the sandbox has rewritten its file", { wasRewritten: () => true }, 1],
])("the cautions for a finding that is gone, where %s", (_, pair, count) => {
  expect(compare(GONE, pair)).toMatchObject({
    faults: [],
    cautions: Array(count).fill(expect.stringContaining("a.js")),
  });
});
