// Counts a scan's open pull requests against `max_open`. A repository holds a slot in the store from before its branch
// is pushed until the forge says that it has no open pull request. Only a fix that holds the scan's lock adds to the
// number of pull requests, but anyone who has asked the forge may correct a slot.

import { isDeepStrictEqual } from "node:util";
import { HoldfastError, isUnreachable, type ScanConfig } from "../../workflows/contract/index.ts";
import { listUnlistedKeys, loadLastScan } from "../findings/index.ts";
import { type Repo, repoHostname } from "../git/index.ts";
import { currentAbortSignal, mapConcurrently } from "../platform/index.ts";
import { repoScopeOf } from "../scans/index.ts";
import { getRecord, type Host, putRecord, type Store, storeKeys } from "../store/index.ts";
import { fallbackBranchOf, usualBranchOf } from "./branches.ts";
import { parseMarker } from "./marker.ts";
import { loadPulls } from "./records.ts";
import { followRename, listBranches, listPulls, openRemote, type Remote } from "./remote.ts";
import { findOpenPull } from "./rules.ts";

/** Has the URL of the open pull request, or else the time at which its creation last began. */
type Slot = { pullRequest?: string; begunAt?: number };

const CONCURRENCY = 8;
/** After this long, a request to create a pull request that was cut off can no longer take effect. */
const CREATION_GRACE_MS = 10 * 60_000;
/** A server that fails this often is not asked about the remaining repositories, so that it does not hold up a run. */
const MAX_FAILURES = 3;

const slotKey = ({ fleet, name }: ScanConfig, key?: string): string => storeKeys.pullSlot(fleet, name, key);

export const loadSlot = (store: Store, config: ScanConfig, key: string): Promise<Slot | undefined> =>
  getRecord(store, slotKey(config, key));

/** Call this before any step towards a new pull request. */
export const reserveSlot = (store: Store, config: ScanConfig, key: string): Promise<void> =>
  putRecord(store, slotKey(config, key), { begunAt: Date.now() });

export const setSlot = (store: Store, config: ScanConfig, key: string, pullRequest?: string): Promise<void> =>
  pullRequest ? putRecord(store, slotKey(config, key), { pullRequest }) : store.remove(slotKey(config, key));

/** Stores the forge's answer: the open pull request, or none. `before` is the slot as it was before the question. */
export async function correctSlot(
  store: Store,
  config: ScanConfig,
  key: string,
  before: Slot | undefined,
  pullRequest: string | undefined,
): Promise<void> {
  if (pullRequest ? pullRequest === before?.pullRequest : Date.now() - (before?.begunAt ?? 0) < CREATION_GRACE_MS) {
    return;
  }
  // A slot that has changed meanwhile is newer than the answer.
  if (isDeepStrictEqual(before, await loadSlot(store, config, key))) await setSlot(store, config, key, pullRequest);
}

/** Returns the keys of the other repositories that hold a slot. */
export const listOtherSlots = async (store: Store, config: ScanConfig, key: string): Promise<string[]> =>
  (await store.list(slotKey(config))).filter((other) => other !== key);

/**
 * Asks the forges which of the scan's pull requests are open. `repos` is the scan's whole list. Besides those with a
 * slot, it asks about each repository with findings whose pull request may have been reopened, or lost with the store.
 */
export async function refreshPullRequests(host: Host, config: ScanConfig, repos: readonly Repo[]): Promise<void> {
  if (!config.forges?.length) return;
  const { store } = host;
  const keys = new Set(await store.list(slotKey(config)));
  await mapConcurrently(CONCURRENCY, repos, async (repo) => {
    const scope = repoScopeOf(config, repo);
    if (!(await loadLastScan(store, scope))?.counts.total) return;
    const record = await loadPulls(store, scope);
    if (!record || record.pending || record.pulls.some(({ state }) => state !== "merged")) keys.add(repo.key);
  });
  await refreshSlots(host, config, [...keys], repos);
}

/**
 * Asks the forges about these repositories. If a forge refuses to answer, a known pull request keeps its slot until its
 * repository leaves the scan's list.
 */
export async function refreshSlots(
  host: Host,
  config: ScanConfig,
  keys: readonly string[],
  repos?: readonly Repo[],
): Promise<void> {
  const { store } = host;
  const listed = new Map(repos?.map((repo) => [repo.key, repo]));
  const unlisted = new Set(await listUnlistedKeys(store, { fleet: config.fleet, scan: config.name }));
  const failures = new Map<string, number>();

  await mapConcurrently(CONCURRENCY, keys, async (key) => {
    const [before, repo] = [await loadSlot(store, config, key), listed.get(key)];
    const record = await loadPulls(store, repoScopeOf(config, { key }));
    const url = repo?.url ?? record?.url ?? before?.pullRequest?.replace(/\/pulls?\/\d+$/, "");
    const branch = record?.branch ?? (repo && usualBranchOf(config, repo));
    const hasLeft = repos ? !repo : unlisted.has(key);
    const server = url ? repoHostname(url) : "";
    if ((failures.get(server) ?? 0) >= MAX_FAILURES) return;
    try {
      const remote = url ? await openRemote(host, config, url) : undefined;
      await correctSlot(
        store,
        config,
        key,
        before,
        remote && (await askForOpenPull(host, config, remote, before, branch)),
      );
    } catch (error) {
      currentAbortSignal()?.throwIfAborted();
      if (!(error instanceof HoldfastError)) throw error;
      if (isUnreachable(error)) failures.set(server, (failures.get(server) ?? 0) + 1);
      else if (error.code === "repository-failed" && (hasLeft || !before?.pullRequest)) {
        await correctSlot(store, config, key, before, undefined);
      }
    }
  });
}

/** Returns the URL of the repository's open pull request. That of an archived repository does not count. */
async function askForOpenPull(
  host: Host,
  config: ScanConfig,
  listed: Remote,
  slot: Slot | undefined,
  branch: string | undefined,
): Promise<string | undefined> {
  const { forge, fullName } = listed;
  const number = /\/(\d+)$/.exec(slot?.pullRequest ?? "")?.[1];
  if (number) {
    const pull = await forge.getPull(fullName, Number(number));
    // The number means another pull request if a new repository has taken the name.
    const isOpen = pull?.state === "open" && (pull.url === slot?.pullRequest || parseMarker(pull.body));
    if (isOpen) return (await forge.getRepo(fullName)).isArchived ? undefined : pull.url;
    if (!pull) return undefined;
  }
  if (!branch) return undefined;
  // A pull request is open only while its branch exists, and git's requests do not count against the API's limits.
  const tips = await listBranches(listed);
  const branches = [branch, fallbackBranchOf(branch)].filter((name) => tips.has(name));
  if (branches.length === 0) return undefined;
  const { remote, details } = await followRename(host, config, listed);
  return details.isArchived
    ? undefined
    : findOpenPull({ pulls: await listPulls(remote, branches, { pulls: [] }) })?.url;
}
