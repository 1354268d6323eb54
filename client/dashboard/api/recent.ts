const FRESH_MS = 1000;
/** An answer is kept for this many times as long as it took, so that an open page uses a bounded share of a core. */
const REST_FACTOR = 8;
const STALE_LIMIT_MS = 15_000;

export interface Recent<Value> {
  get(key?: string): Promise<Value>;
  /** After a change, so that the next answer shows it. */
  forget(): void;
}

interface Entry<Value> {
  last?: { value: Value; freshUntil: number };
  loading?: Promise<Value>;
}

/**
 * Shares one slow read among all who ask. While it is being renewed they get the last answer, unless that is old, so
 * paging and searching never wait for it. A failure is not kept, and ends the last answer too.
 */
export function recent<Value>(
  load: (key: string) => Promise<Value>,
  { now = (): number => performance.now(), mostKeys = 20 } = {},
): Recent<Value> {
  const entries = new Map<string, Entry<Value>>();

  async function renew(entry: Entry<Value>, key: string): Promise<Value> {
    const begun = now();
    try {
      const value = await load(key);
      const rest = Math.min(Math.max(FRESH_MS, (now() - begun) * REST_FACTOR), STALE_LIMIT_MS);
      entry.last = { value, freshUntil: now() + rest };
      return value;
    } catch (error) {
      entry.last = undefined;
      throw error;
    } finally {
      entry.loading = undefined;
    }
  }

  return {
    async get(key = "") {
      const entry = entries.get(key) ?? {};
      entries.delete(key);
      entries.set(key, entry);
      for (const oldest of [...entries.keys()].slice(0, -mostKeys)) entries.delete(oldest);

      const { last } = entry;
      if (last && now() < last.freshUntil) return last.value;
      entry.loading ??= renew(entry, key);
      if (!last || now() > last.freshUntil + STALE_LIMIT_MS) return entry.loading;
      // Most reads are quick, and their new answer is worth a moment.
      return Promise.race([entry.loading, new Promise<Value>((resolve) => setTimeout(resolve, 100, last.value))]);
    },
    forget: () => entries.clear(),
  };
}
