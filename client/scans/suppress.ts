import type { RepoScope } from "../../activities/findings/repo-findings.ts";
import { removeSuppression, saveSuppression } from "../../activities/findings/suppressions.ts";
import { storeOfRun } from "../../activities/runs/gate-store.ts";
import { listRunIds, loadRun } from "../../activities/runs/run-records.ts";
import type { Store } from "../../activities/store/store.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Context } from "../context.ts";
import { fleetOfFindings } from "./fleet-of-findings.ts";
import { type Finding, keptRepos, loadRepoFindings } from "./kept-findings.ts";

export type SuppressOptions = { reason: string; undo?: false } | { undo: true };

interface Match {
  scope: RepoScope;
  finding: Finding;
  /** The store as the run that found it sees it. */
  source: Store;
}

const SHORTEST_PREFIX = 4;

const isStanding = ({ finding }: Match): boolean => finding.status !== "fixed";

export async function suppress(context: Context, id: string, options: SuppressOptions): Promise<Finding> {
  const fleet = await fleetOfFindings(context);
  return setSuppression((await context.link()).host.store, fleet, id, options);
}

/** Gives the finding as it then stands. Doing either twice is no error, and a later reason replaces an earlier one. */
export async function setSuppression(
  store: Store,
  fleet: string,
  prefix: string,
  options: SuppressOptions,
): Promise<Finding> {
  if (!options?.undo && !options?.reason?.trim()) {
    throw new HoldfastError("usage", `Say why, for whoever meets it next: holdfast suppress ${prefix} --reason TEXT`);
  }
  const { scope, finding, source } = await findByPrefix(store, fleet, prefix);
  const { id } = finding;
  if (options.undo) await removeSuppression(store, scope, id);
  else if (finding.status === "fixed") {
    throw new HoldfastError("usage", `Finding ${id} is fixed, so there is nothing to suppress.`);
  } else await saveSuppression(store, scope, id, { reason: options.reason.trim(), since: new Date().toISOString() });
  return (await loadRepoFindings(source, scope))?.findings.find((other) => other.id === id) ?? finding;
}

async function matchesIn(source: Store, fleet: string, start: string): Promise<Match[]> {
  const repos = await keptRepos(source, { fleet }, ({ id }) => id.startsWith(start));
  return repos.flatMap(({ scope, findings }) => findings.map((finding) => ({ scope, finding, source })));
}

/** What a red gate shows is on a branch that no other run has seen. The newest gate that has it answers. */
async function matchesInGates(store: Store, fleet: string, start: string): Promise<Match[]> {
  for (const runId of (await listRunIds(store)).reverse()) {
    const run = await loadRun(store, runId);
    const matches = run?.gate && run.fleet === fleet ? await matchesIn(storeOfRun(store, run), fleet, start) : [];
    if (matches.some(isStanding)) return matches;
  }
  return [];
}

async function findByPrefix(store: Store, fleet: string, prefix: string): Promise<Match> {
  const refuse = (code: "usage" | "not-found", cause: string, cure: string): never => {
    throw new HoldfastError(code, `${cause}, so nothing was changed. ${cure}`);
  };
  if (prefix.length < SHORTEST_PREFIX) {
    refuse(
      "usage",
      `"${prefix}" is too short for a finding's id`,
      `Give at least ${SHORTEST_PREFIX} of its characters.`,
    );
  }
  const start = prefix.toLowerCase();
  const stored = await matchesIn(store, fleet, start);
  const gated = stored.some(isStanding) ? [] : await matchesInGates(store, fleet, start);
  const matches = gated.length > 0 ? gated : stored;
  if (matches.length > 1) {
    const lines = matches.slice(0, 10).map(({ finding: { id, scan, repo } }) => `\n  ${id}  ${scan}/${repo}`);
    refuse(
      "usage",
      `${matches.length} findings have an id that starts with ${prefix}`,
      `Give more of it:${lines.join("")}`,
    );
  }
  return matches[0] ?? refuse("not-found", `${fleet} has no finding ${prefix}`, "To list them: holdfast findings");
}
