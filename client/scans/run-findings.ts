import { storeOfRun } from "../../activities/runs/gate-store.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Link } from "../engine/link.ts";
import { type Finding, findingsOf, matchingRepos } from "./findings.ts";
import type { Run } from "./runs.ts";

/** The new and open findings of the repositories that the run scanned or found unchanged. A gate has its own. */
export async function findingsOfRun({ host }: Pick<Link, "host">, run: Run): Promise<Finding[]> {
  const names = run.repos
    .filter(({ outcome }) => ["scanned", "unchanged", "not-applicable"].includes(outcome))
    .map(({ name }) => name);
  const kept = await matchingRepos({ host: { ...host, store: storeOfRun(host.store, run) } }, run.fleet, {
    scan: run.scan,
  });
  const known = new Set(kept.map(({ name }) => name));
  const lost = names.find((name) => !known.has(name));
  if (lost === undefined) return run.gate ? findingsOf(kept, names) : asRunSaw(findingsOf(kept, names), run);
  // As after `gc`, or a later run that renamed it. No findings would pass any gate.
  const message = `The findings of ${lost} in run ${run.runId} are no longer kept. Run the scan again.`;
  throw new HoldfastError("invalid-report", message);
}

/** A run that overlapped this one may since have turned its new findings into open ones, which `--new-only` passes. */
function asRunSaw(findings: readonly Finding[], { repos, startedAt }: Run): Finding[] {
  const withNews = new Set(repos.filter((repo) => repo.findings.new > 0).map(({ name }) => name));
  return findings.map((one) => (withNews.has(one.repo) && one.since >= startedAt ? { ...one, status: "new" } : one));
}
