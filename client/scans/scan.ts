import { listRepos } from "../../activities/repos/repo-list.ts";
import type { ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { claimFleet } from "../claim-fleet.ts";
import type { Context } from "../context.ts";
import { preflight } from "../sessions/preflight.ts";
import { getRun, type Run, waitForRun } from "./runs.ts";
import { scanNamed } from "./scan-named.ts";
import { type StartRunOptions, startRun } from "./start-run.ts";

export interface ScanOptions extends StartRunOptions {
  /** Wait for the run's end. Defaults to true. */
  wait?: boolean;
  /** Told of the run as it stands, each time that it is looked at while waiting. */
  onProgress?(run: Run): void;
}

export async function scan(context: Context, name: string, options: ScanOptions = {}): Promise<Run> {
  const { repos = [], wait = true } = options;
  const fleet = await context.loadFleet();
  const config = scanNamed(fleet, name);
  await checkRepoNames(config, repos);
  const keepSecrets = await preflight(context.home, [config], context);
  const link = await context.link();
  await claimFleet(link, fleet, false);
  await keepSecrets();
  const runId = await startRun(link, config, { repos });
  return wait ? waitForRun(link, runId, options.onProgress) : getRun(link, runId);
}

/** A `repos_command` is left for the run to call, once. The run also reports a list that cannot be read. */
async function checkRepoNames(config: ScanConfig, names: readonly string[]): Promise<void> {
  if (names.length === 0 || config.reposCommand) return;
  const known = (await listRepos(config).catch(() => [])).map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (known.length === 0 || unknown === undefined) return;
  throw new HoldfastError(
    "not-found",
    `${config.name} has no repository named ${unknown}, so nothing was scanned.\n` +
      `  Its repositories include: ${known.slice(0, 10).join(", ")}`,
  );
}
