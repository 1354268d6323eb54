const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
] as const;

export const number = (value: number): string => value.toLocaleString("en");

export const counted = (count: number, one: string, many = `${one}s`): string =>
  `${number(count)} ${count === 1 ? one : many}`;

/** As in "3 min 20 s", with at most this many units. */
export function duration(ms: number, most = 2): string {
  const first = UNITS.findIndex(([, size]) => ms >= size);
  if (first < 0) return `${Math.max(0, Math.round(ms))} ms`;
  return UNITS.map(([unit, size], index) => [Math.floor((ms % (UNITS[index - 1]?.[1] ?? Infinity)) / size), unit])
    .slice(first, first + most)
    .flatMap(([count, unit]) => (count ? [`${count} ${unit}`] : []))
    .join(" ");
}

export function relative(moment: string): string {
  const ms = Date.parse(moment) - Date.now();
  if (ms > 1000) return `in ${duration(ms, ms > 3_600_000 ? 2 : 1)}`;
  return ms > -60_000 ? "just now" : `${duration(-ms, 1)} ago`;
}

/** Local time, with the date unless it is today. */
export function clock(moment: string | number): string {
  const date = new Date(moment);
  const time = date.toTimeString();
  if (date.toDateString() === new Date().toDateString()) return time.slice(0, 8);
  return `${date.toLocaleDateString("en", { month: "short", day: "numeric" })}, ${time.slice(0, 5)}`;
}

/** `awaiting-decision` as "Awaiting decision". */
export const label = (name: string): string => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("-", " ");

export const dollars = (amount: number): string => `$${amount.toFixed(2)}`;
