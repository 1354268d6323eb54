import { expect, test } from "vitest";
import type { OpenDecision } from "../../../../client/dashboard/api/decisions.ts";
import { choicesOf, wordingOf } from "../../../../client/dashboard/page/text/decisions.ts";
import { describeEvent } from "../../../../client/dashboard/page/text/events.ts";
import { describeTurn } from "../../../../client/dashboard/page/text/turns.ts";
import type { SessionEvent } from "../../../../client/index.ts";
import { createMessageRecord } from "../../../../client/sessions/message-log.ts";

test.for<[string, object, string]>([
  ["agent:exit", { how: "lost", code: null }, "Process ended unexpectedly: It was killed, or its sandbox was"],
  ["agent:exit", { how: "exited", code: 0 }, "Process exited: Exit code 0"],
  ["session:stop", { reason: "down" }, "Stopped: On request"],
  ["session:stop", { reason: "crash-loop" }, "Stopped: Keeps crashing"],
  ["session:fresh", { reason: "nothing-to-lose", by: null }, "Started afresh: Its conversation was still empty"],
  ["decision:requested", { reason: "needs-input" }, "Decision requested: Open dialog"],
  [
    "decision:made",
    { choice: "deny", by: "decision_timeout", note: null },
    "Decision made: It may not use the tool · by the setting decision_timeout",
  ],
  ["turn:failed", { kind: "billing", error: "402", until: null }, "Turn failed: Its account has no credit\n402"],
  [
    "turn:done",
    { outcome: "completed", usage: { inputTokens: 12_345, outputTokens: 6, costUsd: 0.001 } },
    "Turn completed: <$0.01 · 12.3K tokens in, 6 out",
  ],
  ["message:delivered", { kind: "continue", possibleRepeat: false }, "Request to continue delivered: "],
  ["check:done", { result: "retrying", turns: 2 }, "Check failed, and was handed back: After 2 turns"],
  ["decision:made", { choice: "dismiss", reason: "question" }, "Decision made: It is told that there is no answer"],
  ["message:delivered", { kind: "reply", from: "api" }, "Reply delivered: From api"],
  ["newer:kind-of-event", {}, "Newer kind of event: "],
])("the timeline describes %s with %o", ([type, fields, words]) => {
  const { title, details } = describeEvent({ type, ...fields } as SessionEvent);
  expect(`${title}: ${details}`).toBe(words);
});

const failed = { outcome: "failed", failure: { kind: "unavailable", message: "529", until: null } };

test.for<[object, object, string]>([
  [{}, {}, "Delivered"],
  [{ status: "withdrawn", failure: failed.failure }, {}, "Could not be delivered"],
  [{ pending: true }, { activity: "needs-input" }, "Waits for your answer"],
  [{ pending: true }, { state: "stopped" }, "Cut off. It continues once the seat runs."],
  [{ pending: true }, { decision: { reason: "question" } }, "Under way"],
  [{ pending: true }, { heldBy: "lead" }, "Cut off. It waits for the budget of lead."],
  [{ pending: true }, { state: "unknown" }, "No news of this turn"],
  [{ ...failed, pending: true }, { activity: "working" }, "Its provider is unavailable. It is trying again."],
  [failed, { activity: "working" }, "Its provider is unavailable."],
])("a message with %o of a seat with %o reads %s", ([turn, seat, words]) => {
  const idle = { state: "running", activity: "idle", since: null, until: null, decision: null, heldBy: null } as const;
  expect(describeTurn({ ...createMessageRecord("a", "message", "delivered"), ...turn }, { ...idle, ...seat })[0]).toBe(
    words,
  );
});

test.for<[Partial<OpenDecision>, string[]]>([
  [{ reason: "needs-input", choices: ["dismiss", "stop"] }, ["Close the dialog", "Stop the seat"]],
  [{ reason: "resume-failed", choices: ["retry"] }, ["Try again", "Give a resume token…"]],
  [{ reason: "crash-loop", choices: ["fresh"], agent: null, resumeDeclared: false }, ["Start it afresh"]],
  [{ reason: "host-lost", choices: ["fresh", "stop"] }, ["Start a new conversation", "Leave it stopped"]],
])("a decision with %o has the buttons %o", ([fields, buttons]) => {
  const decision = { kind: "seat", agent: "claude", resumeDeclared: true, ...fields } as OpenDecision;
  expect(choicesOf(decision).map((choice) => wordingOf(decision, choice)[0])).toEqual(buttons);
});
