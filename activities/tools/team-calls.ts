// The arguments of the team tools. One schema both tells the model their form and checks it on the host. What a seat
// may do with well-formed arguments is up to its workflow.

import * as z from "zod";
import { SAFE_NAME, SAFE_NAME_RULE, TEAM_LIMITS, TEAM_TOOLS, type ToolCall } from "../../workflows/contract/index.ts";
import { DAY_MS, parseDuration, stripControls } from "../platform/index.ts";
import type { Scrub } from "../secrets/index.ts";

export type TeamTool = (typeof TEAM_TOOLS)[number];

export const isTeamTool = (name: string): name is TeamTool => TEAM_TOOLS.some((tool) => tool === name);

const MAX_KEY_LENGTH = 200;
const DELAY_RULE = "a duration with its unit, such as 90s, 10m, 1h30m or 2d";

// Limits are refinements and not JSON Schema keywords: some apps would check those themselves, with a vaguer error.
const string = z.string({ error: ({ input }) => (input === undefined ? "is missing" : "must be a string") });
const text = string.refine((value) => /[^\s\p{Cf}]/u.test(value), { error: "is empty", abort: true });
const shortText = (limit: number): z.ZodString =>
  text.refine((value) => value.length <= limit, `is longer than ${limit} characters. Shorten it`);
const longText = text.refine(
  (value) => Buffer.byteLength(value) <= TEAM_LIMITS.textBytes,
  `is longer than ${TEAM_LIMITS.textBytes} bytes. Shorten it, or name a file that has the rest`,
);
const name = text.trim().refine((value) => SAFE_NAME.test(value), `must be ${SAFE_NAME_RULE}`);

const delay = string.transform(parseDelay).pipe(
  z
    .number(`must be ${DELAY_RULE}`)
    .positive("must be above zero")
    .max(TEAM_LIMITS.maxReminderMs, `must be at most ${TEAM_LIMITS.maxReminderMs / DAY_MS}d`),
);

const INPUTS = {
  spawn: z.object({
    role: name.describe("The kind of agent to start."),
    name: name.describe('A new name for the child, such as fix-login, made of letters, digits, "-", "_" and ".".'),
    prompt: longText.describe("The whole task, and what to report back. The child sees nothing of your conversation."),
  }),
  send: z.object({
    seat: name.describe("The name of the seat."),
    text: longText.describe("The message. The seat sees nothing else of your conversation."),
    key: shortText(MAX_KEY_LENGTH).describe(
      "A label that you choose, such as review-1. A key is sent only once, so use a new one for each new message, and the same one to retry.",
    ),
  }),
  list: z.object({}),
  stop: z.object({ seat: name.describe("The name of the child.") }),
  ask_human: z.object({
    question: shortText(TEAM_LIMITS.questionLength).describe(
      `The question, with all that is needed to answer it, in up to ${TEAM_LIMITS.questionLength} characters.`,
    ),
  }),
  note: z.object({
    text: shortText(TEAM_LIMITS.noteLength).describe(`One line, of up to ${TEAM_LIMITS.noteLength} characters.`),
  }),
  remind: z.object({
    after: delay.describe(`How long to wait: ${DELAY_RULE}.`),
    text: longText.describe("The message that you will get."),
  }),
} satisfies Record<TeamTool, z.ZodObject>;

export function teamToolSchema(tool: TeamTool): Record<string, unknown> {
  const { $schema: _dialect, ...schema } = z.toJSONSchema(INPUTS[tool], { io: "input" });
  return schema;
}

/** Checks a call that a sandbox wrote. Returns the call without unknown arguments, or what is wrong with it. */
export function parseTeamCall(
  id: string,
  tool: TeamTool,
  input: Record<string, unknown>,
  scrub: Scrub,
): ToolCall | { error: string } {
  const schema: z.ZodObject = INPUTS[tool];
  const cleaned = Object.keys(schema.shape).map((key) => [key, cleanArgument(input[key], scrub)]);
  const { data, error } = schema.safeParse(Object.fromEntries(cleaned));
  if (error) {
    const faults = error.issues.map(({ path, message }) => `"${path.join(".")}" ${message}.`);
    return { error: `${faults.join(" ")} Nothing was done.` };
  }
  const { after: afterMs, ...rest } = data;
  return { id, tool, ...rest, ...(tool === "remind" && { afterMs }) } as ToolCall;
}

/** Models pass a key such as 1 as a number. Controls are removed before scrubbing, since one may lie inside a secret. */
function cleanArgument(value: unknown, scrub: Scrub): unknown {
  if (typeof value !== "string" && typeof value !== "number") return value;
  // The round trip through UTF-8 replaces lone surrogates, which a model's API would reject.
  return scrub(stripControls(Buffer.from(String(value)).toString()));
}

/** Also accepts what models write for a duration: "in 10 minutes", "1 hour and 30 min", and ISO 8601's "PT10M". */
function parseDelay(written: string): number | undefined {
  const lower = written.trim().toLowerCase();
  if (lower.length > 100) return undefined;
  // Before the T of ISO 8601, M means months.
  if (/^p([\d.]+[wd])*(t([\d.]+[hms])+)?$/.test(lower)) return parseDuration(lower.replace(/[pt]/g, ""));
  return parseDuration(
    lower
      .replace(/^(in|after) |\band\b|,(?= )/g, "")
      .replace(/millisec(ond)?s?/g, "ms")
      .replace(/(sec(ond)?|min(ute)?|hour|hr|day|week)s?/g, (unit) => unit.charAt(0))
      .replace(/(?<=[a-z])\s+/g, ""),
  );
}
