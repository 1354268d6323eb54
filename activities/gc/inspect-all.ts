// The check behind `holdfast doctor`. Reading a record is what sets it aside and reports it if it is damaged. So this
// file reads every record that exists, and then every record that a run or a seat says must exist.

import { dirname, join } from "node:path";
import { messageOf } from "../../workflows/contract/index.ts";
import { inspectFindings } from "../findings/index.ts";
import { loadFix, loadPatch } from "../fixes/index.ts";
import { HOME_RECORDS, inspectFile, isDamage, type RecordKind, sessionPaths } from "../home/index.ts";
import { DAY_MS, listFolderNames, mapConcurrently } from "../platform/index.ts";
import { listJobKeys, readJobClaim } from "../sandbox/index.ts";
import {
  countRunRepos,
  findMissingFindings,
  inspectRepoList,
  listResultIndexes,
  listRunIds,
  loadResults,
  loadRun,
} from "../scans/index.ts";
import {
  type Host,
  inspectRecord,
  inspectSealed,
  kindOfKey,
  listMatchingKeys,
  loadConfig,
  loadSeat,
  parseSeatKey,
  readEvents,
  STORE_RECORDS,
  storeKeys,
} from "../store/index.ts";

const READ_CONCURRENCY = 32;
/**
 * A repository loses its findings 30 days after it leaves its scan, so an older run does not prove that they must
 * exist.
 */
const MAX_RUN_AGE_MS = 29 * DAY_MS;

export interface Inspection {
  /** How many records there are. */
  count: number;
  /** Why some records were not read, such as a newer format or another key. Those records are not damaged. */
  refusals: string[];
}

/** Calls `read` on each item. An error does not stop the others. */
type ReadAll = <T>(items: readonly T[], read: (item: T) => unknown) => Promise<unknown>;

export async function inspectAllRecords(host: Host): Promise<Inspection> {
  const refusals = new Set<string>();
  const readAll: ReadAll = (items, read) =>
    mapConcurrently(READ_CONCURRENCY, items, async (item) => {
      try {
        await read(item);
      } catch (error) {
        if (!isDamage(error)) refusals.add(messageOf(error));
      }
    });
  const count = (await inspectHome(host, readAll)) + (await inspectStore(host, readAll));
  return { count, refusals: [...refusals].sort() };
}

/** Returns the number of records in the home. */
async function inspectHome({ home, sealer }: Host, readAll: ReadAll): Promise<number> {
  let count = 0;
  for (const kind of Object.values<RecordKind>(HOME_RECORDS)) {
    const keys = await listMatchingKeys(kind.pattern, async (folder) => listFolderNames(join(home.root, folder)));
    await readAll(keys, (key) => inspectFile(join(home.root, key), kind, kind.sealed && sealer));
    count += keys.length;
  }
  // Each job that is being watched must have a claim.
  await readAll(listFolderNames(home.sessions), (sessionId) => {
    const paths = sessionPaths(home, sessionId);
    for (const key of listJobKeys(paths, "watch")) readJobClaim(paths, key);
  });
  return count;
}

/** Returns the number of records in the store. */
async function inspectStore(host: Host, readAll: ReadAll): Promise<number> {
  const { store } = host;
  const listings = new Map<string, Promise<string[]>>();
  const listOnce = (prefix: string): Promise<string[]> => {
    const names = listings.get(prefix) ?? store.list(prefix);
    listings.set(prefix, names);
    return names;
  };

  let count = 0;
  for (const kind of STORE_RECORDS) {
    const keys = (await listMatchingKeys(kind.pattern, listOnce)).filter((key) => kindOfKey(key) === kind);
    if (kind.layout === "journal") {
      await readAll([...new Set(keys.map((key) => dirname(key)))], (journal) => readEvents(store, journal));
    } else {
      await readAll(keys, (key) => inspectKey(host, key, kind));
    }
    count += keys.length;
  }
  await readAll(await listRunIds(store), (runId) => inspectRunReferences(host, runId));
  await readAll(await listMatchingKeys(storeKeys.seat("*", "*"), listOnce), (key) => inspectSeatReferences(host, key));
  return count;
}

function inspectKey(host: Host, key: string, { layout, sealed }: RecordKind): Promise<unknown> {
  if (layout === "findings") return inspectFindings(host.store, key, { headOnly: true });
  // A snapshot that decrypts is whole, and need not be unpacked.
  if (layout === "snapshot") return inspectSealed(host, key, (plain) => plain);
  return sealed ? inspectSealed(host, key) : inspectRecord(host.store, key);
}

/** Reads the list, results, findings, patches and configuration that a run's record says must exist. */
async function inspectRunReferences(host: Host, runId: string): Promise<void> {
  const { store } = host;
  const run = await loadRun(store, runId);
  if (!run) return;
  const hasFinished = run.state === "finished";
  await inspectRepoList(host, runId, { isFixed: hasFinished });
  if (hasFinished && (await listResultIndexes(store, runId)).length < countRunRepos(run)) {
    await loadResults(store, runId, countRunRepos(run));
  }
  const ageMs = Date.now() - Date.parse(run.startedAt);
  if (run.fix) await inspectLastPatches(host, runId);
  else if (!run.gate && ageMs < MAX_RUN_AGE_MS) await findMissingFindings(host, run);
  // A run that is older than a day may have been terminated, and `gc` has then rightly removed its configuration.
  if (run.state === "running" && ageMs < DAY_MS) await loadConfig(host, run.config);
}

/** Reads the patch that each fix of a run names. */
async function inspectLastPatches(host: Host, runId: string): Promise<void> {
  // A removal that was interrupted may have left a fix's record without its patch.
  if (await host.store.get(storeKeys.runExpired(runId))) return;
  for (const index of await listResultIndexes(host.store, runId)) {
    const patch = (await loadFix(host.store, { runId, index }))?.patch;
    if (!patch) continue;
    await loadPatch(host, { runId, index }, patch.commit).catch((error: unknown) => {
      if (!isDamage(error)) throw error;
    });
  }
}

/** Reads the configurations that a seat's record names. */
async function inspectSeatReferences(host: Host, seatKey: string): Promise<void> {
  const { fleet, name } = parseSeatKey(seatKey);
  const state = await loadSeat(host, fleet, name);
  if (state) for (const ref of [state.plan.config, state.conversations.pinned.config]) await loadConfig(host, ref);
}
