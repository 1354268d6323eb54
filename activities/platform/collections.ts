// Operations on lists, maps and objects that Node 20 lacks.

/** Calls `work` for each item, with at most `concurrency` calls in progress at a time. Keeps their order. */
export async function mapConcurrently<T, Result>(
  concurrency: number,
  items: readonly T[],
  work: (item: T) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const drain = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item);
  };
  await Promise.all(Array.from({ length: concurrency }, drain));
  return results;
}

/** Works like `Map.groupBy` of later Node versions. */
export function groupBy<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): Map<Key, [T, ...T[]]> {
  const groups = new Map<Key, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** Counts the items of a sorted list whose value is below `limit`, by binary search. */
export function countBelow<T>(sorted: ArrayLike<T>, numberOf: (item: T) => number, limit: number): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (numberOf(sorted[middle] as T) < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Caches the result for each text, without a limit. Thousands of findings may share one rule, path or help text. */
export function memoize<T extends string | boolean>(compute: (text: string) => T): (text: string) => T {
  const cache = new Map<string, T>();
  return (text) => {
    const result = cache.get(text) ?? compute(text);
    cache.set(text, result);
    return result;
  };
}

/** Whether a value is an object other than an array, such as a JSON object. */
export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);
