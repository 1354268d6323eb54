import { setTimeout as sleep } from "node:timers/promises";

/** Asks until `check` gives something. Gives nothing where the time runs out first. */
export async function poll<T>(
  check: () => T | undefined | false,
  limitMs: number,
  everyMs = 50,
): Promise<T | undefined> {
  const deadline = performance.now() + limitMs;
  for (;;) {
    const found = check();
    if (found) return found;
    if (performance.now() >= deadline) return undefined;
    await sleep(everyMs);
  }
}
