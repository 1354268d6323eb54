import type { RepoEntry } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { digest } from "../host/digest.ts";
import { plainText } from "../host/plain-text.ts";
import { segmentsOf } from "./repo-url.ts";

/** A repository of a run's list. Its `url` may hold a token. */
export interface Repo extends RepoEntry {
  name: string;
  key: string;
  /** The commit of a gate's base, which the clone is to hold too. */
  base?: string;
}

interface Candidate {
  entry: RepoEntry;
  key: string;
  /** What it could be called, shortest first. */
  names: string[];
}

const LONGEST_NAME = 200;
const MOST_SEGMENTS = 10;

/** Drops repeats, and gives each repository its key and a name that no other has. */
export function nameRepos(entries: readonly RepoEntry[]): Repo[] {
  const candidates = new Map<string, Candidate>();
  const seen = new Set<string>();
  for (const entry of entries) {
    const segments = segmentsOf(entry.url);
    const place = digest(segments);
    const version = digest(segments, entry.ref ?? null);
    // Findings follow a repository from one ref to the next, so only a second ref of it gets a key of its own.
    const repeated = seen.has(place);
    if (!seen.has(version)) {
      const key = repeated ? version : place;
      const names = entry.name ? [entry.name] : possibleNames(segments, repeated ? `@${entry.ref ?? "HEAD"}` : "", key);
      candidates.set(key, { entry, key, names });
    }
    seen.add(place).add(version);
  }
  const all = [...candidates.values()];
  while (lengthenClashingNames(all));
  return all.map(({ entry, key, names }) => ({ ...entry, key, name: names[0] ?? key }));
}

function possibleNames(segments: string[], suffix: string, key: string): string[] {
  const parts = segments
    .join("/")
    .replace(/\/?\.git$/, "")
    .split("/")
    .slice(-MOST_SEGMENTS);
  const names = parts.map((_, skipped) => plainText(parts.slice(-skipped - 1).join("/") + suffix).slice(-LONGEST_NAME));
  return [...names, `${names[0]}-${key.slice(0, 8)}`].filter(Boolean);
}

function lengthenClashingNames(candidates: readonly Candidate[]): boolean {
  const holders = new Map<string | undefined, Candidate[]>();
  for (const candidate of candidates) {
    const [name] = candidate.names;
    const group = holders.get(name) ?? [];
    group.push(candidate);
    holders.set(name, group);
  }
  const clashes = [...holders].filter(([, group]) => group.length > 1);
  for (const [name, group] of clashes) {
    const movable = group.filter(({ names }) => names.length > 1);
    if (movable.length === 0) {
      throw new HoldfastError("repository-failed", `Two repositories are named "${name}". Give one another name.`);
    }
    for (const { names } of movable) names.shift();
  }
  return clashes.length > 0;
}
