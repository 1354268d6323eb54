import {
  FINDING_STATUSES,
  type FindingStatus,
  isAsSevere,
  isAtLeast,
  LEVELS,
  type Level,
  SEVERITIES,
  type Severity,
} from "../../activities/findings/finding.ts";
import { nameMatcher, pathMatcher } from "../../activities/host/globs.ts";
import { parseUntil } from "../../activities/host/parse-until.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { parseDuration } from "../fleet-file/parse-duration.ts";
import type { Finding } from "./kept-findings.ts";

/** A finding must fit each filter that is given, and any one entry of a list. */
export interface FindingFilters {
  scan?: string;
  repos?: readonly string[];
  /** Without it, `new` and `open`. */
  statuses?: readonly FindingStatus[];
  /** This level and those above it. */
  level?: Level;
  /** This severity and those above it. */
  severity?: Severity;
  /** Names or globs. */
  rules?: readonly string[];
  /** Files, folders or globs, from the repository's root. */
  paths?: readonly string[];
  /** What appeared, was fixed or was suppressed from then on. As text: a duration such as `3d`, a date or a time. */
  since?: Date | string;
  /** Only the repositories that this run covered. `new` and `fixed` are then what this run found so. */
  run?: string;
  /** Told, as `onWarning` is, of each repository whose findings are lost until it is scanned again. */
  onLost?(warning: string): void;
}

/** Tells whether a finding fits every filter but `run`. A filter that cannot be meant is a `usage` error. */
export function findingMatcher(filters: FindingFilters, now: Date = new Date()): (finding: Finding) => boolean {
  const { scan, repos, statuses = ["new", "open"], level = "note", severity = "info", rules, paths, since } = filters;
  checkChoices("status", statuses, FINDING_STATUSES);
  checkChoices("level", [level], LEVELS);
  checkChoices("severity", [severity], SEVERITIES);
  // An unset variable in a script gives an empty one, which would pass any gate.
  if (rules?.includes("")) throw new HoldfastError("usage", "A rule to look for is empty. Give a name or a glob.");
  if (paths?.includes("")) {
    throw new HoldfastError("usage", "A path to look for is empty. Give a file, a folder or a glob.");
  }
  const names = repos && new Set(repos);
  const fitsRule = rules?.length ? nameMatcher(rules) : undefined;
  const fitsPath = paths?.length ? pathMatcher(paths) : undefined;
  const from = since === undefined ? undefined : momentOf(since, now);
  return (finding) =>
    statuses.includes(finding.status) &&
    finding.scan === (scan ?? finding.scan) &&
    (!names || names.has(finding.repo)) &&
    isAtLeast(finding.level, level) &&
    isAsSevere(finding.severity, severity) &&
    (!fitsRule || fitsRule(finding.rule)) &&
    (!fitsPath || (finding.path !== null && fitsPath(finding.path))) &&
    (from === undefined || Date.parse(finding.since) >= from);
}

function checkChoices(what: string, given: readonly string[], choices: readonly string[]): void {
  const wrong = given.find((value) => !choices.includes(value));
  if (wrong !== undefined)
    throw new HoldfastError("usage", `${wrong} is no ${what}. Choose from: ${choices.join(", ")}.`);
}

/** In epoch milliseconds. A bare date means the start of that day in UTC. */
function momentOf(since: Date | string, now: Date): number {
  const text = since instanceof Date ? String(since.toJSON()) : String(since).trim();
  const ago = parseDuration(text);
  if (ago !== undefined) return now.getTime() - ago;
  const moment = parseUntil(`${text}T00:00`) ?? parseUntil(text);
  if (moment) return Date.parse(moment);
  const forms = "a duration such as 12h or 3d, a date such as 2030-01-31, or a time such as 2030-01-31T18:00+01:00";
  throw new HoldfastError("usage", `--since takes ${forms}, and got ${JSON.stringify(String(since))}.`);
}
