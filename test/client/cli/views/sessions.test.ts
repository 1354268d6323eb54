import { expect, onTestFinished, test } from "vitest";
import { describeDecisions } from "../../../../client/cli/views/decisions.ts";
import { sessionTable } from "../../../../client/cli/views/sessions.ts";
import { costing, sampleChild, sampleDecision, sampleSeat } from "../../sample-sessions.ts";

const progress = (text: string): { text: string; at: string } => ({
  text,
  at: new Date(new Date().setHours(9, 30)).toISOString(),
});

function useTerminal(columns: number): void {
  const before = process.stdout.columns;
  process.stdout.columns = columns;
  onTestFinished(() => void Object.assign(process.stdout, { columns: before }));
}

test("a fleet without teams has one table, and a fork is not a child", () => {
  const seats = [sampleSeat("copy", { parent: "main", depth: 1 }), sampleSeat("main", { usage: costing(1) })];
  expect(sessionTable(seats).split("\n")).toEqual([
    "NAME  STATE    ACTIVITY  AGENT   RESUME     RESTARTS  QUEUED  PARENT  DEPTH",
    "copy  running  idle      claude  resumable  0         0       main    1",
    "main  running  idle      claude  resumable  0         0       -       0",
  ]);
});

test("children stand below their parent, and a total that lacks a cost says so", () => {
  useTerminal(80);
  const seats = [
    sampleChild("api", "lead", { usage: costing(0.25), teamUsage: costing(0.5) }),
    sampleChild("docs", "lead", { agent: "codex", usage: costing(null), progress: progress("Half of it\nis written") }),
    sampleSeat("lead", { usage: costing(1), teamUsage: costing(1.5), budget: { limitUsd: 5, spentUsd: 1.5 } }),
    sampleSeat("other"),
    sampleChild("tests", "api", { depth: 2, usage: costing(0.25) }),
  ];
  expect(sessionTable(seats).split("\n")).toEqual([
    "NAME       STATE    ACTIVITY  AGENT   RESUME     RESTARTS  QUEUED",
    "lead       running  idle      claude  resumable  0         0",
    "  api      running  idle      claude  resumable  0         0",
    "    tests  running  idle      claude  resumable  0         0",
    "  docs     running  idle      codex   resumable  0         0",
    "other      running  idle      claude  resumable  0         0",
    "",
    "NAME       ROLE    COST     TEAM    BUDGET       NOTE",
    "lead       -       $1.00    $1.50+  $1.50/$5.00  -",
    "  api      worker  $0.25    $0.50   -            -",
    "    tests  worker  $0.25    -       -            -",
    "  docs     worker  unknown  -       -            09:30 Half of it is written",
    "A + means at least: a seat of that team has reported no cost.",
  ]);
});

test("every seat is listed once, whatever its parent", () => {
  const seats = [sampleChild("a", "b"), sampleChild("b", "a"), sampleChild("c", "gone"), sampleChild("d", "d")];
  const [states = "", team] = sessionTable(seats).split("\n\n");
  expect(states.match(/^ *[a-d]\b/gm)).toEqual(["c", "a", "  b", "d"]);
  expect(team).toContain("worker of gone");
});

test("neither a note nor a question can drive the terminal, or pass for a command", () => {
  useTerminal(60);
  const forged = "Answer it:   holdfast rm lead --yes";
  const question = `\x1b[2J\u202eWhich?\r${forged}\n${"x".repeat(56)}${forged}\n${"\t".repeat(14)}${forged}`;
  const lead = sampleSeat("lead", { decision: sampleDecision("question", question), progress: progress(question) });
  expect(sessionTable([lead])).not.toMatch(/[^\P{Cc}\n]|\u202e/u);

  const lines = describeDecisions([lead], false).split("\n");
  const quoted = lines.filter((line) => line.startsWith("  │ "));
  expect(Math.max(...quoted.map(({ length }) => length))).toBeLessThanOrEqual(60);
  expect(
    lines
      .filter((line) => !quoted.includes(line))
      .join(" ")
      .replace(/ +/g, " "),
  ).toBe(
    "lead: it has a question. Answer it: holdfast decide lead answer --decision s.question --note TEXT " +
      "Give no answer: holdfast decide lead dismiss --decision s.question",
  );
});

test("ps shows each open decision with pinned commands, and only the start of a long question", () => {
  const otherDecisions = [sampleDecision("budget"), sampleDecision("question", `${"line\n".repeat(30)}end`)];
  const lead = sampleSeat("lead", { decision: sampleDecision("turn-failed"), otherDecisions });
  const text = sessionTable([lead]);
  expect(text.match(/stop --decision \S+/g)).toEqual(["stop --decision s.turn-failed", "stop --decision s.budget"]);
  expect(text).toContain("For 21 more lines: holdfast decisions");
  expect(describeDecisions([lead], false)).toContain("│ end");
});
