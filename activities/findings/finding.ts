/** From the least severe. */
export const LEVELS = ["note", "warning", "error"] as const;
export type Level = (typeof LEVELS)[number];

/** From the least severe. */
export const SEVERITIES = ["info", "low", "medium", "high", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

export const FINDING_STATUSES = ["new", "open", "fixed", "suppressed"] as const;
export type FindingStatus = (typeof FINDING_STATUSES)[number];

/** What a report says of a rule, for all of its findings. */
export interface RuleText {
  title: string | null;
  help: string | null;
  /** Always an http or https address. */
  helpUri: string | null;
  /** As in `CWE-78`. */
  cwe: string[];
}

/** A program that wrote a report. */
export interface Tool {
  name: string;
  version?: string;
  /** An agent, which rates the severity of any kind of fault, and not only of those in security. */
  isAgent?: true;
}

/** What is both reported and kept of a finding. */
export interface Described {
  rule: string;
  level: Level;
  severity: Severity;
  message: string;
  /** Relative to the repository, where the file is in it. */
  path: string | null;
  line: number | null;
  column: number | null;
  /** The name of the program that reported it. */
  tool?: string;
  /** A digest of the scanner's own fingerprints. */
  fingerprint?: string;
  /** It says that its file does not parse. */
  isParseError?: true;
}

/** What a report says. */
export interface Reported extends Described {
  endLine?: number;
  /** The findings of one rule share one object. */
  about?: RuleText;
  /** It is about its file as a whole, and its line is only where the scanner puts such findings. */
  isAboutFile?: true;
  /** The report itself marks it as suppressed. */
  isSuppressed?: true;
  /** It is one of several hits that the report lists in one result, and not the first. */
  isFurtherHit?: true;
}

export interface KeptFinding extends Described {
  id: string;
  /** `suppressed` here is a finding that the scanner was kept from reporting. A person's suppression is kept apart. */
  status: FindingStatus;
  /** When it got that status. An open one keeps the time at which it was new. */
  since: string;
  /** Why the scanner no longer reports a `suppressed` one. */
  reason?: string;
  /** What would have silenced it in a scan that did not cover it. It counts once a scan does. */
  pendingReason?: string;
  /** Where a change of settings has silenced it, a digest of the settings under which it was reported. */
  settingsBefore?: string;
  /** Names its rule's text in the store. */
  ruleText?: string;
  /** The commit that its line refers to, where that is not the commit of the repository's last scan. */
  commit?: string | null;
  /** Digests of its code and of the code around it, by which the next scan finds it. */
  anchor?: string;
}

export interface FindingCounts {
  /** Those that are new or open. */
  total: number;
  new: number;
  fixed: number;
}

export const NO_FINDINGS: FindingCounts = { total: 0, new: 0, fixed: 0 };

/** The severity of a finding whose report gives none. A linter says `error` of matters of style too. */
export const SEVERITY_OF_LEVEL: Record<Level, Severity> = { note: "info", warning: "low", error: "medium" };

export function isAtLeast(level: Level, threshold: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(threshold);
}

export function isAsSevere(severity: Severity, threshold: Severity): boolean {
  return SEVERITIES.indexOf(severity) >= SEVERITIES.indexOf(threshold);
}
