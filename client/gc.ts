import { type Collected, collect, type GcOptions } from "../activities/gc/collect.ts";
import { HoldfastError } from "../workflows/contract/errors.ts";
import type { Link } from "./engine/link.ts";

export async function gc(link: Link, { olderThanMs, dryRun }: GcOptions = {}): Promise<Collected> {
  if (olderThanMs !== undefined && !(olderThanMs >= 0)) {
    throw new HoldfastError("usage", `olderThanMs must be zero or more, and is ${olderThanMs}. Nothing was removed.`);
  }
  return link.use((client) => collect(link.host, client, { olderThanMs, dryRun, now: Date.now(), seats: true }));
}
