import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Finding, Holdfast, Run } from "../index.ts";
import { listByRepo } from "./finding-formats/table.ts";

const MOST_LISTED = 50;

/** Paragraphs on the findings that this run stopped reporting only because of an ignore comment or a setting. */
export async function describeSilenced(holdfast: Holdfast, run: Run): Promise<string[]> {
  const repos = run.repos.filter(({ silenced }) => silenced);
  const count = repos.reduce((sum, { silenced = 0 }) => sum + silenced, 0);
  if (count === 0) return [];
  const filters = { statuses: ["suppressed" as const], repos: repos.map(({ name }) => name), since: run.startedAt };
  const suppressed = await holdfast.findingsOfRun(run, filters).catch(noneIfRemoved);
  const findings = suppressed.filter(({ suppressedIn }) => suppressedIn === "repository");
  return [
    `${count === 1 ? "1 finding was" : `${count} findings were`} silenced, and not fixed${findings.length > 0 ? ":" : "."}`,
    ...listByRepo(findings.slice(0, MOST_LISTED)),
    ...(findings.length > MOST_LISTED ? [`To see all: holdfast findings --run ${run.runId} --status suppressed`] : []),
  ];
}

/** An old run is still shown once its findings are gone. */
function noneIfRemoved(error: unknown): Finding[] {
  if (error instanceof HoldfastError && error.code === "invalid-report") return [];
  throw error;
}
