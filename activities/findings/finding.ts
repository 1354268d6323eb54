/** From the least severe. */
export const LEVELS = ["note", "warning", "error"] as const;
export type Level = (typeof LEVELS)[number];

export const FINDING_STATUSES = ["new", "open", "fixed", "suppressed"] as const;
export type FindingStatus = (typeof FINDING_STATUSES)[number];

/** What a report says. */
export interface Reported {
  rule: string;
  level: Level;
  message: string;
  /** Relative to the repository, where the file is in it. */
  path: string | null;
  line: number | null;
  column: number | null;
}

export interface Identified extends Reported {
  id: string;
  /** An agent's finding keeps a digest of its line, and which that was among the file's lines of the same text. */
  anchor?: { mark: string; nth: number; among: number };
}

export interface KeptFinding extends Identified {
  status: Exclude<FindingStatus, "suppressed">;
  /** When it appeared or, once fixed, when it went. */
  since: string;
}

export interface FindingCounts {
  /** Those that are not fixed. */
  total: number;
  new: number;
  fixed: number;
}

export const NO_FINDINGS: FindingCounts = { total: 0, new: 0, fixed: 0 };

export function isAtLeast(level: Level, threshold: Level): boolean {
  return LEVELS.indexOf(level) >= LEVELS.indexOf(threshold);
}
