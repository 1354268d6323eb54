import { type SessionState, sumUsage, type Usage } from "../contract/index.ts";

/** All that the session's agent has used. */
export function totalUsageOf({ turns, phase: { launch } }: SessionState): Usage | null {
  return sumUsage([turns.spent, launch?.watch && !launch.closed ? launch.report.status.usage : null]);
}

/** Returns a turn's usage together with that of the cut-off turn which it continues. */
export function takeCarriedUsage({ turns }: SessionState, usage: Usage | null = null): Usage | null {
  const total = sumUsage([turns.carried, usage]);
  turns.carried = null;
  return total;
}
