// The clean sandboxes of a verification: what is checked out for each, and how its job is judged. The base is checked
// first, so that a patch is compared with what the same scanner and the same tests say today.

import {
  type Checkout,
  type FinishedJob,
  type FixedFinding,
  type FixPatch,
  type FixRecord,
  HoldfastError,
  type ScanConfig,
  type Verdict,
} from "../../workflows/contract/index.ts";
import {
  createRuleTextReader,
  createSuppressor,
  isInForce,
  loadFindings,
  loadSuppressions,
  openSourceFiles,
  type RepoFindings,
  readScanReport,
  type StoredFinding,
  surveyCheckout,
} from "../findings/index.ts";
import { createGit } from "../git/index.ts";
import { sessionPaths } from "../home/index.ts";
import { escapeControlChars, memoize } from "../platform/index.ts";
import { lastOutput } from "../sandbox/index.ts";
import { buildRepoFindings, fillWorkspace, keepSourceCopy, loadWorkspace, sourceCopyPath } from "../scans/index.ts";
import { createScrubber, loadSensitiveValues, maskSecrets } from "../secrets/index.ts";
import { openCheckout, rebuildCommit, repoAt, switchToCommit } from "./commit.ts";
import { compareScans, type ScanPair } from "./compare-scans.ts";
import type { FixContext } from "./context.ts";
import { type BaseScan, loadBaseScan, requireFix, saveBaseScan, saveFix } from "./records.ts";
import { isSecurityFinding } from "./security.ts";

const PASSED: Verdict = { outcome: "verified", error: null };
const MAX_TEST_OUTPUT = { lines: 100, characters: 6000 };

const reject = (error: string): Verdict => ({ outcome: "rejected", error: escapeControlChars(error) });

/** Fills a check's workspace with the base, or with the very commit that would be published. */
export async function checkOutForCheck(context: FixContext): Promise<Checkout> {
  const { host, target, config, repo } = context;
  const fix = await requireFix(host.store, target.repo);
  const last = target.check?.by === "scanner" ? await loadScanToCompare(context) : undefined;
  const { commit } = await fillWorkspace(
    host,
    target.sessionId,
    await repoAt(context, fix.base),
    config,
    async (folder) => {
      const checkout = await openCheckout(context, folder, fix.base);
      const commit = target.check?.of === "patch" ? await rebuildCommit(context, checkout, fix) : fix.base;
      if (commit !== fix.base) await switchToCommit(checkout, commit);
      return { commit, survey: await surveyCheckout(folder, createGit(repo.url, config), config, last) };
    },
  );
  if (target.check?.by === "scanner" && target.check.of === "patch" && mayRewriteFiles(config)) {
    await keepSourceCopy(sessionPaths(host.home, target.sessionId));
  }
  return { commit, env: { HOLDFAST_REPO: repo.name, HOLDFAST_COMMIT: commit ?? "" } };
}

/** A setup step or a `run` command may start code that a patch has added, such as a package's install script. */
const mayRewriteFiles = ({ setup, program }: ScanConfig): boolean => setup.length > 0 || program.kind === "command";

/** The base's findings take their ids from the stored findings, and the patch's from the base's. */
const loadScanToCompare = ({ host, target, scope }: FixContext): Promise<RepoFindings | undefined> =>
  target.check?.of === "patch" ? loadBaseScan(host.store, target.repo) : loadFindings(host.store, scope);

