// A seat's state, which is stored so that the seat outlives its workflow.
//
// Two activities may save a seat's record at once, and an attempt may wake late. The store cannot compare and swap, so
// each revision has a key of its own, and a writer removes only older ones.
import { existsSync } from "node:fs";
import type { SeatRecord, SessionState } from "../../workflows/contract/index.ts";
import { sessionPaths } from "../home/index.ts";
import type { Store } from "./drivers/store.ts";
import type { Host } from "./host.ts";
import { storeKeys } from "./keys.ts";
import { getSealed, sealRecord } from "./records.ts";

const hasEnded = ({ home }: Host, sessionId: string): boolean => existsSync(sessionPaths(home, sessionId).tombstone);

/** A record without a state, or of a session that has ended, removes the seat's older records. */
export async function saveSeat(host: Host, record: SeatRecord | undefined): Promise<void> {
  if (!record) return;
  const { store, sealer } = host;
  const { fleet, name } = record;
  const prefix = storeKeys.seat(fleet, name);
  const isKept = record.state !== null && !hasEnded(host, record.sessionId);
  if (isKept) await store.put(storeKeys.seat(fleet, name, record.revision), sealRecord(sealer, record));
  const revisions = (await store.list(prefix)).map(Number);
  const older = revisions.filter((revision) => revision < record.revision);
  if (!isKept && older.length === revisions.length) return store.remove(prefix);
  for (const revision of older) await store.remove(storeKeys.seat(fleet, name, revision));
}

/** Loads the newest revision. A damaged record is set aside, and counts as absent. */
export async function loadSeat(host: Host, fleet: string, name: string): Promise<SessionState | undefined> {
  const findNewest = async (): Promise<number> =>
    Math.max(...(await host.store.list(storeKeys.seat(fleet, name))).map(Number).filter(Number.isFinite));
  const newest = await findNewest();
  const record =
    newest > 0 ? await getSealed<SeatRecord<SessionState>>(host, storeKeys.seat(fleet, name, newest)) : undefined;
  // A writer may have replaced the revision since it was listed.
  if (newest > 0 && !record && (await findNewest()) > newest) return loadSeat(host, fleet, name);
  return record?.state && !hasEnded(host, record.sessionId) ? record.state : undefined;
}

export const hasSeatRecord = async (store: Store, fleet: string, name: string): Promise<boolean> =>
  (await store.list(storeKeys.seat(fleet, name))).length > 0;

export const removeSeatRecords = (store: Store, fleet: string, name: string): Promise<void> =>
  store.remove(storeKeys.seat(fleet, name));
