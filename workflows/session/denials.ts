import type { JobReport } from "../contract/jobs.ts";
import { explainDenial } from "../contract/network.ts";
import { emit, type SessionState } from "./state.ts";

/** Makes an event of each refusal of the proxy's that is news. Any job's report may bring them, and may repeat them. */
export function absorbDenials(state: SessionState, { denials = [] }: JobReport): void {
  for (const { at, ...denial } of denials) {
    if (at <= (state.lastDenial ?? 0)) continue;
    state.lastDenial = at;
    emit(state, "network:denied", { ...denial, message: explainDenial(denial) });
  }
}