export async function judgeCheck(context: FixContext, finished: FinishedJob): Promise<Verdict> {
  const { host, target } = context;
  const fix = await requireFix(host.store, target.repo);
  const workspace = await loadWorkspace(host.home, target.sessionId);
  const patch = target.check?.of === "patch" ? fix.patch : undefined;
  if (workspace?.commit !== (patch?.commit ?? fix.base)) {
    throw new HoldfastError("sandbox-failed", "The check did not run on the fix's commit. Run the fix again.");
  }
  if (target.check?.by === "verifier") return judgeVerify(context, finished, fix, patch);

  const paths = sessionPaths(host.home, target.sessionId);
  const scrub = createScrubber(await loadSensitiveValues(host, target.sessionId));
  const report = readScanReport({ paths, ...finished, scrub }, context.config);
  if (report.outcome === "failed")
    return { ...reject(report.error.replace(" No finding was changed.", "")), isDoubtful: true };
  const gap = finished.setupComplete ? report.gap : "One of its setup steps failed, or had not finished";
  if (gap) return reject(`The scan is incomplete. ${gap}.`);
  const unchangedCode = new Map<string, string>();
  const onFixedUnchanged = (id: string, path: string): void => void unchangedCode.set(id, path);
  const completed = { target, config: context.config, commit: workspace.commit, coverage: report, onFixedUnchanged };
  const scan = await buildRepoFindings(host, completed, await loadScanToCompare(context), workspace);
  const { unanalysed = [] } = report;
  const addedPaths = new Set(workspace.survey?.since?.changes.filter(({ from }) => from === null).map(({ to }) => to));
  if (patch)
    return judgePatchScan(context, fix, patch, {
      patched: { findings: scan.findings, unanalysed },
      addedPaths,
      unchangedCode,
    });
  await saveBaseScan(host.store, target.repo, {
    ...scan,
    findings: scan.findings.filter(({ status }) => status !== "fixed"),
    unanalysed,
    securityRules: [...new Set(report.reported.filter(isSecurityFinding).map(({ rule }) => rule))],
  });
  return PASSED;
}

async function judgeVerify(
  context: FixContext,
  { job, exitCode }: FinishedJob,
  fix: FixRecord,
  patch: FixPatch | undefined,
): Promise<Verdict> {
  const { host, target, config } = context;
  if (exitCode !== 0) {
    const output = await lastOutput(host, target.sessionId, job, MAX_TEST_OUTPUT);
    const command = maskSecrets(config.fix.verify ?? "");
    return reject(`The verify command fails with exit code ${exitCode}: ${command}${output && `\n${output}`}`);
  }
  if (patch) await saveFix(host.store, target.repo, { ...fix, patch: await markVerified(context, patch) });
  return PASSED;
}

async function judgePatchScan(
  context: FixContext,
  fix: FixRecord,
  patch: FixPatch,
  scanned: Pick<ScanPair, "patched" | "addedPaths" | "unchangedCode">,
): Promise<Verdict> {
  const { host, target, config, repo } = context;
  const base = await loadBaseScan(host.store, target.repo);
  const paths = sessionPaths(host.home, target.sessionId);
  const [committed, inSandbox] = [openSourceFiles(sourceCopyPath(paths)), openSourceFiles(paths.workspace)];
  const suppressions = await loadSuppressions(host.store, context.scope);
  const ignoredBy = createSuppressor(repo.name, new Map(), config.ignore);
  const { fixed, faults, cautions } = compareScans({
    base,
    ...scanned,
    wasRewritten: memoize((path) => mayRewriteFiles(config) && committed.read(path) !== inSandbox.read(path)),
    selected: new Set(fix.selected),
    suppressed: new Set([...suppressions].filter(([, each]) => isInForce(each)).map(([id]) => id)),
    changedPaths: new Set(patch.files.map(({ path }) => path)),
    isIgnored: (finding) => ignoredBy(finding) !== undefined,
  });
  if (faults.length > 0) return reject(faults.join("\n"));
  // A retry of this activity finds its own cautions already there.
  const all = [...new Set([...patch.cautions, ...cautions.map(escapeControlChars)])];
  const judged = { ...patch, cautions: all, fixed: await describeFixed(context, base, fixed) };
  await saveFix(host.store, target.repo, {
    ...fix,
    patch: config.fix.verifier ? judged : await markVerified(context, judged),
  });
  return PASSED;
}

async function markVerified({ host, target, config }: FixContext, patch: FixPatch): Promise<FixPatch> {
  const { tools = [] } = await loadBaseScan(host.store, target.repo);
  const scanner = tools.map(({ name, version }) => [name, version].filter(Boolean).join(" ")).join(", ");
  const { verify } = config.fix;
  return {
    ...patch,
    verified: { scanner: scanner || "the scanner", command: verify === undefined ? null : maskSecrets(verify) },
  };
}

function describeFixed(
  { host, scope }: FixContext,
  base: BaseScan,
  findings: readonly StoredFinding[],
): Promise<FixedFinding[]> {
  const readRuleText = createRuleTextReader(host.store);
  return Promise.all(
    findings.map(async ({ id, rule, severity, message, path, line, ruleText }) => {
      const helpUri = (ruleText && (await readRuleText(scope, ruleText))?.helpUri) || null;
      return { id, rule, severity, message, path, line, helpUri, isSecurity: base.securityRules.includes(rule) };
    }),
  );
}
