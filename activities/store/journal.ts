import type { SessionEvent } from "../../workflows/contract/events.ts";
import { digest } from "../host/digest.ts";
import { getRecord, putRecord, type Store } from "./store.ts";

export interface JournalRef {
  fleet: string;
  name: string;
  sessionId: string;
}

/** A session's name as one segment of a key. */
function nameKey(name: string): string {
  const encoded = encodeURIComponent(name);
  return encoded.length <= 200 ? encoded : `${encoded.slice(0, 160)}~${digest(name)}`;
}

/** The prefix of one session's events. */
export const journalKey = ({ fleet, name, sessionId }: JournalRef): string =>
  `events/${fleet}/${nameKey(name)}/${sessionId}`;

/** Writes one session's next events. A batch is named for its first event, so writing it twice changes nothing. */
export async function appendEvents(store: Store, events: readonly SessionEvent[]): Promise<void> {
  const [first] = events;
  if (first) await putRecord(store, `${journalKey(first)}/${String(first.seq).padStart(10, "0")}`, { events });
}

export async function readEvents(store: Store, journal: string, afterSeq = 0): Promise<SessionEvent[]> {
  const events: SessionEvent[] = [];
  for (const batch of await store.list(journal)) {
    if (Number(batch) <= afterSeq) continue;
    events.push(...((await getRecord<{ events: SessionEvent[] }>(store, `${journal}/${batch}`))?.events ?? []));
  }
  return events;
}

/** The journals of a fleet, or of those of its sessions that have had one name. */
export async function listJournals(store: Store, fleet: string, name?: string): Promise<string[]> {
  const journals: string[] = [];
  for (const segment of name === undefined ? await store.list(`events/${fleet}`) : [nameKey(name)]) {
    const prefix = `events/${fleet}/${segment}`;
    journals.push(...(await store.list(prefix)).map((sessionId) => `${prefix}/${sessionId}`));
  }
  return journals;
}

/** An `afterSeq` with which `readEvents` gives every event that is still to come, and few of the earlier ones. */
export async function nearEndOf(store: Store, journal: string): Promise<number> {
  return Number((await store.list(journal)).at(-1) ?? 1) - 1;
}
