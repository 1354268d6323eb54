import type { Level, Severity } from "./finding.ts";

/** The level of a finding whose report gives only a severity. */
export const LEVEL_OF_SEVERITY: Record<Severity, Level> = {
  info: "note",
  low: "note",
  medium: "warning",
  high: "error",
  critical: "error",
};

/** A security rule, unlike a linter's, says `error` only of what is grave. */
export const SEVERITY_OF_SECURITY_LEVEL: Record<Level, Severity> = { note: "low", warning: "medium", error: "high" };

/** So does an agent. */
export const SEVERITY_OF_AGENT_LEVEL: Record<Level, Severity> = { note: "info", warning: "low", error: "high" };

const LEVEL_WORDS = byWord<Level>({
  note: ["note", "notice", "none", "hint", "help", "style", "suggestion", "recommendation", "nit", "debug"],
  warning: ["warning", "warn"],
  error: ["error", "err", "fatal", "fail", "failure"],
});

const SEVERITY_WORDS = byWord<Severity>({
  info: ["info", "information", "informational", "negligible"],
  low: ["low", "minor"],
  medium: ["medium", "moderate"],
  high: ["high", "major", "severe", "important"],
  critical: ["critical", "blocker"],
});

function byWord<T extends string>(words: Record<T, string[]>): ReadonlyMap<string, T> {
  return new Map((Object.keys(words) as T[]).flatMap((meaning) => words[meaning].map((word) => [word, meaning])));
}

/** A word such as `error` is a level, and names no severity. */
export function severityOfWord(word: unknown): Severity | undefined {
  return typeof word === "string" ? SEVERITY_WORDS.get(word.trim().toLowerCase()) : undefined;
}

/** Takes the word for a level or for a severity. */
export function levelOfWord(word: string): Level | undefined {
  const severity = severityOfWord(word);
  return severity ? LEVEL_OF_SEVERITY[severity] : LEVEL_WORDS.get(word.trim().toLowerCase());
}

/** Takes a score from 0 to 10, as CVSS gives it, or a word in its place. */
export function severityOfScore(given: unknown): Severity | undefined {
  const score = typeof given === "string" ? Number.parseFloat(given) : given;
  if (typeof score !== "number" || !(score >= 0)) return severityOfWord(given);
  return score >= 9 ? "critical" : score >= 7 ? "high" : score >= 4 ? "medium" : "low";
}
