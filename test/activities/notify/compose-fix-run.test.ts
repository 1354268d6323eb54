import { expect, test } from "vitest";
import { wantsNotification } from "../../../activities/notify/announce.ts";
import { notificationOfDecision } from "../../../activities/notify/compose.ts";
import { notificationOfFixRun } from "../../../activities/notify/compose-fix-run.ts";
import type { NamedResult, RunRecord } from "../../../activities/scans/index.ts";
import { NOTIFICATION_TYPES, type RepoOutcome } from "../../../workflows/contract/index.ts";

const RUN = { runId: "r-1", fleet: "acme", scan: "lint", state: "finished", fix: {} } as RunRecord;
const PULL = "https://git.example.com/acme/api/pulls/7";

const result = (name: string, outcome: RepoOutcome, rest: object = {}): NamedResult => ({
  name,
  key: name,
  outcome,
  error: "assert add(1, 2) == 3",
  commit: null,
  findings: { total: 2, new: 2, fixed: 0 },
  ...rest,
});

const notify = (results: NamedResult[], run: Partial<RunRecord> = {}) =>
  notificationOfFixRun({ ...RUN, ...run, endedAt: "now" }, results);

test("a fix run tells each outcome that is news, and no reason, since that may quote code", () => {
  const made = notify([
    result("cli", "failed"),
    result("api", "published", { pullRequest: PULL }),
    result("old", "published", { pullRequest: PULL, repeated: true }),
    result("web", "verified"),
    result("app", "deferred"),
    result("lib", "rejected"),
    result("sdk", "over-budget"),
    result("ops", "awaiting-decision"),
  ]);
  expect(made?.text.split("\n")).toEqual([
    "[acme] lint: 1 pull request opened or updated, 1 patch verified and kept, 1 fix deferred, 1 patch rejected, 1 fix failed, 1 fix over budget.",
    "Pull requests:",
    `  api: ${PULL}`,
    "Verified and kept: web",
    "Deferred: app",
    "Rejected: lib",
    "Failed: cli",
    "Over budget: sdk",
    "Awaiting a decision: ops",
    "To see the run: holdfast --fleet acme runs r-1",
  ]);
  expect(made?.run).toMatchObject({
    newFindings: 0,
    severities: {},
    failedRepos: 1,
    failed: ["cli"],
    partial: [],
    left: [],
  });
  expect(made?.run?.fix?.repos[0]).toEqual({ name: "api", outcome: "published", pullRequest: PULL });
  expect(JSON.stringify(made)).not.toContain("assert");
});

test.each<[string, NamedResult[], Partial<RunRecord>, string | undefined]>([
  ["nothing to fix", [result("a", "nothing-to-fix")], {}, undefined],
  ["a decision, open or answered", [result("a", "awaiting-decision"), result("b", "discarded")], {}, undefined],
  ["an earlier run's rejection", [result("a", "rejected", { repeated: true })], {}, undefined],
  [
    "an approved patch that was declined",
    [result("a", "discarded", { note: "Closed." })],
    {},
    "1 patch not published.",
  ],
  ["its own failure", [], { state: "failed", error: "No list." }, "the fix run failed: No list."],
  ["a cancellation", [result("a", "failed"), result("b", "over-budget")], { state: "cancelled" }, undefined],
  [
    "a patch before a cancellation",
    [result("a", "verified")],
    { state: "cancelled" },
    "1 patch verified and kept, and the run was cancelled.",
  ],
])("a fix run with %s", (_, results, run, headline) => {
  expect(notify(results, run)?.text.split("\n")[0]).toBe(headline && `[acme] lint: ${headline}`);
});

test("thousands of pull requests make a short notification, which no severity hides", () => {
  const made = notify(Array(5000).fill(result("api", "published", { pullRequest: PULL }))) ?? expect.unreachable();
  expect(made.text).toContain("  and 4990 more");
  expect(made.run?.fix).toMatchObject({ outcomes: { published: 5000 }, repos: { length: 100 } });
  expect(wantsNotification({ on: NOTIFICATION_TYPES, webhook: "https://example.com", severity: "high" }, made)).toBe(
    true,
  );
});

test("the decision about a patch says what was verified and how to answer, and quotes no code", () => {
  const made = notificationOfDecision({
    id: "r-1-0.1",
    fleet: "acme",
    name: "lint/api@fix",
    reason: "publish",
    message:
      "lint/api@fix: publish?\nVerified: the tests pass.\n\nUnused `password`\ndiff --git a/a b/a\n-password = 1",
    choices: ["publish", "discard"],
    since: "now",
  });
  expect(made.text.split("\n")).toEqual([
    "[acme] lint/api@fix: publish?",
    "Verified: the tests pass.",
    "To see the patch: holdfast --fleet acme fixes r-1-0 --patch",
    "To answer:",
    "  holdfast --fleet acme decide lint/api@fix publish --decision r-1-0.1",
    "  holdfast --fleet acme decide lint/api@fix discard --decision r-1-0.1",
  ]);
  expect(JSON.stringify(made)).not.toContain("password");
});
