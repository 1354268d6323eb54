import {
  FINDING_STATUSES,
  type FindingStatus,
  isLevelAtLeast,
  isSeverityAtLeast,
  LEVELS,
  type Level,
  SEVERITIES,
  type Severity,
} from "../../activities/findings/index.ts";
import {
  hasParentSegment,
  isNegated,
  type Matcher,
  nameMatcher,
  parseDuration,
  parseUntil,
  pathMatcher,
  splitAtCommas,
  withCommaParts,
} from "../../activities/platform/index.ts";
import { HoldfastError } from "../../workflows/contract/index.ts";
import type { Finding } from "./stored-findings.ts";

/** A finding must match every filter that is given. For a list, it must match at least one entry. */
export interface FindingFilters {
  scan?: string;
  repos?: readonly string[];
  /** Defaults to `new` and `open`. */
  statuses?: readonly FindingStatus[];
  /** This level and those above it. */
  level?: Level;
  /** This severity and those above it. */
  severity?: Severity;
  /** Rule names or globs. An entry here or in `paths` may hold several, separated by commas. */
  rules?: readonly string[];
  /** Files, folders or globs, from the repository's root. */
  paths?: readonly string[];
  /**
   * Only what appeared, was fixed or was suppressed since then. A string is a duration such as `3d`, a date or a time.
   */
  since?: Date | string;
  /** Only the repositories that this run covered. `new` and `fixed` then mean new or fixed in this run. */
  run?: string;
  /** Called, in addition to `onWarning`, for each repository whose findings are lost until it is scanned again. */
  onLost?(warning: string): void;
}

/** Returns a predicate for every filter but `run`. Throws a `usage` error for a filter that makes no sense. */
export function createFindingMatcher(filters: FindingFilters, now: Date = new Date()): (finding: Finding) => boolean {
  const { scan, repos, statuses = ["new", "open"], level = "note", severity = "info", rules, paths, since } = filters;
  checkChoices("status", statuses, FINDING_STATUSES);
  checkChoices("level", [level], LEVELS);
  checkChoices("severity", [severity], SEVERITIES);
  checkPatterns("rule", rules, "Give a name or a glob.");
  checkPatterns("path", paths, "Give a file, a folder or a glob from the repository's top.");
  const names = repos && new Set(repos);
  const matchesRule = rules?.length ? nameMatcher(withCommaParts(rules)) : undefined;
  const matchesPath = paths?.length ? pathMatcher(withCommaParts(paths)) : undefined;
  const from = since === undefined ? undefined : parseSince(since, now);
  return (finding) =>
    statuses.includes(finding.status) &&
    finding.scan === (scan ?? finding.scan) &&
    (!names || names.has(finding.repo)) &&
    isLevelAtLeast(finding.level, level) &&
    isSeverityAtLeast(finding.severity, severity) &&
    (!matchesRule || matchesRule(finding.rule)) &&
    (!matchesPath || (finding.path !== null && matchesPath(finding.path))) &&
    (from === undefined || Date.parse(finding.since) >= from);
}

/** Refuses patterns that would match nothing and so pass any gate, such as the empty one from an unset variable. */
function checkPatterns(what: "rule" | "path", given: readonly string[] = [], hint: string): void {
  const refuse = (cause: string): never => {
    throw new HoldfastError("usage", `${cause}. ${hint}`);
  };
  for (const parts of given.map(splitAtCommas)) {
    if (parts.length === 0) refuse(`A ${what} to look for is empty`);
    for (const part of parts) {
      if (isNegated(part)) refuse(`--${what} cannot leave findings out with "!", as in ${JSON.stringify(part)}`);
      if (what === "path" && hasParentSegment(part)) refuse(`--path takes no "..", and got ${JSON.stringify(part)}`);
    }
  }
}

/**
 * Detects filters that may be mistyped. Call `see` with every stored finding; `warnings` then names the filters that
 * matched none.
 */
export function trackUnmatchedFilters({ rules = [], paths = [], since }: FindingFilters): {
  see(finding: Finding): void;
  warnings(): string[];
} {
  const [seenRules, seenPaths] = [new Set<string>(), new Set<string>()];
  const unmatched = (given: readonly string[], seen: Set<string>, matcherOf: (patterns: string[]) => Matcher) => {
    const matchesNone = (pattern: string): boolean => ![...seen].some(matcherOf([pattern]));
    return given.filter(matchesNone).flatMap(splitAtCommas).filter(matchesNone);
  };
  const line = (flag: string, pattern: string, hint: string): string =>
    `${flag} ${JSON.stringify(pattern)} fits no stored finding of any status. ${hint}`;
  return {
    see({ rule, path }) {
      if (rules.length > 0) seenRules.add(rule);
      if (paths.length > 0 && path !== null) seenPaths.add(path);
    },
    warnings: () => [
      ...(since !== undefined && parseSince(since, new Date()) > Date.now()
        ? ["--since is in the future, so no finding fits. A date with no zone is in UTC."]
        : []),
      ...unmatched(rules, seenRules, nameMatcher).map((rule) =>
        line("--rule", rule, "Case matters. To list the rules: holdfast findings --group-by rule"),
      ),
      ...unmatched(paths, seenPaths, pathMatcher).map((path) =>
        line("--path", path, "A path starts at the repository's top, without the repository's name."),
      ),
    ],
  };
}

function checkChoices(what: string, given: readonly string[], choices: readonly string[]): void {
  const wrong = given.find((value) => !choices.includes(value));
  if (wrong !== undefined)
    throw new HoldfastError("usage", `${wrong} is no ${what}. Choose from: ${choices.join(", ")}.`);
}

/** Returns epoch milliseconds. A bare date means the start of that day in UTC. */
function parseSince(since: Date | string, now: Date): number {
  const text = since instanceof Date ? String(since.toJSON()) : String(since).trim();
  const ago = parseDuration(text);
  if (ago !== undefined) return now.getTime() - ago;
  const moment = parseUntil(`${text}T00:00`) ?? parseUntil(text);
  if (moment) return Date.parse(moment);
  const forms = "a duration such as 12h or 3d, a date such as 2030-01-31, or a time such as 2030-01-31T18:00+01:00";
  throw new HoldfastError("usage", `--since takes ${forms}, and got ${JSON.stringify(String(since))}.`);
}
