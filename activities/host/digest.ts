import { createHash } from "node:crypto";

/** 128 bits of SHA-256 over the values' JSON, as hex: safe in a path and in a workflow id. */
export function digest(...values: unknown[]): string {
  return createHash("sha256").update(JSON.stringify(values)).digest("hex").slice(0, 32);
}
