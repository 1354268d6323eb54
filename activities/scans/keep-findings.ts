// Turns what one session reported into the repository's stored findings. This file gathers the inputs: the checked-out
// files, the last scan, the scanner's settings and the suppressions. findings/ then matches the findings and sets
// statuses.

import { isAgent, type ScanConfig, type ScanTarget } from "../../workflows/contract/index.ts";
import {
  type AnchoredFinding,
  addAnchors,
  addMissingAnchors,
  type CurrentScan,
  compareByLocation,
  compareSettings,
  countUnsuppressed,
  createSourceTree,
  decideStatuses,
  digestScanDefinition,
  isInForce,
  listChangedSettings,
  loadFindings,
  loadSuppressions,
  openSourceFiles,
  type RepoFindings,
  type ScanReport,
  type StoredFinding,
  saveFindings,
  saveRuleTexts,
} from "../findings/index.ts";
import { sessionPaths } from "../home/index.ts";
import { formatNameList } from "../platform/index.ts";
import { ruff } from "../scanners/index.ts";
import type { Host } from "../store/index.ts";
import { loadWorkspace, sourceCopyPath, type Workspace } from "./checkout/workspace.ts";
import { checkGateCoverage } from "./gate.ts";
import type { RepoResult } from "./repo-results.ts";
import { repoScopeOf, storeOfRun } from "./repo-scope.ts";
import { computeScanBasis } from "./rescan.ts";

const MAX_LISTED_PATHS = 100;

/** A session that has scanned its repository, in whole or in part. */
interface CompletedScan extends Pick<CurrentScan, "onFixedUnchanged"> {
  target: ScanTarget;
  config: ScanConfig;
  commit: string | null;
  coverage: ScanReport;
}

/**
 * Matches the repository's stored findings with this scan's, stores the outcome, and returns the result for the run.
 */
export async function keepFindings(host: Host, completed: CompletedScan): Promise<RepoResult> {
  const { target, config, commit, coverage } = completed;
  const store = storeOfRun(host.store, target.repo);
  const scope = repoScopeOf(config, target.repo);
  const workspace = await loadWorkspace(host.home, target.sessionId);
  let stored = await loadFindings(store, scope);
  // A retry must not apply the report again, since that would turn the report's own new findings into open ones.
  if (stored?.sessionId !== target.sessionId) {
    stored = await buildRepoFindings(host, completed, stored, workspace);
    await saveFindings(store, scope, stored);
  }
  const gap = coverage.gap && `${coverage.gap}, so no finding was closed.`;
  return {
    outcome: coverage.outcome,
    error: gap ?? (target.repo.gate ? checkGateCoverage(target.repo.gate, coverage, workspace) : null),
    commit,
    findings: await countUnsuppressed(store, scope, stored, config.ignore),
    note: stored.note,
    partial: coverage.isPartial || undefined,
    ...stored.remarks,
  };
}

/** Returns the record that is to replace `last`. */
export async function buildRepoFindings(
  host: Host,
  { target, config, commit, coverage, onFixedUnchanged }: CompletedScan,
  last: RepoFindings | undefined,
  workspace: Workspace | undefined,
): Promise<RepoFindings> {
  const { sessionId, repo } = target;
  const scope = repoScopeOf(config, repo);
  const paths = sessionPaths(host.home, sessionId);
  const byAgent = isAgent(config.program) && coverage.outcome === "scanned";
  const { survey } = workspace ?? {};
  // The changes that the checkout recorded are of use only if they start from the commit of the stored findings.
  const since = last?.commit === survey?.since?.commit ? survey?.since : undefined;
  const earlier = since && survey?.earlier;
  const countsCells = coverage.tools?.some(({ name }) => name === ruff.tool);
  const files = { ...openSourceFiles(byAgent ? sourceCopyPath(paths) : paths.workspace), countsCells };
  const tree = createSourceTree(files, since?.changes);

  const seen: AnchoredFinding[] = coverage.reported.toSorted(compareByLocation);
  const texts = await saveRuleTexts(host.store, scope, new Set(seen.flatMap(({ about }) => about ?? [])));
  for (const finding of seen) finding.ruleText = finding.about && texts.get(finding.about);
  await addAnchors(seen, tree);

  // An export needs the tool's name even for a repository in which the tool no longer ran.
  const tools = coverage.tools?.length ? coverage.tools : (last?.tools ?? []);
  const settings = { files: survey?.settings, definition: digestScanDefinition(config) };
  const lastSettings = { files: earlier?.settings, ...last?.settings, tools: last?.tools };
  const scan: CurrentScan = {
    scope: `${scope.scan}/${scope.key}`,
    now: new Date(),
    seen,
    tree,
    // A scanner reports a parse error anew in each scan, so one that it no longer reports is always covered.
    covers: (finding) => !coverage.gap && (finding.isParseError ?? coverage.covers?.(finding) ?? true),
    byAgent,
    onFixedUnchanged,
    settingsOf: compareSettings(lastSettings, { ...settings, tools }, files.read),
    // Holdfast 0.1.0, which stored no settings, kept only the first hit of a result that lists several.
    wasOverlooked:
      last && !last.settings
        ? (finding) => !!finding.isFurtherHit && !tree.changesByNewPath?.has(finding.path)
        : undefined,
  };

  const suppressions = await loadSuppressions(host.store, scope);
  const outsideGate = repo.gate ? ((await loadFindings(host.store, scope))?.findings ?? []) : [];
  const suppressed = [...suppressions.values()].flatMap(({ finding }) => finding ?? []);
  const elsewhere: StoredFinding[] = [...outsideGate, ...suppressed];
  const { findings, counts, silenced } = decideStatuses(
    {
      findings: addMissingAnchors(
        last?.findings ?? [],
        scan,
        earlier && createSourceTree({ ...openSourceFiles(earlier.folder), countsCells }),
      ),
      commit: last?.commit ?? null,
      elsewhere: addMissingAnchors(elsewhere, scan),
      suppressedIds: new Set([...suppressions].filter(([, suppression]) => isInForce(suppression)).map(([id]) => id)),
    },
    scan,
  );

  const settingsChanged =
    lastSettings.files && settings.files ? listChangedSettings(lastSettings.files, settings.files) : [];
  const { unanalysed = [] } = coverage;
  const unanalysedNote =
    unanalysed.length > 0 && `Not analysed, so none of its findings was closed: ${formatNameList(unanalysed)}.`;
  return {
    repo: repo.name,
    sessionId,
    commit,
    basis: commit && !coverage.gap ? await computeScanBasis(config, repo, commit) : null,
    note: [workspace?.note, coverage.note, unanalysedNote].filter(Boolean).join(" ") || undefined,
    web: workspace?.web,
    tools,
    settings,
    remarks: {
      keptAt: scan.now.toISOString(),
      silenced: silenced || undefined,
      settingsChanged: truncatePaths(settingsChanged),
      unanalysed: truncatePaths(unanalysed),
    },
    counts,
    findings,
  };
}

const truncatePaths = (paths: readonly string[]): string[] | undefined =>
  paths.length > 0 ? paths.slice(0, MAX_LISTED_PATHS) : undefined;
