import { expect, test } from "vitest";
import type { SessionStatus } from "../../../client/index.ts";
import { waitsForPerson } from "../../../client/sessions/await-answer.ts";
import { createMessageRecord, type LoggedMessage } from "../../../client/sessions/message-log.ts";
import { sampleDecision, sampleSeat } from "../sample-sessions.ts";

const budget = sampleDecision("budget");
const SEATS = {
  "a question": { decision: sampleDecision("question") },
  "its own budget": { state: "awaiting-decision", decision: budget, heldBy: "lead" },
  "its own budget, as the turn ends": { activity: "idle", decision: budget },
  "its own budget, while working": { activity: "working", decision: budget, heldBy: "lead" },
  "an ancestor's budget": { heldBy: "lead" },
  "an ancestor's budget, while working": { activity: "working", heldBy: "lead" },
  "a budget and a failed turn": {
    state: "awaiting-decision",
    decision: budget,
    otherDecisions: [sampleDecision("turn-failed")],
  },
} satisfies Record<string, Partial<SessionStatus>>;

const delivered = createMessageRecord("m", "message", "delivered");
const answered = { ...delivered, status: "answered", outcome: "completed" } as const;
const MESSAGES = {
  queued: { ...delivered, status: "queued" },
  unfinished: { ...delivered, pending: true },
  "being checked": answered,
  "handed back": { ...answered, check: { result: "retrying", turns: 1, output: "" } },
} satisfies Record<string, LoggedMessage>;

test.for<[keyof typeof SEATS, keyof typeof MESSAGES, boolean]>([
  ["a question", "queued", false],
  ["a question", "unfinished", false],
  ["its own budget", "queued", true],
  ["its own budget", "unfinished", true],
  ["its own budget", "being checked", false],
  ["its own budget, while working", "unfinished", false],
  ["its own budget, as the turn ends", "unfinished", false],
  ["an ancestor's budget", "queued", true],
  ["an ancestor's budget", "unfinished", true],
  ["an ancestor's budget, while working", "unfinished", false],
  ["an ancestor's budget", "being checked", false],
  ["an ancestor's budget", "handed back", true],
  ["a budget and a failed turn", "being checked", true],
])("with %s, the wait for a message that is %s ends: %s", ([seat, message, ends]) => {
  expect(waitsForPerson(sampleSeat("lead", SEATS[seat]), [MESSAGES[message]])).toBe(ends);
});
