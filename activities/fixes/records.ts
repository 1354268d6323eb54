// What the store keeps of a fix: its record and its patches, inside its run, and a pointer to each repository's latest.

import type { FixRecord } from "../../workflows/contract/index.ts";
import type { RepoScope } from "../findings/index.ts";
import { throwIfDamaged } from "../home/index.ts";
import type { RepoPosition } from "../scans/index.ts";
import {
  getRecord,
  type Host,
  inspectRecord,
  inspectSealed,
  putRecord,
  reportMissingRecord,
  type Store,
  sealRecord,
  storeKeys,
} from "../store/index.ts";

const recordKey = ({ runId, index }: RepoPosition): string => storeKeys.fix(runId, index);

export const saveFix = (store: Store, position: RepoPosition, fix: FixRecord): Promise<void> =>
  putRecord(store, recordKey(position), fix);

/** Returns undefined for a repository whose fix never began, or whose record is damaged. */
export const loadFix = (store: Store, position: RepoPosition): Promise<FixRecord | undefined> =>
  getRecord(store, recordKey(position));

export async function requireFix(store: Store, position: RepoPosition): Promise<FixRecord> {
  const key = recordKey(position);
  return throwIfDamaged((await inspectRecord<FixRecord>(store, key)) ?? (await reportMissingRecord(store, key)));
}

/** A patch is sealed, since it quotes the repository, and may remove a secret from it. */
export function savePatch(host: Host, { runId, index }: RepoPosition, commit: string, patch: Buffer): Promise<void> {
  const record = sealRecord(host.sealer, { base64: patch.toString("base64") });
  return host.store.put(storeKeys.fixPatch(runId, index, commit), record);
}

/** Returns the bytes that `git apply` takes. They are untrusted, and are neither masked nor escaped. */
export async function loadPatch(host: Host, { runId, index }: RepoPosition, commit: string): Promise<Buffer> {
  const key = storeKeys.fixPatch(runId, index, commit);
  const record = (await inspectSealed<{ base64: string }>(host, key)) ?? (await reportMissingRecord(host.store, key));
  return Buffer.from(throwIfDamaged(record).base64, "base64");
}

export const saveLatestFix = (store: Store, { fleet, scan, key }: RepoScope, { runId, index }: RepoPosition) =>
  putRecord(store, storeKeys.latestFix(fleet, scan, key), { runId, index });

/** Returns where the repository's last fix that had a patch is. Its run may have been removed. */
export const loadLatestFix = (store: Store, { fleet, scan, key }: RepoScope): Promise<RepoPosition | undefined> =>
  getRecord(store, storeKeys.latestFix(fleet, scan, key));
