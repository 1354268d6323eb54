import { expect, test } from "vitest";
import type { Choice } from "../../../client/index.ts";
import { chooseDecision, findAnswerFault } from "../../../client/sessions/choose-decision.ts";
import { type SampleReason, sampleDecision } from "../sample-sessions.ts";

const open = (...reasons: SampleReason[]) => reasons.map((reason) => sampleDecision(reason));

test.for<[Choice, string | undefined]>([
  ["answer", "question"],
  ["dismiss", "question"],
  ["allow", "permission"],
  ["stop", "budget"],
  ["retry", undefined],
])("%s goes to the decision that offers it", ([choice, reason]) => {
  expect(chooseDecision(open("permission", "budget", "question"), choice)?.reason).toBe(reason);
});

test("a choice that two decisions offer is refused, with the command for each", () => {
  expect(() => chooseDecision(open("needs-input", "question"), "dismiss")).toThrow(
    /decide lead dismiss --decision s\.needs-input\n.*decide lead dismiss --decision s\.question$/,
  );
});

test("an answer needs a text, of at most 100,000 bytes", () => {
  for (const note of [undefined, 7, "", " \n\t", "\x1b[0m\0"]) expect(findAnswerFault(note)).toMatch(/needs a text/);
  expect(findAnswerFault("é".repeat(50_000))).toBeUndefined();
  expect(findAnswerFault("é".repeat(50_001))).toMatch(/over 100,000 bytes/);
});
