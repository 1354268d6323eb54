// What the store keeps of a fix: its record and its patches, inside its run, and a pointer to each repository's latest.

import type { FixRecord, RepoEnding } from "../../workflows/contract/index.ts";
import type { RepoFindings, RepoScope } from "../findings/index.ts";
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

export const requireFix = (store: Store, position: RepoPosition): Promise<FixRecord> =>
  requireRecord(store, recordKey(position));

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

/** The findings of a fix's base, as its own scan has reported them. */
export interface BaseScan extends RepoFindings {
  unanalysed: string[];
  securityRules: string[];
}

export const saveBaseScan = (store: Store, { runId, index }: RepoPosition, scan: BaseScan): Promise<void> =>
  putRecord(store, storeKeys.fixBase(runId, index), scan);

export const loadBaseScan = (store: Store, { runId, index }: RepoPosition): Promise<BaseScan> =>
  requireRecord(store, storeKeys.fixBase(runId, index));

/** Where a repository's last fix is whose fixer finished. Its run may have been removed since. */
export interface LatestFix extends RepoPosition {
  /** Set if the fix was rejected or discarded, or its fixer timed out. This outlasts the run. */
  refusal?: RepoEnding & Pick<FixRecord, "id" | "basis" | "selected">;
}

export function saveLatestFix(
  store: Store,
  { fleet, scan, key }: RepoScope,
  { runId, index, refusal }: LatestFix,
): Promise<void> {
  return putRecord(store, storeKeys.latestFix(fleet, scan, key), { runId, index, refusal });
}

export const loadLatestFix = (store: Store, { fleet, scan, key }: RepoScope): Promise<LatestFix | undefined> =>
  getRecord(store, storeKeys.latestFix(fleet, scan, key));

async function requireRecord<T extends object>(store: Store, key: string): Promise<T> {
  return throwIfDamaged((await inspectRecord<T>(store, key)) ?? (await reportMissingRecord(store, key)));
}
