import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { createFile, readIfPresent } from "../host/atomic-file.ts";
import { namesIn } from "../host/folder.ts";
import type { Home } from "../host/home.ts";
import { decodeRecord, encodeRecord } from "../host/record.ts";
import { sessionPaths } from "../sandbox/session-paths.ts";

// Sessions of a fleet often share a folder, so one may print a secret that only another was given.

const fleetFile = (home: Home, sessionId: string): string => join(sessionPaths(home, sessionId).root, "fleet");
const holdersFolder = (home: Home, fleet: string): string => join(home.secrets, fleet, ".holders");

/** Notes the session's fleet, and whether the session holds any of its secrets. */
export async function enrol(
  home: Home,
  sessionId: string,
  fleet: string,
  { holds }: { holds: boolean },
): Promise<void> {
  if (existsSync(sessionPaths(home, sessionId).tombstone)) return;
  for (const path of [fleetFile(home, sessionId), ...(holds ? [join(holdersFolder(home, fleet), sessionId)] : [])]) {
    if (!existsSync(path)) await createFile(path, encodeRecord({ fleet }));
  }
}

/** The live sessions of this one's fleet that have been given a secret. */
export async function holdersBeside(home: Home, sessionId: string): Promise<string[]> {
  const record = await readIfPresent(fleetFile(home, sessionId));
  if (!record) return [];
  const folder = holdersFolder(home, decodeRecord<{ fleet: string }>(record, fleetFile(home, sessionId)).fleet);
  const live: string[] = [];
  for (const holder of namesIn(folder)) {
    if (existsSync(sessionPaths(home, holder).root)) live.push(holder);
    else await rm(join(folder, holder), { force: true });
  }
  return live;
}
