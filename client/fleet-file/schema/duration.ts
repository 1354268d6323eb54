import * as z from "zod";

const UNIT_MS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(?:(?:\d+(?:\.\d+)?|\.\d+) ?(?:ms|s|m|h|d))+$/;
const EXPECTED = "a duration such as 500ms, 90s, 5m, 1.5h or 7d";
const MAX_MS = 3650 * 86_400_000;

function toMilliseconds(text: string): number {
  const parts = [...text.matchAll(/([\d.]+) ?([a-z]+)/g)];
  return Math.round(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0));
}

/** In milliseconds. */
export const duration = z
  .string(EXPECTED)
  .regex(DURATION, EXPECTED)
  .transform(toMilliseconds)
  .pipe(z.number().max(MAX_MS, "a duration of at most 3650d"));

export const timeLimit = duration.pipe(z.number().positive("a duration above zero"));

export const interval = duration.pipe(z.number().min(1000, "a duration of at least 1s"));
