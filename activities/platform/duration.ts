// Durations as people write them. This file loads no zod, so that any command can parse one.

const UNIT_MS: Readonly<Record<string, number>> = {
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
  d: 86_400_000,
  w: 604_800_000,
};

export const DURATION = /^(?:(?:\d+(?:\.\d+)?|\.\d+) ?(?:ms|s|m|h|d|w))+$/;

/** Returns the milliseconds of a text such as `90s` or `1h30m`, or undefined if it is not a duration. */
export function parseDuration(text: string): number | undefined {
  if (!DURATION.test(text)) return undefined;
  const parts = [...text.matchAll(/([\d.]+) ?([a-z]+)/g)];
  return Math.round(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0));
}
