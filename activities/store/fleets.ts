import { getRecord, putRecord, type Store } from "./store.ts";

/** The file that a fleet was last brought up from. */
export async function fileOfFleet(store: Store, fleet: string): Promise<string | undefined> {
  return (await getRecord<{ file: string }>(store, `fleets/${fleet}`))?.file;
}

export function rememberFleetFile(store: Store, fleet: string, file: string): Promise<void> {
  return putRecord(store, `fleets/${fleet}`, { file });
}
