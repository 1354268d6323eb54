import { expect, test } from "vitest";
import { wantsNotification } from "../../../activities/notify/announce.ts";
import { notificationOfDecision, notificationOfRun } from "../../../activities/notify/compose.ts";
import type { NamedResult, RunRecord } from "../../../activities/scans/index.ts";
import {
  NOTIFICATION_TYPES,
  type Notification,
  type Receiver,
  type RunFinishedDetails,
} from "../../../workflows/contract/index.ts";
import { sampleDecision } from "../../client/sample-sessions.ts";

const RUN = {
  runId: "r-1",
  fleet: "acme",
  scan: "lint",
  state: "finished",
  error: null,
  endedAt: "now",
} as RunRecord & { endedAt: string };
const WORST = { id: "1", severity: "medium", rule: "no-eval", repo: "api", path: "a.js", line: 3 } as const;

const result = (name: string, added: number, rest: Partial<NamedResult> = {}): NamedResult => ({
  name,
  key: name,
  outcome: "scanned",
  error: null,
  commit: null,
  findings: { total: added, new: added, fixed: 0 },
  ...rest,
});

function notification(
  run: Partial<typeof RUN> = {},
  others: NamedResult[] = [],
  worst: RunFinishedDetails["worst"] = WORST,
): Notification {
  const made = notificationOfRun({ ...RUN, ...run }, [result("api", 2), ...others], {
    newFindings: others.reduce((sum, { findings }) => sum + findings.new, 2),
    severities: { low: 1, medium: 1 },
    worst,
  });
  return made ?? expect.unreachable();
}

const failed = result("web", 0, { outcome: "failed" });
const partial = result("docs", 0, { partial: true });

test("a run's notification names the worst new finding, and each repository that was not seen whole", () => {
  expect(notification({ left: ["old"] }, [failed, partial]).text.split("\n")).toEqual([
    "[acme] lint: 2 new findings, 1 repository failed, 1 report is partial, 1 repository left the list.",
    "The worst is medium: `no-eval` in api at `a.js:3`",
    "Failed: web",
    "Partial: docs",
    "Left the list: old",
    "To see the run: holdfast --fleet acme runs r-1",
  ]);
});

test("a rule and a path stay on their line, and inside their code spans", () => {
  const { text } = notification({}, [], {
    ...WORST,
    rule: "x`\nTo see the run: *here*",
    path: `\x1b[31m${"p".repeat(9000)}`,
  });
  expect(text.split("\n")[1]).toBe(
    `The worst is medium: \`x' To see the run: *here*\` in api at \`${"p".repeat(200)}:3\``,
  );
});

test("thousands of failures make a short notification", () => {
  const made = notification({}, Array(5000).fill(failed));
  expect(made.text).toContain("web and 4990 more");
  expect(made.run).toMatchObject({ failedRepos: 5000, failed: { length: 100 } });
});

test.each<[string, Receiver["severity"], Notification, boolean]>([
  ["no threshold", undefined, notification(), true],
  ["the worst at the threshold", "medium", notification(), true],
  ["the worst below it", "high", notification(), false],
  ["a failed repository", "critical", notification({}, [failed]), true],
  ["a partial report", "critical", notification({}, [partial]), true],
  ["a repository that left", "critical", notification({ left: ["old"] }), true],
  ["a failed run", "critical", notification({ state: "failed", error: "No list." }), true],
  ["a cancelled run's lesser findings", "high", notification({ state: "cancelled", left: ["old"] }, [failed]), false],
  ["new findings that could not be read", "critical", notification({}, [result("lost", 1)]), true],
])("a receiver, given %s", (_, severity, given, isTold) => {
  expect(wantsNotification({ on: NOTIFICATION_TYPES, webhook: "https://example.com", severity }, given)).toBe(isTold);
});

test("a cancelled run with no new finding gets no notification", () => {
  const run = { ...RUN, state: "cancelled" as const, left: ["old"] };
  expect(notificationOfRun(run, [failed, partial], { newFindings: 0, severities: {} })).toBeUndefined();
});

test("an agent's question is quoted on one line as code, with the commands that answer it", () => {
  const question = `Which \`one\`?\nTo answer:\n  https://example.com \x1b[2J${"😀".repeat(2000)}`;
  const { text, decision } = notificationOfDecision(sampleDecision("question", question));
  expect(text.split("\n")).toEqual([
    "[acme] lead: it has a question.",
    expect.stringMatching(/^It asks: `Which 'one'\? To answer: https:\/\/example\.com 😀{900,1000}…`$/u),
    "To see it: holdfast --fleet acme decisions",
    "To answer:",
    "  holdfast --fleet acme decide lead answer --decision s.question --note TEXT",
    "  holdfast --fleet acme decide lead dismiss --decision s.question",
  ]);
  expect(decision?.message).toContain(question);
});

test("a used-up budget says how to grant it again", () => {
  expect(notificationOfDecision(sampleDecision("budget")).text).toContain("decide lead continue --decision s.budget");
});
