import { HoldfastError } from "../../workflows/contract/errors.ts";
import { decodeRecord, encodeRecord } from "../host/record.ts";
import type { Sealer } from "../host/sealer.ts";

export function sealRecord(sealer: Sealer, value: object): Buffer {
  return sealer.seal(Buffer.from(encodeRecord(value)));
}

export function openRecord<T>(sealer: Sealer, sealed: Uint8Array, where: string): T {
  const plain = sealer.open(sealed);
  if (!plain) throw new HoldfastError("missing-key", `${where} was sealed with another key, or is damaged.`);
  return decodeRecord<T>(plain, where);
}
