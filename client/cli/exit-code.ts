export const EXIT = { done: 0, failed: 1, usage: 2, decision: 3, findings: 4 } as const;

/** Where several hold, the lowest that is not zero. */
export function exitCodeOf(codes: readonly number[]): number {
  return codes.filter((code) => code !== EXIT.done).sort((a, b) => a - b)[0] ?? EXIT.done;
}
