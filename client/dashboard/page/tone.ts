/** `wait` is for what waits for a person, and `held` for what waits for its provider. */
export type Tone = "good" | "busy" | "wait" | "held" | "bad" | "quiet";

const TONES: Record<Exclude<Tone, "quiet">, string[]> = {
  good: ["running", "live", "finished", "scanned", "active"],
  busy: ["starting", "restarting", "working"],
  wait: ["awaiting-decision", "needs-input", "over-budget", "paused", "incomplete", "partial"],
  held: ["limited", "waiting"],
  bad: ["failed", "lost", "offline"],
};

export const toneOf = (name: string): Tone =>
  (Object.entries(TONES).find(([, names]) => names.includes(name))?.[0] as Tone | undefined) ?? "quiet";

/** For a seat, `running` is the state to be in. A run that is running has yet to get there. */
export const toneOfWork = (name: string): Tone => (name === "running" ? "busy" : toneOf(name));
