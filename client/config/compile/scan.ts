import { resolveAgent } from "../../../activities/agents/index.ts";
import { addCommand } from "../../../activities/approval/index.ts";
import { isUrl, pickScanGitEnv } from "../../../activities/git/index.ts";
import { findScanner } from "../../../activities/scanners/index.ts";
import {
  DEFAULT_SCAN_TIMEOUT_MS,
  type RepoEntry,
  type ScanConfig,
  type ScheduleConfig,
} from "../../../workflows/contract/index.ts";
import { commandToArgv } from "./command.ts";
import type { FleetContext } from "./context.ts";
import type { Declaration } from "./declaration.ts";
import { compileFix } from "./fix.ts";
import { compileOrgs } from "./forges.ts";
import { absolutePath, namedPath } from "./paths.ts";
import { compileSchedule } from "./schedule.ts";
import { compileSession } from "./session.ts";

const DEFAULT_AGENT_CONCURRENCY = 4;
const DEFAULT_DECISION_TIMEOUT_MS = 12 * 3_600_000;

export function compileScan(scan: Declaration, context: FleetContext): ScanConfig | undefined {
  const { keys } = scan;
  const session = compileRepoSession(scan, context, compileSources(scan, context), compileSchedule(scan));
  const fix = compileFix(scan, context, (fixer) => compileRepoSession(fixer, context, { repos: [] }));
  warnOfExpiredIgnores(scan);
  if (session && keys.agent !== undefined && !keys.prompt?.trim() && keys.prompt_file === undefined && scan.isValid) {
    scan.node.key.error("expected prompt or prompt_file, to tell the agent what to look for");
  }
  return (
    session && {
      ...session,
      gitEnv: pickScanGitEnv(context.env),
      ...(keys.files?.length && { files: keys.files }),
      ...(keys.ignore?.length && { ignore: keys.ignore }),
      ...(fix && { fix }),
    }
  );
}

/** Compiles what a scan and its fixer both are: a program that runs once in each repository. */
function compileRepoSession(
  scan: Declaration,
  context: FleetContext,
  sources: ReturnType<typeof compileSources>,
  schedule?: ScheduleConfig,
): ScanConfig | undefined {
  const { keys } = scan;
  const shared = compileSession(scan, undefined, context);
  warnOfUnusedKeys(scan);
  if (!shared) return undefined;
  checkAgentScan(scan, { ...shared, kind: "scan" });
  return {
    ...shared,
    ...sources,
    kind: "scan",
    baseDir: context.baseDir,
    decisionTimeoutMs: shared.decisionTimeoutMs ?? DEFAULT_DECISION_TIMEOUT_MS,
    turnDecisionTimeoutMs: keys.agent === undefined ? undefined : shared.decisionTimeoutMs,
    schedule,
    concurrency: keys.concurrency ?? (keys.agent === undefined ? undefined : DEFAULT_AGENT_CONCURRENCY),
    budgetUsd: keys.agent === undefined ? undefined : keys.budget_usd,
    timeoutMs: keys.timeout ?? DEFAULT_SCAN_TIMEOUT_MS,
    okExitCodes: keys.agent === undefined ? (keys.ok_exit_codes ?? [0, 1]) : [0],
    rescan: keys.rescan ?? (mayDifferOnSameCommit(shared) ? "always" : "changed"),
    ...(context.forges.configs.length > 0 && { forges: context.forges.configs }),
  };
}

/**
 * Whether the same commit may have other findings tomorrow: a command can do anything, and a scanner's database may be
 * updated.
 */
function mayDifferOnSameCommit({ program, sandbox }: Pick<ScanConfig, "program" | "sandbox">): boolean {
  if (program.kind !== "scanner") return program.kind === "command";
  const reachesOutside = sandbox.network !== "none" || sandbox.mounts.length > 0 || sandbox.home !== undefined;
  return reachesOutside && findScanner(program.name)?.hasDatabase === true;
}

function compileSources(
  scan: Declaration,
  context: FleetContext,
): Pick<ScanConfig, "repos" | "reposFile" | "reposCommand" | "orgs"> {
  const { repos = [], orgs = [], repos_file: file, repos_command: command } = scan.keys;
  if (repos.length + orgs.length === 0 && file === undefined && command === undefined && scan.isValid) {
    scan.node.key.error("expected repositories from repos, orgs, repos_file or repos_command, got none");
  }
  const reposFile = file && namedPath(absolutePath(file, context), "file", scan.nodeOf("repos_file"), context.files);
  const reposCommand = command === undefined ? undefined : commandToArgv(command);
  if (reposCommand) addCommand(context.files, { argv: reposCommand, cwd: context.baseDir, env: context.env });
  const entries = repos.map((repo): RepoEntry => (typeof repo === "string" ? { url: repo } : repo));
  return {
    repos: entries.map((entry) => (isUrl(entry.url) ? entry : { ...entry, url: absolutePath(entry.url, context) })),
    reposFile,
    reposCommand,
    ...(orgs.length > 0 && { orgs: compileOrgs(scan, context) }),
  };
}

function warnOfUnusedKeys({ node, keys }: Declaration): void {
  for (const key of ["prompt", "prompt_file"]) {
    if (keys.agent === undefined && node.at(key).isWritten)
      node.at(key).key.warn("has no effect, since only an agent reads a prompt");
  }
  if (keys.scanner !== undefined && node.at("ok_exit_codes").isWritten) {
    node.at("ok_exit_codes").key.warn("has no effect, since a built-in scanner's exit codes are known");
  }
  if (keys.agent !== undefined && node.at("ok_exit_codes").isWritten) {
    node.at("ok_exit_codes").key.warn("has no effect, since an agent must exit 0");
  }
}

function warnOfExpiredIgnores(scan: Declaration): void {
  for (const [index, { until }] of (scan.keys.ignore ?? []).entries()) {
    if (until && Date.parse(until) <= Date.now()) {
      scan
        .nodeOf("ignore", index, "until")
        .warn("has passed, so these findings count again. Renew or remove the entry");
    }
  }
}

/** Reports an agent that cannot scan, and a budget that cannot be enforced. */
function checkAgentScan(scan: Declaration, config: Parameters<typeof resolveAgent>[0]): void {
  const { keys, node, nodeOf } = scan;
  if (keys.agent === undefined) {
    // A budget that is inherited from `defaults` is meant for the fleet's other scans, and is no error.
    if (node.at("budget_usd").isWritten && keys.fix?.agent === undefined)
      node.at("budget_usd").key.error("only an agent reports a cost. Remove it");
    return;
  }
  const { program } = config;
  if (program.kind === "preset" && !program.preset.headless) {
    nodeOf("agent").error(`${program.preset.name} cannot scan, since its preset has no headless.start`);
  }
  const { name, reportsCost } = resolveAgent(config).traits;
  if (keys.budget_usd !== undefined && !reportsCost) {
    nodeOf("budget_usd").key.error(
      `${name} reports no cost, so no budget can be kept. Remove it, or use another agent`,
    );
  }
}
