import { decodeRecord, encodeRecord } from "../host/record.ts";

/** Where results are kept. Keys are relative paths; each write is atomic and durable. */
export interface Store {
  get(key: string): Promise<Buffer | undefined>;
  put(key: string, data: string | Uint8Array): Promise<void>;
  /** Writes only where the key is new, and says whether it was. */
  create(key: string, data: string | Uint8Array): Promise<boolean>;
  /** The sorted names directly under a prefix. */
  list(prefix: string): Promise<string[]>;
  /** Removes a key, or all that is under it. */
  remove(key: string): Promise<void>;
}

export async function getRecord<T>(store: Store, key: string): Promise<T | undefined> {
  const data = await store.get(key);
  return data && decodeRecord<T>(data, `The store's ${key}`);
}

export function putRecord(store: Store, key: string, value: object): Promise<void> {
  return store.put(key, encodeRecord(value));
}
