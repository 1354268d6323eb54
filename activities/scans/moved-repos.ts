// Keeps a repository's findings when its forge renames or transfers it.
//
// Findings, ids and suppressions belong to a repository's key, which is a digest of the URL at which it was first
// listed. The digest of the URL that a list has now is called its place. A `Move` record says at which place a key's
// repository now is. That place then gets the old key, and any other repository at the old place gets a key of its own.

import type { ScanConfig } from "../../workflows/contract/index.ts";
import { listRepoKeys, loadLastScan } from "../findings/index.ts";
import { withForgeLogin } from "../forges/index.ts";
import {
  canonicalRepoLocation,
  commandLineUrl,
  createForgeProbe,
  type ForgeProbe,
  isSameRepository,
  isUrl,
  type Repo,
  repoHostname,
  repoUrlSegments,
  withLoginOf,
} from "../git/index.ts";
import { digest, mapConcurrently } from "../platform/index.ts";
import { getRecord, type Host, putRecord, type Store, storeKeys } from "../store/index.ts";
import { repoScopeOf } from "./repo-scope.ts";
import { emptyIfOtherKey, loadRepoList, loadRunsByScan } from "./run-records.ts";

const CONCURRENCY = 8;

/** Both fields are empty if it is unknown where the repository went. */
interface Move {
  /** The key that a list would give to a repository at `url`. */
  place: string;
  /** The new URL, without credentials. */
  url: string;
}

/** A listed repository with its real key, and with the key that its URL alone would give it. */
type PlacedRepo = Repo & { place: string };

interface MoveContext {
  host: Host;
  config: ScanConfig;
  forges: ForgeProbe;
  /** The scan's moves, by the key of the repository. */
  moves: Map<string, Move>;
  setMove(key: string, move: Move | undefined): Promise<void>;
}

/** Returns a scan's whole list, each repository with the key that its findings have. A gate stores no move. */
export async function followMoves(
  host: Host,
  config: ScanConfig,
  list: readonly Repo[],
  { isGate = false } = {},
): Promise<Repo[]> {
  const { store } = host;
  const moves = await loadMoves(store, config);
  const context: MoveContext = {
    host,
    config,
    forges: createForgeProbe(host.home, config, async (url) => (await withForgeLogin(host, config, { url })).url),
    moves,
    async setMove(key, move) {
      if (move) moves.set(key, move);
      else moves.delete(key);
      if (isGate) return;
      await (move ? putRecord(store, moveKey(config, key), move) : store.remove(moveKey(config, key)));
    },
  };
  await rekeyAtOldPlaces(context, list);
  await findMoves(context, applyMoves(moves, list));
  // A move that was just found may have freed a place that the list still has.
  await rekeyAtOldPlaces(context, list);
  return applyMoves(moves, list).map(({ place, ...repo }) => repo);
}

/**
 * Records that a listed URL redirects to `url`, so that a new repository at the old URL will not inherit the findings.
 */
export async function recordRedirect(store: Store, config: ScanConfig, repo: Repo, url: string): Promise<void> {
  if (repo.key !== digest(repoUrlSegments(repo.url))) return;
  const place = digest(repoUrlSegments(url));
  if ((await getRecord<Move>(store, moveKey(config, repo.key)))?.place === place) return;
  // If the list has had both URLs, each keeps its own findings.
  if (await loadLastScan(store, repoScopeOf(config, { key: place }))) return;
  await putRecord(store, moveKey(config, repo.key), { place, url });
}

const moveKey = ({ fleet, name }: ScanConfig, key?: string): string => storeKeys.moved(fleet, name, key);
const moveTo = ({ place, url }: PlacedRepo): Move => ({ place, url: commandLineUrl(url) });

async function loadMoves(store: Store, config: ScanConfig): Promise<Map<string, Move>> {
  const moves = new Map<string, Move>();
  await mapConcurrently(CONCURRENCY, await store.list(moveKey(config)), async (key) => {
    const move = await getRecord<Move>(store, moveKey(config, key));
    if (move) moves.set(key, move);
  });
  return moves;
}

