const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const UNITS: Record<string, number> = { ms: 1, s: 1000, m: MINUTE, h: HOUR, d: DAY };
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

const AMOUNT = /(\d+(?:\.\d+)?) ?(ms|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)(?![a-z])/gi;
const DELAY = new RegExp(`(?:retry|try again|resets?) (?:in|after) ~?((?:${AMOUNT.source}[ ,]*)+)`, "i");
const EPOCH = /"resets_at": ?(\d{10})\b/;
const UTC_DATE = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/;
const CLOCK = new RegExp(
  [
    /(?:resets|try again)(?: at| on)? /,
    /(?:(?<month>[a-z]{3})[a-z]* (?<day>\d\d?)(?:st|nd|rd|th)?(?:, (?<year>\d{4}))?(?:,| at)? )?/,
    /(?<hour>\d\d?)(?::(?<minute>\d\d))?\s?(?<half>[ap])m(?: \((?<zone>[\w/+-]+)\))?/,
  ]
    .map(({ source }) => source)
    .join(""),
  "i",
);

/** When an error's text says that a limit resets, in epoch milliseconds. Gives nothing where that is in doubt. */
export function resetTime(text: string, now: number): number | undefined {
  const [epoch, date, delay, clock] = [EPOCH, UTC_DATE, DELAY, CLOCK].map((pattern) => pattern.exec(text));
  if (epoch) return Number(epoch[1]) * 1000;
  if (date) return Date.parse(`${date[1]}T${date[2]}Z`);
  if (delay?.[1]) return now + durationOf(delay[1]);
  try {
    return clock?.groups && nextTimeOnClock(clock.groups, now);
  } catch {
    // The text names a time zone that this Node does not know.
    return undefined;
  }
}

function durationOf(text: string): number {
  const parts = [...text.toLowerCase().matchAll(AMOUNT)];
  const unitOf = (name: string): number => UNITS[name] ?? UNITS[name.charAt(0)] ?? 0;
  return Math.ceil(parts.reduce((sum, [, amount, unit = ""]) => sum + Number(amount) * unitOf(unit), 0));
}

/** A text without a zone is in the app's local time, which is also this process's. */
function nextTimeOnClock(clock: Record<string, string | undefined>, now: number): number | undefined {
  const { month, day, year, hour, minute = "0", half, zone } = clock;
  const today = new Date(now + offsetAt(now, zone));
  const at = (...date: [year: number, month: number, day: number]): number => {
    const shown = Date.UTC(...date, (Number(hour) % 12) + (half?.toLowerCase() === "p" ? 12 : 0), Number(minute));
    // Apps drop the seconds, so only the end of that minute is sure to be after the reset.
    return shown - offsetAt(shown - offsetAt(shown, zone), zone) + MINUTE;
  };
  const thisYear = today.getUTCFullYear();
  if (month) {
    const index = MONTHS.indexOf(month.toLowerCase());
    const years = index < 0 ? [] : year ? [Number(year)] : [thisYear, thisYear + 1];
    return years.map((each) => at(each, index, Number(day))).find((time) => time > now - DAY);
  }
  // A time that has only just passed is that, and not the same time tomorrow.
  return [-1, 0, 1]
    .map((days) => at(thisYear, today.getUTCMonth(), today.getUTCDate() + days))
    .find((time) => time > now - HOUR);
}

/** How far the zone's clocks are ahead of UTC at that time. */
function offsetAt(time: number, timeZone: string | undefined): number {
  const name = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }).format(time);
  const [, sign = "+", hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(name) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}
