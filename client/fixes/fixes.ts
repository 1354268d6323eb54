// Lists the fixes of a fleet, finds the one that a person names, and reads its patch.

import { loadPatch } from "../../activities/fixes/index.ts";
import { formatNameList } from "../../activities/platform/index.ts";
import { listRunIds, loadRun, type RunRecord } from "../../activities/scans/index.ts";
import { HoldfastError, runOfSession } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { checkReposWereListed, getRun } from "../scans/runs.ts";
import type { Fix } from "./fix-types.ts";
import { type Entry, getFixRun, parseFixId, readEntries, readFix } from "./read-fixes.ts";

export interface FixFilters {
  scan?: string;
  /** The names of repositories. */
  repos?: readonly string[];
}

export interface FixLookup {
  /** Chooses among a run's fixes by the repository's name. */
  repo?: string;
}

const MAX_LISTED_CHOICES = 20;

export async function fixes(context: Context, filters: FixFilters = {}): Promise<Fix[]> {
  const entries: Entry[] = [];
  for await (const entry of iterateEntries(context, filters)) entries.push(entry);
  const all = withoutRepeats(entries);
  const unmatched = filters.repos?.filter((name) => !all.some((fix) => fix.name === name)) ?? [];
  const [{ host }, fleet] = [await context.link(), await context.fleet()];
  await checkReposWereListed(host, unmatched, (run) => run.fleet === (fleet ?? run.fleet));
  return all;
}

/** Each nightly run meets an open pull request again. The fix that made it says more, for as long as it is kept. */
function withoutRepeats(newestFirst: readonly Entry[]): Fix[] {
  const previous = new Map<string, Fix>();
  const kept = newestFirst.toReversed().filter(({ fix, key, isRepeat }) => {
    const repo = `${fix.fleet}/${fix.scan}/${key}`;
    const earlier = previous.get(repo);
    previous.set(repo, fix);
    return !(isRepeat && earlier?.outcome === fix.outcome && earlier.pullRequest === fix.pullRequest);
  });
  return kept.reverse().map(({ fix }) => fix);
}

/** Yields the fixes newest first, and reads a run only once the caller gets to it. */
async function* iterateEntries(context: Context, { scan, repos }: FixFilters = {}): AsyncGenerator<Entry> {
  const [link, fleet] = [await context.link(), await context.fleet()];
  for (const runId of (await listRunIds(link.host.store)).reverse()) {
    const run = await loadRun(link.host.store, runId);
    if (!run?.fix || run.fleet !== (fleet ?? run.fleet) || run.scan !== (scan ?? run.scan) || hadNothingToFix(run))
      continue;
    for (const entry of await readEntries(link, await getRun(link, runId))) {
      const { fix, isPassedOver } = entry;
      if (!isPassedOver && isWorthListing(fix) && (!repos?.length || repos.includes(fix.name))) yield entry;
    }
  }
}

const hadNothingToFix = ({ state, outcomes }: RunRecord): boolean =>
  state === "finished" && Object.keys(outcomes ?? {}).join() === "nothing-to-fix";

/** A repository that its run has not reached, or never reached, may well have nothing to fix. */
const isWorthListing = ({ outcome, base }: Fix): boolean =>
  outcome !== "nothing-to-fix" && outcome !== "pending" && !(outcome === "cancelled" && base === null);

export async function getFix(context: Context, id: string, { repo }: FixLookup = {}): Promise<Fix> {
  const link = await context.link();
  const runId = runOfSession(id);
  const isStored = runId !== undefined && (await listRunIds(link.host.store)).includes(runId);
  const fix = isStored ? await findInRun(link, runId, id, repo) : await findByName(context, id);
  if (!fix) throw new HoldfastError("not-found", `There is no fix ${id}. To list them: holdfast fixes`);
  if (fix.name === (repo ?? fix.name)) return fix;
  throw new HoldfastError("usage", `Fix ${fix.id} is one of ${fix.name}, not of ${repo}. Leave out --repo.`);
}

async function findInRun(link: Link, runId: string, id: string, repo: string | undefined): Promise<Fix | undefined> {
  const position = parseFixId(id);
  if (id !== runId) return position && readFix(link, position);
  const { repos: all } = await getFixRun(link, runId);
  if (repo !== undefined) {
    const fix = all.find(({ name }) => name === repo);
    if (fix) return fix;
    const names = formatNameList(all.map(({ name }) => name));
    throw new HoldfastError("not-found", `Run ${runId} has no repository named ${repo}. Its repositories: ${names}`);
  }
  const patched = all.filter(({ commit }) => commit !== null);
  const candidates = patched.length > 0 ? patched : all.filter(isWorthListing);
  if (candidates.length > 1) throw ambiguous(`Run ${runId} has ${candidates.length} fixes`, candidates);
  if (candidates.length === 1) return candidates[0];
  throw new HoldfastError("not-found", `Run ${runId} has no fix. See: holdfast runs ${runId}`);
}

/** Returns the repository's newest fix that has a patch, or else its newest. The name of its session works too. */
async function findByName(context: Context, name: string): Promise<Fix | undefined> {
  const newest = new Map<string, Fix>();
  const isFleetKnown = (await context.fleet()) !== undefined;
  for await (const { fix } of iterateEntries(context)) {
    const title = `${fix.scan}/${fix.name}`;
    const isExact = name === title || name === `${title}@fix`;
    if (isExact && isFleetKnown && fix.commit) return fix;
    if (!isExact && name !== fix.name) continue;
    const known = newest.get(`${fix.fleet}/${title}`);
    if (!known || (!known.commit && fix.commit)) newest.set(`${fix.fleet}/${title}`, fix);
  }
  if (newest.size > 1) throw ambiguous(`Several scans have a fix of ${name}`, [...newest.values()]);
  return [...newest.values()][0];
}

function ambiguous(cause: string, candidates: readonly Fix[]): HoldfastError {
  const lines = candidates.slice(0, MAX_LISTED_CHOICES).map(({ id, scan, name }) => `\n  ${id}  ${scan}/${name}`);
  const more = candidates.length > MAX_LISTED_CHOICES ? "\n  To list the others: holdfast fixes" : "";
  return new HoldfastError("usage", `${cause}. Choose one by its id:${lines.join("")}${more}`);
}

export async function fixPatch(context: Context, target: string | Fix): Promise<Buffer> {
  const { id, scan, name, outcome, commit } = typeof target === "string" ? await getFix(context, target) : target;
  const position = parseFixId(id);
  if (position && commit) return loadPatch((await context.link()).host, position, commit);
  const newest = await findByName(context, `${scan}/${name}`).catch(() => undefined);
  const hint = newest?.commit
    ? `For the newest patch of ${name}: holdfast fixes ${newest.id} --patch`
    : `See: holdfast fixes ${id}`;
  throw new HoldfastError("not-found", `Fix ${id} of ${scan}/${name} is ${outcome}, and has no patch. ${hint}`);
}