/** Returns each repository with the key that the moves assign to its place. */
function applyMoves(moves: ReadonlyMap<string, Move>, list: readonly Repo[]): PlacedRepo[] {
  const keyAt = new Map([...moves].map(([key, { place }]) => [place, key]));
  return list.map((repo) => ({ ...repo, place: repo.key, key: keyAt.get(repo.key) ?? repo.key }));
}

/** Records a key of its own for each repository that has taken the place of one that moved away. */
async function rekeyAtOldPlaces(context: MoveContext, list: readonly Repo[]): Promise<void> {
  const { moves, setMove } = context;
  const places = new Set(list.map(({ key }) => key));
  const movedTo = new Set([...moves.values()].map(({ place }) => place));
  const atOldPlace = list.filter(({ key }) => !movedTo.has(key) && moves.has(key));
  await mapConcurrently(CONCURRENCY, atOldPlace, async (repo) => {
    const move = moves.get(repo.key);
    if (move?.url && !places.has(move.place) && (await stillRedirects(context, repo, move))) return;
    // Each earlier repository at this place holds one key of this chain of digests. The chain is deterministic, so a
    // gate, which stores nothing, arrives at the same key.
    let key = repo.key;
    while (moves.has(key)) key = digest(key);
    await setMove(key, moveTo({ ...repo, place: repo.key }));
  });
}

/** Whether an old URL still leads to the repository that moved. If nothing answers there, nothing has replaced it. */
async function stillRedirects({ forges }: MoveContext, repo: Repo, move: Move): Promise<boolean> {
  const atOldUrl = await forges.identify(repo.url);
  if (!atOldUrl || atOldUrl.location === canonicalRepoLocation(move.url)) return true;
  const atNewUrl = await forges.identify(withLoginOf(repo.url, move.url));
  return atNewUrl ? isSameRepository(atOldUrl, atNewUrl) : forges.isAway(move.url);
}

/** Records a move for each newcomer, a listed repository with no findings, that has findings under another URL. */
async function findMoves(context: MoveContext, listed: readonly PlacedRepo[]): Promise<void> {
  const { host, config } = context;
  const scannedKeys = new Set(await listRepoKeys(host.store, { fleet: config.fleet, scan: config.name }));
  const newcomers = new Set(listed.filter(({ key, url }) => !scannedKeys.has(key) && isUrl(url)));
  if (newcomers.size === 0 || scannedKeys.size === 0) return;

  const hostnames = new Set([...newcomers].map(({ url }) => repoHostname(url)));
  const isOnSameForge = ({ url }: Repo): boolean => isUrl(url) && hostnames.has(repoHostname(url));
  const staying = listed.filter(({ key }) => scannedKeys.has(key));
  const goneKeys = new Set(scannedKeys);
  for (const { key } of staying) goneKeys.delete(key);
  const gone = new Set((await findLastKnownUrls(context, goneKeys)).filter(isOnSameForge));

  async function transferKey(old: Repo, successor: PlacedRepo): Promise<void> {
    newcomers.delete(successor);
    gone.delete(old);
    await context.setMove(successor.key, undefined);
    await context.setMove(old.key, moveTo(successor));
  }

  for (const [old, successor] of await findRenamed(context, [...gone], [...newcomers])) {
    await transferKey(old, successor);
  }
  const known = [...gone, ...staying.filter(isOnSameForge)];
  for (const [old, candidates] of await findReplaced(context, known, [...newcomers])) {
    // If several newcomers have the old history, all but one are forks, and git cannot tell which.
    const [successor] = candidates;
    if (successor && candidates.length === 1 && newcomers.has(successor)) await transferKey(old, successor);
    else await context.setMove(old.key, { place: "", url: "" });
  }
}

