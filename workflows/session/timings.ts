import { emit, type SessionState } from "./state.ts";

export function startStopwatch(state: SessionState): void {
  state.stopwatch = { lapAt: Date.now(), laps: [] };
}

/** Books the time since the last lap to this phase. */
export function lap({ stopwatch }: SessionState, phase: string): void {
  if (!stopwatch) return;
  const ms = Math.max(0, Date.now() - stopwatch.lapAt);
  stopwatch.lapAt = Date.now();
  const earlier = stopwatch.laps.find((timing) => timing.phase === phase);
  if (earlier) earlier.ms += ms;
  else stopwatch.laps.push({ phase, ms });
}

/** The agent is ready: tells how long each phase of its launch took. */
export function stopStopwatch(state: SessionState): void {
  lap(state, "ready");
  state.timings = state.stopwatch?.laps ?? [];
  state.stopwatch = null;
  emit(state, "agent:ready", { ms: state.timings.reduce((sum, { ms }) => sum + ms, 0), timings: state.timings });
}
