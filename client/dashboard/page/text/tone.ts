/**
 * The colour of a status. `wait` means that a person must act, and `held` that a limit is making the work wait.
 */
export type Tone = "good" | "busy" | "wait" | "held" | "bad" | "quiet";

const TONES: Record<Exclude<Tone, "quiet">, string[]> = {
  good: ["running", "live", "finished", "scanned", "active", "published", "verified"],
  busy: ["starting", "restarting", "working"],
  wait: ["awaiting-decision", "needs-input", "over-budget", "paused", "incomplete", "partial"],
  held: ["limited", "waiting", "deferred"],
  bad: ["failed", "rejected", "lost", "offline"],
};

export const toneOf = (name: string): Tone =>
  (Object.entries(TONES).find(([, names]) => names.includes(name))?.[0] as Tone | undefined) ?? "quiet";

/** The tone of a run's or a repository's state. `running` is the goal for a seat, but only progress for a run. */
export const toneOfWork = (name: string): Tone => (name === "running" ? "busy" : toneOf(name));
