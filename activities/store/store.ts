import { HoldfastError } from "../../workflows/contract/errors.ts";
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

export function checkKey(key: string): string {
  if (key.split("/").some((part) => part === "" || part.startsWith("."))) throw new Error(`Not a store key: ${key}`);
  return key;
}

/** A service that ignores the condition would let a late attempt overwrite what must stand. */
export async function requireConditionalWrites(store: Store): Promise<void> {
  await store.create("probe", "first");
  if (!(await store.create("probe", "second"))) return;
  throw new HoldfastError("usage", "The store ignores conditional writes (If-None-Match), which Holdfast needs.");
}

export async function getRecord<T>(store: Store, key: string): Promise<T | undefined> {
  const data = await store.get(key);
  return data && decodeRecord<T>(data, `The store's ${key}`);
}

export function putRecord(store: Store, key: string, value: object): Promise<void> {
  return store.put(key, encodeRecord(value));
}
