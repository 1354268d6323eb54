import { randomUUID } from "node:crypto";
import { WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import { listRepos, recordRunStart } from "../../activities/scans/index.ts";
import { savePlan } from "../../activities/sessions/index.ts";
import { sharedQueue } from "../../activities/store/index.ts";
import {
  type FixRequest,
  type Gate,
  HoldfastError,
  makeRunId,
  type RunInput,
  runWorkflowId,
  type ScanConfig,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import { type AdHocScan, compileAdHocFleet } from "../config/ad-hoc.ts";
import type { ApprovalOptions } from "../config/approval/load-approved.ts";
import { claimFleet } from "../context/claim-fleet.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed } from "../context/server.ts";
import type { Link } from "../engine/link.ts";
import { preflight, usesSecrets } from "../fleet/preflight.ts";
import { applyReceivers } from "../fleet/receivers.ts";
import { getScanConfig } from "./declared-scans.ts";
import { getRun, type Run, waitForRun } from "./runs.ts";

/** With a `ref` or a `base` the run is a gate, and changes no stored status. */
interface RunOptions extends Gate {
  /** Scan only the repositories with these names. */
  repos?: readonly string[];
}

export interface ScanOptions extends RunOptions, ApprovalOptions {
  /** Wait until the run has ended or is paused. Defaults to true. */
  wait?: boolean;
  /** Called with the current state of the run at each poll while waiting. */
  onProgress?(run: Run): void;
}

/** Starts a run of a scan from the fleet file, or of an ad hoc scan. */
export async function scan(context: Context, target: string | AdHocScan, options: ScanOptions = {}): Promise<Run> {
  const { repos = [], ref, base, wait = true } = options;
  for (const [flag, value] of Object.entries({ ref, base })) checkRef(flag, value);
  const loaded = typeof target === "string" ? await context.loadFleet({ approval: options }) : undefined;
  const fleet = loaded ?? (await compileAdHocFleet(target as AdHocScan, context));
  const config = getScanConfig(fleet, typeof target === "string" ? target : target.scanner);
  await checkRepoNames(context, config, repos);
  const notifies = typeof target === "string" && (ref ?? base) === undefined;
  const saveSecrets = await preflight(context, [config], notifies ? fleet : undefined);
  const link = await context.link();
  await loaded?.recordFirstUse(link.host);
  // CI runs a gate from a different checkout each time. Such a run can overwrite nothing of the fleet's except its
  // saved secrets, so a gate without secrets does not claim the fleet.
  const skipsClaim = (ref ?? base) !== undefined && !usesSecrets(config);
  if (typeof target === "string" && !skipsClaim) await claimFleet(link, fleet, false);
  await saveSecrets();
  if (notifies) await applyReceivers(link, fleet);
  const fleetFile = (ref ?? base) === undefined ? undefined : loaded?.file;
  const runId = await startRun(link, { ...config, fleetFile }, { repos, ref, base });
  const { onProgress } = options;
  return (await (wait ? waitForRun(link, runId, { onProgress, orPause: true }) : getRun(link, runId))) as Run;
}

/** Starts a run, and returns its id once Temporal has accepted it. */
export async function startRun(
  link: Link,
  config: ScanConfig,
  options: RunOptions & { fix?: FixRequest } = {},
): Promise<string> {
  const { fleet, name: scan } = config;
  const started = new Date();
  const runId = makeRunId(started.getTime(), randomUUID());
  const workflowId = runWorkflowId(fleet, scan, runId);
  const { repos: only, ref, base, fix } = options;
  const gate = ref === undefined && base === undefined ? undefined : { ref, base };
  const plan = await savePlan(link.host, gate ? { ...config, rescan: "always" } : config);
  const input: RunInput = { fleet, scan, runId, only, gate, fix, plan };
  await link.use(async (client) => {
    try {
      await client.workflow.start("run", {
        args: [input],
        workflowId,
        taskQueue: sharedQueue(link.host.sealer),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        workflowIdReusePolicy: "REJECT_DUPLICATE",
      });
    } catch (error) {
      // An earlier attempt succeeded, and only its response was lost.
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
  });
  await recordRunStart(link.host.store, {
    runId,
    fleet,
    scan,
    workflowId,
    config: plan.config,
    startedAt: started.toISOString(),
    gate,
    fix,
  });
  return runId;
}

/** Refuses an empty ref, as from an unset variable in a CI script: the gate would compare the wrong commits. */
function checkRef(flag: string, value: string | undefined): void {
  if (value === undefined || /^[^-\s]\S*$/.test(value)) return;
  const message = `--${flag} takes a branch, a tag or a commit, and got ${JSON.stringify(value)}. Nothing was scanned.`;
  throw new HoldfastError("usage", message);
}

/**
 * Refuses a name that the scan does not list. A `repos_command` and `orgs` are not checked here, so that only the run
 * lists them. A list that cannot be read is also left for the run to report.
 */
async function checkRepoNames(context: Context, config: ScanConfig, names: readonly string[]): Promise<void> {
  if (names.length === 0 || config.reposCommand || config.orgs) return;
  const known = await listRepos(await openHostIfUsed(context), config).catch(() => []);
  if (known.length > 0) checkNamesAreKnown(config, names, known, "scanned");
}

export function checkNamesAreKnown(
  config: ScanConfig,
  names: readonly string[],
  repos: readonly { name: string }[],
  verb: "scanned" | "fixed",
): void {
  const known = repos.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new HoldfastError(
    "not-found",
    `${config.name} has no repository named ${unknown}, so nothing was ${verb}.\n` +
      `  Its repositories include: ${known.slice(0, 10).join(", ")}`,
  );
}
