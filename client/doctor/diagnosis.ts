export interface Diagnosis {
  check: string;
  /** A fault keeps something from working. A warning is worth knowing. */
  level: "ok" | "warning" | "fault";
  message: string;
  /** What to do, unless all is well. */
  cure: string | null;
}

export type Verdict = Omit<Diagnosis, "check">;

export const ok = (message: string): Verdict => ({ level: "ok", message, cure: null });
export const warning = (message: string, cure: string): Verdict => ({ level: "warning", message, cure });
export const fault = (message: string, cure: string): Verdict => ({ level: "fault", message, cure });
