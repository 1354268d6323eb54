import { existsSync } from "node:fs";
import { join } from "node:path";
import { createFile, readIfPresent } from "../host/atomic-file.ts";
import { namesIn } from "../host/folder.ts";
import type { Host } from "../host/host.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";
import { openRecord, sealRecord } from "../store/sealed-records.ts";
import { holdersBeside } from "./holders.ts";

export const REDACTED = "[redacted]";

/** A shorter value would match ordinary text, and redacting that would give it away. */
const SHORTEST_VALUE = 4;
export const SHORTEST_PART = 10;

export type Scrub = (text: string) => string;

const folderOf = ({ home }: Host, sessionId: string): string => join(sessionPaths(home, sessionId).root, "sensitive");

/** Notes secrets and tokens that a session has held, so that they are scrubbed also after they have changed. */
export async function rememberSensitive(host: Host, sessionId: string, values: readonly string[]): Promise<void> {
  if (existsSync(sessionPaths(host.home, sessionId).tombstone)) return;
  for (const value of values) {
    const path = join(folderOf(host, sessionId), host.sealer.fingerprint(value));
    if (!existsSync(path)) await createFile(path, sealRecord(host.sealer, { value }));
  }
}

export async function scrubber(host: Host, sessionId: string): Promise<Scrub> {
  return scrubberOf(await sensitiveValues(host, sessionId));
}

/** What this session has held, and what the others of its fleet that were given secrets hold. */
export async function sensitiveValues(host: Host, sessionId: string): Promise<string[]> {
  const values = new Map<string, string>();
  for (const holder of new Set([sessionId, ...(await holdersBeside(host.home, sessionId))])) {
    const folder = folderOf(host, holder);
    for (const name of namesIn(folder).filter((fingerprint) => !values.has(fingerprint))) {
      // Its session may be ending.
      const sealed = await readIfPresent(join(folder, name));
      if (sealed) values.set(name, openRecord<{ value: string }>(host.sealer, sealed, folder).value);
    }
  }
  return [...values.values()];
}

/** A terminal changes line ends and JSON escapes quotes, so a value is also looked for in those forms. Longest first. */
export const spellingsOf = (values: readonly string[]): string[] =>
  values
    .flatMap((value) => [value, JSON.stringify(value).slice(1, -1), ...value.split("\n").map((line) => line.trim())])
    .filter((form) => form.length >= SHORTEST_VALUE)
    .sort((a, b) => b.length - a.length);

export const patternOf = (forms: readonly string[]): RegExp =>
  new RegExp(forms.map((form) => form.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|"), "g");

export function scrubberOf(values: readonly string[]): Scrub {
  const forms = spellingsOf(values);
  if (forms.length === 0) return (text) => text;
  const pattern = patternOf(forms);
  return (text) => forms.reduce(withoutCutValue, text.replace(pattern, REDACTED));
}

/** Output that is still being written, or whose writer was killed, may end in the middle of a value. */
function withoutCutValue(text: string, value: string): string {
  const start = text.lastIndexOf(value.slice(0, SHORTEST_PART));
  return start >= 0 && value.startsWith(text.slice(start)) ? text.slice(0, start) + REDACTED : text;
}

export function holdsSensitive(host: Host, sessionId: string, value: string): boolean {
  return existsSync(join(folderOf(host, sessionId), host.sealer.fingerprint(value)));
}
