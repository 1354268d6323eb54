import { expect, test } from "vitest";
import { parseTeamCall, type TeamTool } from "../../../activities/tools/team-calls.ts";

const parse = (tool: TeamTool, input: Record<string, unknown>) => parseTeamCall("1", tool, input, (text) => text);

test.each<[TeamTool, Record<string, unknown>, string]>([
  ["spawn", { role: "worker", name: "w" }, '"prompt" is missing.'],
  ["spawn", { role: "worker", name: "../w", prompt: "Go." }, '"name" must be'],
  ["send", { seat: ["a"], text: "Hello.", key: "k" }, '"seat" must be a string.'],
  ["send", { seat: "a", text: "é".repeat(60_000), key: "k" }, '"text" is longer than'],
  ["note", { text: " \u200b\u0007" }, '"text" is empty.'],
  ["note", { text: "x".repeat(501) }, '"text" is longer than 500 characters.'],
  ["remind", { after: 10, text: "Look." }, '"after" must be a duration with its unit'],
  ["remind", { after: "P1M", text: "Look." }, '"after" must be a duration with its unit'],
  ["remind", { after: "0s", text: "Look." }, '"after" must be above zero.'],
  ["remind", { after: "31d", text: "Look." }, '"after" must be at most 30d.'],
])("a bad call of %s is told what is wrong (%#)", (tool, input, message) => {
  expect(parse(tool, input)).toEqual({ error: expect.stringContaining(message) });
});

test.each([
  ["90s", 90_000],
  ["in 10 minutes", 600_000],
  ["1 hour and 30 min", 5_400_000],
  ["PT10M", 600_000],
])("a reminder after %j is due in %d ms", (after, afterMs) => {
  expect(parse("remind", { after, text: "Look." })).toEqual({ id: "1", tool: "remind", text: "Look.", afterMs });
});