/** Returns the repositories of these keys at their last known URLs: from a move, a run's list, or their findings. */
async function findLastKnownUrls({ host, config, moves }: MoveContext, keys: ReadonlySet<string>): Promise<Repo[]> {
  if (keys.size === 0) return [];
  const found = new Map<string, Repo>();
  for (const { runId } of (await loadRunsByScan(host.store, config.fleet)).get(config.name)?.reverse() ?? []) {
    if (found.size === keys.size) break;
    for (const repo of await loadRepoList(host, runId).catch(emptyIfOtherKey)) {
      if (keys.has(repo.key) && !found.has(repo.key)) found.set(repo.key, repo);
    }
  }
  for (const key of keys) {
    if (found.has(key)) continue;
    const last = await loadLastScan(host.store, repoScopeOf(config, { key }));
    if (last?.web) found.set(key, { key, name: last.repo, url: last.web });
  }
  return [...found.values()].map((repo) => {
    const { url } = moves.get(repo.key) ?? repo;
    return url === commandLineUrl(repo.url) ? repo : { ...repo, url: withLoginOf(repo.url, url) };
  });
}

/** Pairs each repository that has left the list with the newcomer to which its old URL leads. */
async function findRenamed(
  { forges }: MoveContext,
  gone: readonly Repo[],
  newcomers: readonly PlacedRepo[],
): Promise<Map<Repo, PlacedRepo>> {
  const candidates = new Map<Repo, PlacedRepo[]>();
  await mapConcurrently(CONCURRENCY, gone, async (old) => {
    const onSameForge = newcomers.filter(({ url }) => repoHostname(url) === repoHostname(old.url));
    // The token in the old URL may have been replaced since, so a newcomer's login is tried too.
    const identity =
      (await forges.identify(old.url)) ?? (await forges.identify(withLoginOf(onSameForge[0]?.url ?? "", old.url)));
    if (!identity) return;
    const same: PlacedRepo[] = [];
    await mapConcurrently(CONCURRENCY, onSameForge, async (repo) => {
      const other = await forges.identify(repo.url);
      if (other && isSameRepository(identity, other)) same.push(repo);
    });
    candidates.set(old, same);
  });
  // A list may have several refs of one repository. Equal refs are paired first, and then any sole candidate.
  const predecessors = new Map<PlacedRepo, Repo>();
  for (const byRef of [true, false]) {
    for (const [old, same] of candidates) {
      const successor = same.find(
        (repo) => !predecessors.has(repo) && (byRef ? repo.ref === old.ref : same.length === 1),
      );
      if (successor && candidates.delete(old)) predecessors.set(successor, old);
    }
  }
  return new Map([...predecessors].map(([successor, old]) => [old, successor]));
}

/**
 * A forge stops redirecting once a new repository takes the old name. Returns each known repository whose URL now has
 * an unrelated history, with the newcomers that contain the commit of its last scan.
 */
async function findReplaced(
  context: MoveContext,
  known: readonly Repo[],
  newcomers: readonly PlacedRepo[],
): Promise<Map<Repo, PlacedRepo[]>> {
  const { forges } = context;
  const hostnames = new Set(known.map(({ url }) => repoHostname(url)));
  const onSameForge = newcomers.filter(({ url }) => hostnames.has(repoHostname(url)));
  let cache: Promise<Map<string, Repo[]>> | undefined;
  const loadByCommit = (): Promise<Map<string, Repo[]>> => {
    cache ??= groupByLastCommit(context, known);
    return cache;
  };
  const found = new Map<Repo, PlacedRepo[]>();
  await mapConcurrently(CONCURRENCY, onSameForge, async (repo) => {
    const histories = await forges.historiesIn(repo, async () => [...(await loadByCommit()).keys()]);
    for (const [commit, roots] of histories ?? []) {
      for (const old of (await loadByCommit()).get(commit) ?? []) {
        if (old.ref !== repo.ref || repoHostname(old.url) !== repoHostname(repo.url)) continue;
        const rootsNow = await forges.rootsOf(old);
        if (rootsNow?.every((root) => !roots.includes(root))) found.set(old, [...(found.get(old) ?? []), repo]);
      }
    }
  });
  return found;
}

async function groupByLastCommit({ host, config }: MoveContext, repos: readonly Repo[]): Promise<Map<string, Repo[]>> {
  const byCommit = new Map<string, Repo[]>();
  await mapConcurrently(CONCURRENCY, repos, async (repo) => {
    const commit = (await loadLastScan(host.store, repoScopeOf(config, repo)))?.commit;
    if (commit) byCommit.set(commit, [...(byCommit.get(commit) ?? []), repo]);
  });
  return byCommit;
}
