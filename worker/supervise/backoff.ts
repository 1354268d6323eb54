const SETTLED_MS = 5000;
const LONGEST_MS = 15_000;

/** Spaces out the starts of a process that keeps dying soon after them. */
export class Backoff {
  #quickDeaths = 0;
  #startedAt: number | undefined;
  #notBefore = 0;

  started(now: number): void {
    this.#startedAt = now;
  }

  /** To be asked whenever the process is found dead: the first time counts as the time of its death. */
  allowsStart(now: number): boolean {
    if (this.#startedAt !== undefined) {
      this.#quickDeaths = now - this.#startedAt < SETTLED_MS ? this.#quickDeaths + 1 : 0;
      this.#notBefore = now + (this.#quickDeaths < 2 ? 0 : Math.min(LONGEST_MS, 50 * 2 ** this.#quickDeaths));
      this.#startedAt = undefined;
    }
    return now >= this.#notBefore;
  }
}
