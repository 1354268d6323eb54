// Starts a fix run, or says what one would fix.

import { type FixableScan, selectFindings } from "../../activities/fixes/index.ts";
import { mapConcurrently } from "../../activities/platform/index.ts";
import { followMoves, listRepos } from "../../activities/scans/index.ts";
import { type FixRequest, type Fleet, HoldfastError } from "../../workflows/contract/index.ts";
import type { ApprovalOptions } from "../config/approval/load-approved.ts";
import { claimFleet } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed } from "../context/server.ts";
import { preflight, withFixSessions } from "../fleet/preflight.ts";
import { applyReceivers } from "../fleet/receivers.ts";
import { getScanConfig } from "../scans/declared-scans.ts";
import { type AnyRun, getRun, waitForRun } from "../scans/runs.ts";
import { checkNamesAreKnown, startRun } from "../scans/scan.ts";
import { checkFixableRepos, resolveFindingIds } from "./check-request.ts";
import type { Fix, FixRun } from "./fix-types.ts";
import { fixIdOf, readFixes, toFix, toFixRun } from "./read-fixes.ts";

export interface FixOptions extends ApprovalOptions {
  /** Fix only the repositories with these names. */
  repos?: readonly string[];
  /** Fix these findings, in place of those that `select` matches. An unambiguous prefix of an id is enough. */
  findings?: readonly string[];
  /** Start nothing, and return each repository as `pending`, with its `selected` findings, or as `nothing-to-fix`. */
  dryRun?: boolean;
  /** Wait until the run has ended or is paused. Defaults to true. */
  wait?: boolean;
  /** Called at each poll while waiting. Each repository has its outcome, but not yet the details of its patch. */
  onProgress?(run: FixRun): void;
}

const MAX_CONCURRENT_READS = 32;

export async function fix(context: Context, scan: string, options: FixOptions = {}): Promise<FixRun> {
  const { repos = [], findings, dryRun, wait = true } = options;
  const fleet = await context.loadFleet({ approval: options });
  const config = getFixableScan(fleet, scan);
  const request: FixRequest = findings ? { findings: await resolveFindingIds(context, config, findings, repos) } : {};
  if (dryRun) return previewFix(context, config, request, repos);

  await checkFixableRepos(context, config, repos);
  const saveSecrets = await preflight(context, withFixSessions([config]), fleet);
  const link = await context.link();
  await fleet.recordFirstUse(link.host);
  await claimFleet(link, fleet, false);
  await saveSecrets();
  await applyReceivers(link, fleet);
  const runId = await startRun(link, config, { repos, fix: request });
  const onProgress = (run: AnyRun): void =>
    options.onProgress?.(
      toFixRun(
        run,
        run.repos.map((result, index) => toFix(fixIdOf({ runId, index }), run, result)),
      ),
    );
  const run = await (wait ? waitForRun(link, runId, { onProgress, orPause: true }) : getRun(link, runId));
  return toFixRun(run, await readFixes(link, run));
}

function getFixableScan(fleet: Fleet, name: string): FixableScan {
  const config = getScanConfig(fleet, name);
  if (config.fix) return { ...config, fix: config.fix };
  const others = fleet.scans.filter((scan) => scan.fix).map((scan) => scan.name);
  throw new HoldfastError(
    "usage",
    `${name} has no fix, so nothing was started.${others.length > 0 ? ` These scans have one: ${others.join(", ")}.` : ""}\n` +
      `  In ${fleet.file}, add to scans.${name}: fix: { agent: claude }, or fix: { run: COMMAND }`,
  );
}

/** Lists the scan's repositories as a run would, and selects their findings. Nothing is written. */
async function previewFix(
  context: Context,
  config: FixableScan,
  request: FixRequest,
  names: readonly string[],
): Promise<FixRun> {
  const opened = await openHostIfUsed(context);
  const host = "store" in opened ? opened : undefined;
  const listed = await listRepos(opened, config, [], context.env);
  const list = host ? await followMoves(host, config, listed, { isGate: true }) : listed;
  checkNamesAreKnown(config, names, list, "fixed");

  const run = { runId: "", fleet: config.fleet, scan: config.name, startedAt: new Date().toISOString() };
  const chosen = list.filter(({ name }) => names.length === 0 || names.includes(name));
  const repos: Fix[] = [];
  await mapConcurrently(MAX_CONCURRENT_READS, [...chosen.entries()], async ([index, repo]) => {
    const { findings, note } = host
      ? await selectFindings(host.store, config, repo, request)
      : { findings: [], note: `It has no stored findings. First run: holdfast scan ${config.name}` };
    const outcome = findings.length > 0 ? "pending" : "nothing-to-fix";
    repos[index] = { ...toFix("", run, { name: repo.name, outcome, note }), selected: findings.map(({ id }) => id) };
  });
  return { ...run, runId: null, state: "finished", error: null, usage: null, repos };
}
