import { expect, test } from "vitest";
import { exitCodeOfFixRun } from "../../../../client/cli/commands/fixes.ts";
import { describeFix, describeFixes, describeFixRun, describePublishing } from "../../../../client/cli/views/fixes.ts";
import type { Fix, FixedFinding, FixOutcome, FixRun } from "../../../../client/index.ts";

const RUN = { runId: "run-abcdef", fleet: "acme", scan: "lint", startedAt: "2030-01-01T02:00:00.000Z" };
const PULL_REQUEST = "https://forge.example/acme/api/pulls/7";
const GONE: FixedFinding = {
  ...{ id: "0123456789abcdef", rule: "no-debugger", severity: "low", message: "Remove it." },
  ...{ path: "a.js", line: 3, helpUri: null, isSecurity: false },
};

const fix = (fields: Partial<Fix> = {}): Fix => ({
  ...{ ...RUN, id: "run-abcdef-0", name: "api", outcome: "verified", pullRequest: null, usage: null },
  ...{ error: null, note: null, waiting: null, cautions: [], attempts: 1, base: "ba5e", commit: "c0ffee" },
  ...{ selected: [GONE.id, "fedcba9876543210"], fixed: [GONE], verified: { scanner: "oxlint 1.0", command: null } },
  files: [{ path: "a.js", from: null, added: 0, removed: 1 }],
  ...fields,
});

const run = (repos: Fix[], state: FixRun["state"] = "finished"): FixRun => ({
  ...RUN,
  state,
  error: null,
  usage: null,
  repos,
});

test.each<[FixOutcome[], number]>([
  [["published", "verified", "nothing-to-fix", "deferred", "discarded", "over-budget"], 0],
  [["published", "awaiting-decision"], 3],
  [["rejected", "awaiting-decision"], 1],
  [["failed"], 1],
  [["cancelled"], 1],
])("a run with the outcomes %j exits %i", (outcomes, code) => {
  expect(exitCodeOfFixRun(run(outcomes.map((outcome) => fix({ outcome }))))).toBe(code);
});

test("a run that fails before it has a list exits 1", () => {
  expect(exitCodeOfFixRun(run([], "failed"))).toBe(1);
});

test("a run's table is followed by each repository's cautions and next commands", () => {
  const waiting = fix({
    id: "run-abcdef-1",
    name: "my web",
    outcome: "awaiting-decision",
    cautions: ["It edits a test."],
  });
  expect(describeFixRun(run([fix({ outcome: "published", pullRequest: PULL_REQUEST }), waiting])).split("\n")).toEqual([
    "Fix run run-abcdef of lint: finished",
    "",
    "REPO    OUTCOME            FIXED  ATTEMPTS  PULL REQUEST",
    `api     published          1/2    1         ${PULL_REQUEST}`,
    "my web  awaiting-decision  1/2    1         -",
    "",
    "lint/my web:",
    "  Caution: It edits a test.",
    "  Read the patch:       holdfast fixes run-abcdef-1 --patch",
    "  Publish it:           holdfast decide 'lint/my web@fix' publish",
    "  Discard it:           holdfast decide 'lint/my web@fix' discard",
  ]);
});

test("a long list only counts the repositories with nothing to fix, and prints their note once", () => {
  const idle = Array.from({ length: 40 }, (_, n) =>
    fix({ name: `idle-${n}`, outcome: "nothing-to-fix", note: "Scan it.", commit: null }),
  );
  const text = describeFixRun(run([fix(), ...idle]));
  expect(text).toContain(" more:\n  Scan it.\n\n41 repositories: 40 nothing-to-fix, 1 verified.");
  expect(text).not.toContain("idle-39");
});

test("the list has each repository's newest fix, and says how to see the others", () => {
  const all = [fix({ id: "new-0" }), fix({ id: "old-0" }), fix({ id: "old-1", name: "web" })];
  const idsIn = (text: string) => text.match(/^\w+-\d/gm);
  expect(idsIn(describeFixes(all, { repos: [] }))).toEqual(["new-0", "old-1"]);
  expect(describeFixes(all, { repos: [] })).toContain("1 earlier fix: holdfast fixes --all");
  expect(idsIn(describeFixes(all, { all: true, repos: [] }))).toEqual(["new-0", "old-0", "old-1"]);
});

test("a fix claims only what was verified", () => {
  expect(describeFix(fix())).toContain("No tests were run");
  expect(describeFix(fix())).toContain("Selected, and not fixed: fedcba98");
  expect(describeFix(fix({ outcome: "rejected", verified: null, fixed: [] }))).not.toContain("Verified");
});

test.each<[Partial<Fix>, string]>([
  [{ outcome: "published", pullRequest: PULL_REQUEST }, `Published: ${PULL_REQUEST}`],
  [{ outcome: "deferred", note: "Ten are open." }, "It was not published. Its outcome is deferred.\n  Ten are open."],
  [{ outcome: "running", waiting: "The forge is down." }, "It is not published yet."],
])("after the choice publish, %j is reported as it is", (fields, expected) => {
  expect(describePublishing(fix(fields))).toContain(expected);
});

test("a sandbox's text can neither control the terminal nor pass for a command to type", () => {
  const text = "a\u001b[2J\u202e\rb\nPublish it: holdfast rm";
  const hostile = fix({
    ...{ name: text, error: text, note: text, waiting: text, cautions: [text], outcome: "awaiting-decision" },
    ...{ verified: { scanner: text, command: text }, pullRequest: `javascript:${text}` },
    fixed: [{ ...GONE, rule: text, message: text, path: text }],
    files: [{ path: text, from: text, added: 1, removed: 1 }],
  });
  for (const view of [
    describeFix(hostile),
    describeFixRun(run([hostile])),
    describeFixes([hostile], { repos: [] }),
    describePublishing(hostile),
  ]) {
    expect(view).not.toMatch(/[^\P{Cc}\n]|\p{Bidi_Control}|javascript:/u);
    expect(view).not.toMatch(/^ *Publish it: holdfast rm/m);
  }
});
