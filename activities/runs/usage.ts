import type { RepoRef } from "../../workflows/contract/scans.ts";
import { sumUsage, type Usage } from "../../workflows/contract/usage.ts";
import { getRecord, putRecord, type Store } from "../store/store.ts";

// Kept apart from a repository's result, since it is spent whatever the outcome, and grows while the agent runs.

type Slot = Pick<RepoRef, "runId" | "index">;

const keyOf = ({ runId, index }: Slot): string => `runs/${runId}/usage/${index}`;

export async function loadUsage(store: Store, slot: Slot): Promise<Usage | null> {
  return (await getRecord<{ usage: Usage }>(store, keyOf(slot)))?.usage ?? null;
}

/** Usage only grows, so a late attempt that carries less changes nothing. */
export async function saveUsage(store: Store, slot: Slot, usage: Usage): Promise<void> {
  const size = ({ inputTokens, outputTokens, costUsd }: Usage): number => inputTokens + outputTokens + (costUsd ?? 0);
  const known = await loadUsage(store, slot);
  if (!known || size(usage) >= size(known)) await putRecord(store, keyOf(slot), { usage });
}

export async function usageOfRun(store: Store, runId: string): Promise<Usage | null> {
  const parts: (Usage | null)[] = [];
  for (const index of await store.list(`runs/${runId}/usage`)) {
    parts.push(await loadUsage(store, { runId, index: Number(index) }));
  }
  return sumUsage(parts);
}
