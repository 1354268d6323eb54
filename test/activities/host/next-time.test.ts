import { expect, test } from "vitest";
import { nextTime } from "../../../activities/host/next-time.ts";
import { type Cron, parseCron } from "../../../client/fleet-file/compile/cron.ts";

test.each([
  ["* * * * *", "UTC", "2026-01-01T00:00:00Z", "2026-01-01T00:01:00Z"],
  ["*/15 * * * *", "UTC", "2026-01-01T23:46:30Z", "2026-01-02T00:00:00Z"],
  ["0 9 * * mon-fri", "Europe/Berlin", "2026-03-27T08:00:00Z", "2026-03-30T07:00:00Z"],
  ["0 0 * * 7", "Asia/Kathmandu", "2026-01-01T00:00:00Z", "2026-01-03T18:15:00Z"],
  ["30 2 * * *", "Europe/Berlin", "2026-03-28T12:00:00Z", "2026-03-30T00:30:00Z"],
  ["0 0 13 * fri", "UTC", "2026-01-01T00:00:00Z", "2026-02-13T00:00:00Z"],
])("%s in %s, after %s, is next at %s", (cron, timezone, after, next) => {
  const { fields } = parseCron(cron) as Cron;
  expect(nextTime({ fields, timezone }, Date.parse(after))).toBe(Date.parse(next));
});
