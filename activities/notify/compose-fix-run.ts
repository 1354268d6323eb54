// The notification of a fix run. It names repositories and pull requests, and gives no reason for a rejection or a
// failure, because a reason may quote the repository's code.

import type { Notification, RepoOutcome, RunFinishedDetails } from "../../workflows/contract/index.ts";
import { countOutcomes, type NamedResult, type RepoResult, type RunRecord } from "../scans/index.ts";
import {
  countIfAny,
  failureIfAny,
  formatCommand,
  formatHeadline,
  listIfAny,
  MAX_REPO_NAMES,
  toShortLine,
} from "./text.ts";

const MAX_LISTED_PULL_REQUESTS = 10;

/** The outcomes that are news, in the order in which they are told. */
const WORDING = {
  published: ["Pull requests", "pull request opened or updated", "pull requests opened or updated"],
  verified: ["Verified and kept", "patch verified and kept", "patches verified and kept"],
  deferred: ["Deferred", "fix deferred", "fixes deferred"],
  discarded: ["Declined on the forge", "patch not published", "patches not published"],
  rejected: ["Rejected", "patch rejected", "patches rejected"],
  failed: ["Failed", "fix failed", "fixes failed"],
  "over-budget": ["Over budget", "fix over budget", "fixes over budget"],
} satisfies Partial<Record<RepoOutcome, [label: string, singular: string, plural: string]>>;

/**
 * A decision has a notification of its own, and whoever discards a patch knows that. A discarded patch has a note only
 * if it was to be published, and its findings' pull request had been closed meanwhile.
 */
export const isFixNews = ({ outcome, repeated, note }: RepoResult): boolean =>
  outcome in WORDING && !repeated && (outcome !== "discarded" || note !== undefined);

/**
 * Returns the notification for a fix run that has ended, if it has news. A cancelled run reports only its patches,
 * which no later run would report. The next run meets its failures and its budget again.
 */
export function notificationOfFixRun(
  record: RunRecord & { endedAt: string },
  results: readonly NamedResult[],
): Notification | undefined {
  const { runId, fleet, scan, state, endedAt } = record;
  const omitted: RepoOutcome[] = state === "cancelled" ? ["failed", "over-budget"] : [];
  const told = results.filter((result) => isFixNews(result) && !omitted.includes(result.outcome));
  const groups = Object.entries(WORDING).map(([outcome, [label, singular, plural]]) => {
    const repos = told.filter((result) => result.outcome === outcome);
    const lines = outcome === "published" ? listPullRequests(label, repos) : listIfAny(label, namesOf(repos));
    return { repos, lines, count: countIfAny(repos.length, singular, plural) };
  });
  const news = [...groups.flatMap(({ count }) => count), ...failureIfAny(record)];
  if (news.length === 0) return undefined;

  const text = [
    formatHeadline(record, news),
    ...groups.flatMap(({ lines }) => lines),
    ...listIfAny("Awaiting a decision", namesOf(results.filter(({ outcome }) => outcome === "awaiting-decision"))),
    `To see the run: ${formatCommand(fleet, "runs", runId)}`,
  ].join("\n");
  const failed = namesOf(told.filter(({ outcome }) => outcome === "failed"));
  const run: RunFinishedDetails = {
    runId,
    state,
    newFindings: 0,
    severities: {},
    failedRepos: failed.length,
    failed: failed.slice(0, MAX_REPO_NAMES),
    partial: [],
    left: [],
    fix: {
      outcomes: countOutcomes(told),
      repos: groups
        .flatMap(({ repos }) => repos)
        .slice(0, MAX_REPO_NAMES)
        .map(({ name, outcome, pullRequest = null }) => ({ name, outcome, pullRequest })),
    },
  };
  return { id: runId, type: "run:finished", text, at: endedAt, fleet, name: scan, run };
}

const namesOf = (results: readonly NamedResult[]): string[] => results.map(({ name }) => name);

function listPullRequests(label: string, results: readonly NamedResult[]): string[] {
  if (results.length === 0) return [];
  const lines = results
    .slice(0, MAX_LISTED_PULL_REQUESTS)
    .map(({ name, pullRequest = "" }) => `  ${toShortLine(name)}: ${toShortLine(pullRequest)}`);
  const more = results.length - lines.length;
  return [`${label}:`, ...lines, ...(more > 0 ? [`  and ${more} more`] : [])];
}
