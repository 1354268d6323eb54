// The forms that a finding takes: as a report gives it, and as the store keeps it. The command line and the dashboard's
// page load this file, so it imports nothing.

/** Ordered from the least severe to the most. */
export const LEVELS = ["note", "warning", "error"] as const;
export type Level = (typeof LEVELS)[number];

/** Ordered from the least severe to the most. */
export const SEVERITIES = ["info", "low", "medium", "high", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

export const FINDING_STATUSES = ["new", "open", "fixed", "suppressed"] as const;
export type FindingStatus = (typeof FINDING_STATUSES)[number];

/** The fields that reported and stored findings have in common. */
export interface FindingBase {
  rule: string;
  level: Level;
  severity: Severity;
  message: string;
  /** Relative to the repository, unless the file lies outside it. */
  path: string | null;
  line: number | null;
  column: number | null;
  /** The name of the program that reported the finding. */
  tool?: string;
  /** A digest of the scanner's own fingerprints. */
  fingerprint?: string;
  /** The finding says that its file does not parse. */
  isParseError?: true;
}

/** A finding as a report gives it. */
export interface ReportedFinding extends FindingBase {
  endLine?: number;
  /** The description of the rule. Findings with the same description share one object. */
  about?: RuleText;
  /** The finding is about its whole file, and its line is only where the scanner puts such findings. */
  isAboutFile?: true;
  /** The report says that the rule is about security. */
  isSecurity?: true;
  /** The report itself marks the finding as suppressed. */
  isSuppressed?: true;
  /** The report lists several hits in one result, and this finding is not the first of them. */
  isFurtherHit?: true;
}

/** A finding as the store keeps it from scan to scan. */
export interface StoredFinding extends FindingBase {
  id: string;
  /** Here `suppressed` means that the scanner was silenced. A person's suppression is a separate record. */
  status: FindingStatus;
  /** When the finding got its status. An open finding keeps the time at which it was new. */
  since: string;
  /** Why the scanner no longer reports a `suppressed` finding. */
  reason?: string;
  /** What would have silenced the finding in a scan that did not cover it. It becomes `reason` once a scan does. */
  pendingReason?: string;
  /** If a change of settings silenced the finding, a digest of the settings under which it was last reported. */
  settingsBefore?: string;
  /** The name under which the store keeps the rule's text. */
  ruleText?: string;
  /** The commit that `line` refers to, if that is not the commit of the repository's last scan. */
  commit?: string | null;
  /** Hashes of the finding's code and its surroundings, by which the next scan finds it (matching/anchor.ts). */
  anchor?: string;
}

/** A report's description of a rule, which holds for all of the rule's findings. */
export interface RuleText {
  title: string | null;
  help: string | null;
  /** Always an http or https address. */
  helpUri: string | null;
  /** Ids such as `CWE-78`. */
  cwe: string[];
}

/** A program that wrote a report. */
export interface Tool {
  name: string;
  version?: string;
  /** The tool is an agent, which rates the severity of any kind of defect, and not only of security defects. */
  isAgent?: true;
}

export interface FindingCounts {
  /** The number of findings that are new or open. */
  total: number;
  new: number;
  fixed: number;
}

export const NO_FINDINGS: FindingCounts = { total: 0, new: 0, fixed: 0 };

/** The severity of a finding whose report gives none. It is low because linters say `error` even of style. */
export const SEVERITY_OF_LEVEL: Record<Level, Severity> = { note: "info", warning: "low", error: "medium" };

export function isLevelAtLeast(level: Level, threshold: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(threshold);
}

export function isSeverityAtLeast(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);
}
