import type { Calendar } from "../../workflows/contract/config.ts";

const MINUTE_MS = 60_000;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];

/** The first minute after `after` that fits the calendar. As in a scan's schedule, both kinds of day must fit. */
export function nextTime({ fields, timezone }: Calendar, after: number): number {
  const [minutes = [], hours = [], days = [], months = [], weekdays = []] = fields;
  const clock = new Intl.DateTimeFormat("en-US", {
    timeZone: timezone,
    hourCycle: "h23",
    weekday: "short",
    month: "numeric",
    day: "numeric",
    hour: "numeric",
    minute: "numeric",
  });
  for (let time = (Math.floor(after / MINUTE_MS) + 1) * MINUTE_MS; ; ) {
    const now = Object.fromEntries(clock.formatToParts(time).map(({ type, value }) => [type, value]));
    const isDay =
      months.includes(Number(now.month)) &&
      days.includes(Number(now.day)) &&
      weekdays.some((weekday) => WEEKDAYS[weekday % 7] === now.weekday);
    const isHour = isDay && hours.includes(Number(now.hour));
    if (isHour && minutes.includes(Number(now.minute))) return time;
    time += (isHour ? 1 : 60 - Number(now.minute)) * MINUTE_MS;
  }
}
