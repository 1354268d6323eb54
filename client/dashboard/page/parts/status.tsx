import type { VNode } from "preact";
import { label } from "../format.ts";

export type Tone = "good" | "busy" | "wait" | "bad" | "quiet";

const TONES: Record<Exclude<Tone, "quiet">, string[]> = {
  good: ["running", "live", "finished", "scanned", "active"],
  busy: ["starting", "restarting", "working"],
  wait: ["awaiting-decision", "needs-input", "over-budget", "warning", "paused"],
  bad: ["failed", "offline", "error"],
};

export const toneOf = (name: string): Tone =>
  (Object.entries(TONES).find(([, names]) => names.includes(name))?.[0] as Tone | undefined) ?? "quiet";

/** For a seat, `running` is the state to be in. A run that is running has yet to get there. */
export const toneOfWork = (name: string): Tone => (name === "running" ? "busy" : toneOf(name));

/** Always a word beside the colour. */
export function Status({ of, tone = toneOf(of) }: { of: string; tone?: Tone }): VNode {
  return <span class={`status ${tone}`}>{label(of)}</span>;
}
