// The rules that decide whether a fixer is started, and whether a person is asked.
import { describe, expect, test } from "vitest";
import type { ReportedFinding } from "../../../activities/findings/index.ts";
import { findReasonsToAsk } from "../../../activities/fixes/finish-fix.ts";
import { isStillCurrent, skipBeforeCheckout } from "../../../activities/fixes/open-fix.ts";
import { isSecurityFinding } from "../../../activities/fixes/security.ts";

const open = { url: "https://forge.example/pulls/1", base: "old", selected: ["a", "b"], paths: ["a.js"] };
const forge = (fields: object) => ({
  is: "possible",
  isPublic: false,
  isFull: false,
  declinedIn: () => "closed",
  ...fields,
});
const refusal = (outcome: string) => ({ id: "earlier", outcome, error: null, basis: "basis", selected: ["a", "b"] });

test.each([
  ["nothing speaks against it", {}, undefined],
  ["every finding was declined", { selected: [], forge: forge({}) }, "discarded"],
  ["max_open is reached", { forge: forge({ isFull: true }) }, "deferred"],
  [
    "a person has added to the pull request of these findings",
    { forge: forge({ open, blocked: "Taken." }) },
    "published",
  ],
  [
    "a person has added to it, and a finding is new",
    { selected: ["c"], forge: forge({ open, blocked: "Taken." }) },
    "deferred",
  ],
  ["a person has discarded a patch for these findings", { refusal: refusal("discarded") }, "discarded"],
  ["a person has discarded one for other findings", { selected: ["a", "c"], refusal: refusal("discarded") }, undefined],
  ["a patch was rejected, perhaps at another commit", { refusal: refusal("rejected") }, undefined],
])("before the checkout, where %s", (_, facts, outcome) => {
  expect(skipBeforeCheckout({ wanted: ["a"], selected: ["a"], ...facts })?.outcome).toBe(outcome);
});

test.each([
  ["nothing has changed", ["a"], [], true],
  ["another file has changed", ["a", "b"], ["b.js"], true],
  ["one of its files has changed", ["a"], ["a.js"], false],
  ["its base is gone", ["a"], undefined, false],
  ["a finding is new", ["a", "c"], [], false],
])("an open pull request, where %s", (_, selected, paths, isCurrent) => {
  const since = paths && { commit: "old", changes: paths.map((path) => ({ from: path, to: path, hunks: null })) };
  expect(isStillCurrent(open, selected, { survey: { settings: {}, since } })).toBe(isCurrent);
});

describe("publishing", () => {
  const patch = { cautions: [], fixed: [{ isSecurity: false }], verified: { scanner: "ruff", command: "pytest" } };
  const security = { fixed: [{ isSecurity: false }, { isSecurity: true }] };

  test.each([
    ["ask", {}, false, []],
    ["auto", {}, true, undefined],
    ["auto", security, false, undefined],
    ["auto", security, true, [expect.stringContaining("would disclose a security finding")]],
    ["auto", { cautions: ["It edits tests."] }, false, ["It edits tests."]],
    ["auto", { verified: { scanner: "ruff", command: null } }, false, []],
  ])("%s with %j, public: %s", (mode, fields, isPublic, reasons) => {
    expect(
      findReasonsToAsk(
        mode,
        { selected: [], patch: { ...patch, ...fields } },
        { isPublic, declinedIn: () => undefined },
      ),
    ).toEqual(reasons);
  });

  test("a question says that the patch also fixes declined findings", () => {
    expect(findReasonsToAsk("ask", { selected: [], patch }, { declinedIn: () => "pulls/1" })).toEqual([
      expect.stringContaining("pulls/1"),
    ]);
  });

  test("auto asks before it drops a fix from the open pull request, unless that finding is no longer selected", () => {
    const reasonsFor = (selected: string[]) =>
      findReasonsToAsk(
        "auto",
        { selected, patch: { ...patch, fixed: [{ id: "b" }] } },
        { open: { fixed: ["a"] }, declinedIn: () => undefined },
      );
    expect(reasonsFor(["a", "b"])).toEqual(["The open pull request fixes 1 finding that this patch does not."]);
    expect(reasonsFor(["b"])).toBeUndefined();
  });

  test.each<[Partial<ReportedFinding>, boolean]>([
    [{ tool: "ruff", rule: "F401", message: "`os` imported but unused" }, false],
    [{ tool: "oxlint", rule: "eslint(no-debugger)" }, false],
    [{ tool: "ruff", rule: "SIM102" }, false],
    [{ tool: "ruff", rule: "S602" }, true],
    [{ tool: "oxlint", rule: "eslint(no-eval)" }, true],
    [{ tool: "Bandit", rule: "B110" }, true],
    [{ isSecurity: true }, true],
    [{ severity: "high" }, true],
    [{ message: "Possible SQL injection" }, true],
  ])("%j is about security: %s", (fields, isSecurity) => {
    const finding = {
      rule: "r",
      level: "warning",
      severity: "low",
      message: "m",
      path: null,
      line: null,
      column: null,
    } as const;
    expect(isSecurityFinding({ ...finding, ...fields })).toBe(isSecurity);
  });
});
