/** What an agent says that it has used. The cost is null where it names none. */
export interface Usage {
  inputTokens: number;
  outputTokens: number;
  costUsd: number | null;
}

/** Null stands for "never reported", which is not the same as nothing used. */
export function sumUsage(parts: readonly (Usage | null | undefined)[]): Usage | null {
  const known = parts.filter((part) => part != null);
  if (known.length === 0) return null;
  const total = (key: keyof Usage): number => known.reduce((sum, part) => sum + (part[key] ?? 0), 0);
  return {
    inputTokens: total("inputTokens"),
    outputTokens: total("outputTokens"),
    // Rounded, or 0.7 and 0.1 would come to less than a budget of 0.8.
    costUsd: known.some(({ costUsd }) => costUsd !== null) ? Number(total("costUsd").toFixed(9)) : null,
  };
}
