import { setTimeout as sleep } from "node:timers/promises";

/** Asks until the answer is truthy, at first eagerly. Gives nothing once `limitMs` has passed. */
export async function waitUntil<T>(
  ask: () => T | Promise<T>,
  limitMs = Number.POSITIVE_INFINITY,
  longestPauseMs = 100,
): Promise<Exclude<T, false | null> | undefined> {
  const deadline = performance.now() + limitMs;
  for (let pause = 4; ; pause = Math.min(pause * 1.5, longestPauseMs)) {
    const answer = await ask();
    if (answer) return answer as Exclude<T, false | null>;
    if (performance.now() >= deadline) return undefined;
    await sleep(pause);
  }
}
