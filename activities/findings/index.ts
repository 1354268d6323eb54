// Findings: what a scan reports, followed from scan to scan. A report is read in reports/read-scan-report.ts, its
// findings are matched with the last scan's in matching/match-findings.ts, and each gets its status in
// statuses/decide-statuses.ts. model/ has the types, storage/ the records, and upgrade/ migrates those of 0.1.0.

export { addAnchors } from "./matching/anchor.ts";
export { readChangesSince } from "./matching/git-changes.ts";
export { type IgnoreDirective, listIgnoreDirectives } from "./matching/ignore-comments.ts";
export { createSourceTree, openSourceFiles } from "./matching/source-tree.ts";
export {
  FINDING_STATUSES,
  type FindingCounts,
  type FindingStatus,
  isLevelAtLeast,
  isSeverityAtLeast,
  LEVELS,
  type Level,
  NO_FINDINGS,
  type ReportedFinding,
  type RuleText,
  SEVERITIES,
  SEVERITY_OF_LEVEL,
  type Severity,
  type StoredFinding,
  type Tool,
} from "./model/finding.ts";
export { compareByLocation } from "./model/identity.ts";
export { isLeakRule } from "./reports/leaked-secrets.ts";
export { readScanReport, type ScanReport } from "./reports/read-scan-report.ts";
export { isStdoutOverLimit, measureReportBytes } from "./reports/report-files.ts";
export { type AnchoredFinding, type CurrentScan, decideStatuses } from "./statuses/decide-statuses.ts";
export {
  compareSettings,
  digestScanDefinition,
  listChangedSettings,
  readSettingsFiles,
  tryParseToml,
} from "./statuses/scanner-settings.ts";
export {
  describeMissingFindings,
  inspectFindings,
  type LastScan,
  listRepoKeys,
  listRepoScopes,
  loadFindings,
  loadLastScan,
  type RepoFindings,
  type RepoScope,
  saveFindings,
} from "./storage/repo-findings.ts";
export { createRuleTextReader, type RuleTextReader, saveRuleTexts } from "./storage/rule-texts.ts";
export {
  checkIgnoreRules,
  countUnsuppressed,
  createSinceResolver,
  createSuppressor,
  isInForce,
  loadSuppressions,
  removeSuppression,
  type Suppression,
  type Suppressor,
  saveSuppression,
} from "./storage/suppressions.ts";
export { loadUnchangedMark, markUnchanged } from "./storage/unchanged.ts";
export { listUnlistedKeys, loadUnlistedRepos, updateUnlistedRepos } from "./storage/unlisted.ts";
export { type CheckoutSurvey, listFiles, surveyCheckout } from "./survey.ts";
export { addMissingAnchors } from "./upgrade/missing-anchors.ts";
export { type IsScanning, maskStoredFindings, maskStoredOutput } from "./upgrade/stored-secrets.ts";
