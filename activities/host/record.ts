import { readFileSync } from "node:fs";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { hasCode } from "./atomic-file.ts";

const FORMAT = 1;

/** Everything that Holdfast writes for itself is a JSON object with a format version. */
export function encodeRecord(value: object): string {
  return `${JSON.stringify({ format: FORMAT, ...value })}\n`;
}

export function decodeRecord<T>(data: Uint8Array | string, where: string): T {
  const { format, ...value } = JSON.parse(Buffer.from(data).toString());
  if (format !== FORMAT) {
    throw new HoldfastError(
      "unsupported-format",
      `${where} has format ${format}, and this Holdfast reads format ${FORMAT}. Upgrade Holdfast.`,
    );
  }
  return value as T;
}

/** The record in a file that may not exist. */
export function readRecord<T>(path: string): T | undefined {
  try {
    return decodeRecord<T>(readFileSync(path), path);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}
