import type { Host } from "../../activities/host/host.ts";
import { storeOfRun } from "../../activities/runs/gate-store.ts";
import { ignoreOfRun } from "../../activities/runs/ignore-of-run.ts";
import { isCovered, loadRun } from "../../activities/runs/run-records.ts";
import { seenByRun } from "../../activities/runs/seen-by-run.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Link } from "../engine/link.ts";
import { type FindingFilters, findingMatcher } from "./finding-filters.ts";
import { type Finding, type FindingSource, type KeptRepo, keptRepos } from "./kept-findings.ts";
import type { Run, RunRepo } from "./runs.ts";

type SeenRun = Pick<Run, "runId" | "fleet" | "scan" | "gate" | "startedAt" | "endedAt"> & {
  repos: readonly Omit<RunRepo, "usage">[];
};

/** The findings of the repositories that the run covered, with the statuses that it gave them. A gate has its own. */
export async function findingsOfRun(
  link: Pick<Link, "host">,
  run: SeenRun,
  filters: FindingFilters = {},
): Promise<Finding[]> {
  return (await reposOfRun(link.host, run, filters)).flatMap(({ findings }) => findings);
}

export async function reposOfRun(host: Host, run: SeenRun, filters: FindingFilters): Promise<KeptRepo[]> {
  const wanted = findingMatcher(filters);
  const covered = new Map(run.repos.filter(isCovered).map((repo) => [repo.name, repo]));
  const ignore = await ignoreOfRun(host, await loadRun(host.store, run.runId));
  const source: FindingSource = {
    store: storeOfRun(host.store, run),
    fleet: run.fleet,
    ignoreOf: async () => ignore,
    async statusesOf(kept) {
      const result = covered.get(kept.repo);
      return result ? seenByRun(kept, run, result) : [];
    },
  };
  const repos = reposNamed(await keptRepos(source, { scan: run.scan, wanted }), [...covered.keys()]);
  const known = new Set(repos.map(({ name }) => name));
  const lost = [...covered.values()].find(({ name, outcome }) => outcome !== "empty" && !known.has(name));
  if (!lost) return repos.filter(({ name }) => filters.repos?.includes(name) ?? true);
  // As after `gc`, or a later run that renamed it. No findings would pass any gate.
  const message = `The findings of ${lost.name} in run ${run.runId} are no longer kept. Run the scan again.`;
  throw new HoldfastError("invalid-report", message);
}

/** A repository that has left its scan is shown only when asked for, and while no other has taken its name. */
export function reposNamed(repos: readonly KeptRepo[], names: readonly string[] | undefined): KeptRepo[] {
  const listed = repos.filter((repo) => repo.listed);
  if (!names) return listed;
  const titleOf = ({ scan, name }: KeptRepo): string => `${scan}/${name}`;
  const [asked, taken] = [new Set(names), new Set(listed.map(titleOf))];
  return repos.filter((repo) => asked.has(repo.name) && (repo.listed || !taken.has(titleOf(repo))));
}
