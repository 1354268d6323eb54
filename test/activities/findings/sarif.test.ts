import { expect, test } from "vitest";
import { readSarif } from "../../../activities/findings/sarif.ts";

const tree = { roots: ["/holdfast/workspace"], has: (path: string) => path === "100%25.js" };
const read = (run: object) => readSarif(JSON.stringify({ version: "2.1.0", runs: [run] }), "the report", tree);
const at = (artifactLocation: object) => [{ locations: [{ physicalLocation: { artifactLocation } }] }];

test.each([
  [{ uri: "a dir/é #1%.js" }, "a dir/é #1%.js"],
  [{ uri: "/holdfast/workspace/a dir/é #1%.js" }, "a dir/é #1%.js"],
  [{ uri: "file:///holdfast/workspace/a%20dir/%C3%A9%20%231%25.js" }, "a dir/é #1%.js"],
  [{ uri: "./a%20b.js" }, "a b.js"],
  [{ uri: "100%25.js" }, "100%25.js"],
  [{ uri: "a.js", uriBaseId: "LIB" }, "src/lib/a.js"],
  [{ uri: "a.js", uriBaseId: "FOREIGN" }, "a.js"],
  [{ uri: "a.js", uriBaseId: "LOOP" }, "loop/a.js"],
  [{ index: 0 }, "listed.js"],
  [{ uri: "/usr/lib/a.js" }, "/usr/lib/a.js"],
])("the location %j is %s", (location, path) => {
  const originalUriBaseIds = {
    LIB: { uri: "lib/", uriBaseId: "SRC" },
    SRC: { uri: "file:///holdfast/workspace/src/" },
    FOREIGN: { uri: "file:///C:/build/" },
    LOOP: { uri: "loop/", uriBaseId: "LOOP" },
  };
  const artifacts = [{ location: { uri: "listed.js" } }];
  expect(read({ originalUriBaseIds, artifacts, results: at(location) })[0]?.path).toBe(path);
});

test("a result takes from its rule what it does not say itself", () => {
  const rule = { id: "R1", defaultConfiguration: { level: "error" }, messageStrings: { m: { text: "{0} in {{x}}" } } };
  const tool = { driver: { rules: [rule] }, extensions: [{ rules: [{ ...rule, id: "X1" }] }] };
  const results = [
    { ruleIndex: 0, message: { id: "m", arguments: ["eval"] } },
    { rule: { index: 0, toolComponent: { index: 0 } }, message: { text: "style={{a}}" } },
    { ruleId: "R1", level: "none", message: { text: "own" } },
    { ruleId: "other", message: { text: "plain" } },
  ];
  expect(read({ tool, results })).toMatchObject([
    { rule: "R1", level: "error", message: "eval in {x}", path: null, line: null },
    { rule: "X1", level: "error", message: "style={{a}}" },
    { rule: "R1", level: "note" },
    { rule: "other", level: "warning" },
  ]);
});

test("passes, suppressed results and absent ones are no findings", () => {
  const results = [
    { ruleId: "pass", kind: "pass" },
    { ruleId: "suppressed", suppressions: [{ kind: "inSource" }] },
    { ruleId: "absent", baselineState: "absent" },
    { ruleId: "rejected", suppressions: [{ status: "rejected" }] },
    { ruleId: "plain", suppressions: [] },
  ];
  expect(read({ results }).map(({ rule }) => rule)).toEqual(["rejected", "plain"]);
});

test.each([
  ['{"runs":[{"results":[', "not valid JSON"],
  ["[]", "not SARIF 2.1.0"],
  ['{"runs":[{"results":[{"level":7}]}]}', "runs.0.results.0.level"],
  ['{"runs":null}', "no run"],
  ['{"runs":[]}', "no run"],
  ['{"runs":[{"results":[]},{}]}', "did not finish"],
  ['{"runs":[{"results":[],"invocations":[{"executionSuccessful":false}]}]}', "the tool failed"],
])("%s is never taken for a clean report", (text, cause) => {
  expect(() => readSarif(text, "the report", tree)).toThrow(cause);
});
