import type { UpStatus } from "../index.ts";
import { table } from "./output.ts";

/** How long each phase of each running seat's last launch took. */
export function timingsTable(sessions: readonly UpStatus[]): string {
  const rows = sessions.flatMap(({ name, timings }) => {
    if (timings.length === 0) return [];
    const total = { phase: "total", ms: timings.reduce((sum, { ms }) => sum + ms, 0) };
    return [...timings, total].map(({ phase, ms }, index) => [
      index === 0 ? name : "",
      phase,
      `${(ms / 1000).toFixed(2)} s`,
    ]);
  });
  return rows.length > 0 ? table(["NAME", "PHASE", "TIME"], rows) : "No seat is running, so there are no timings.";
}
