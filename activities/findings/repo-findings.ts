import { decodeRecord, encodeRecord } from "../host/record.ts";
import type { Store } from "../store/store.ts";
import type { FindingCounts, KeptFinding } from "./finding.ts";

/** Names one repository of one scan. */
export interface RepoScope {
  fleet: string;
  scan: string;
  key: string;
}

export interface LastScan {
  repo: string;
  /** The session that wrote this. */
  sessionId: string;
  commit: string | null;
  /** A digest of all that the result rests on. Null where the next run must scan again in any case. */
  basis: string | null;
  /** Suppressed findings are among them. */
  counts: FindingCounts;
  /** What part of the repository was not there to be scanned. */
  note?: string;
}

/**
 * All that scans know of one repository, under one key, so that a scan takes effect whole or not at all. Only the
 * repository's session writes it, and there is never more than one.
 */
export interface RepoFindings extends LastScan {
  findings: KeptFinding[];
}

const keyOf = ({ fleet, scan, key }: RepoScope): string => `findings/${fleet}/${scan}/${key}`;

/** The findings have a line of their own, so that a look at the last scan need not parse them. */
export function saveFindings(store: Store, scope: RepoScope, { findings, ...last }: RepoFindings): Promise<void> {
  return store.put(keyOf(scope), `${encodeRecord(last)}${JSON.stringify(findings)}\n`);
}

export async function loadLastScan(store: Store, scope: RepoScope): Promise<LastScan | undefined> {
  return (await loadLines(store, scope))?.last;
}

export async function loadFindings(store: Store, scope: RepoScope): Promise<RepoFindings | undefined> {
  const lines = await loadLines(store, scope);
  return lines && { ...lines.last, findings: JSON.parse(lines.rest.toString()) };
}

async function loadLines(store: Store, scope: RepoScope): Promise<{ last: LastScan; rest: Buffer } | undefined> {
  const data = await store.get(keyOf(scope));
  if (!data) return undefined;
  const end = data.indexOf("\n");
  return { last: decodeRecord(data.subarray(0, end), `The store's ${keyOf(scope)}`), rest: data.subarray(end) };
}

export const removeFindings = (store: Store, scope: RepoScope): Promise<void> => store.remove(keyOf(scope));

export function listKeys(store: Store, { fleet, scan }: Omit<RepoScope, "key">): Promise<string[]> {
  return store.list(`findings/${fleet}/${scan}`);
}

/** Every repository that a scan of the fleet has findings kept for. */
export async function listScopes(store: Store, fleet: string): Promise<RepoScope[]> {
  const scans = await store.list(`findings/${fleet}`);
  const scopes = scans.map(async (scan) =>
    (await listKeys(store, { fleet, scan })).map((key) => ({ fleet, scan, key })),
  );
  return (await Promise.all(scopes)).flat();
}
