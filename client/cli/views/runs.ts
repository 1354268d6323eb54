import { formatCount, stripControls } from "../../../activities/platform/index.ts";
import { countOutcomes } from "../../../activities/scans/index.ts";
import { HoldfastError, type RepoOutcome, type Usage } from "../../../workflows/contract/index.ts";
import type { Finding, Holdfast, Run, RunRepo, RunSummary, Schedule } from "../../index.ts";
import { listByRepo } from "../finding-formats/table.ts";
import { oneLine } from "../finding-formats/text.ts";
import { describeUsage, formatDollars, formatOutcomes, formatTokens } from "../output/format.ts";
import { colors, indent, wrap } from "../output/print.ts";
import { table } from "../output/table.ts";

/** In a run with more repositories than this, the pending and unchanged ones are only counted. */
export const MAX_SHORT_LIST = 30;
export const USAGE_COLUMNS = ["TOKENS", "COST"];

export function runsTable(runs: readonly RunSummary[]): string {
  const manyFleets = new Set(runs.map(({ fleet }) => fleet)).size > 1;
  const hasUsage = runs.some(({ usage }) => usage);
  return table(
    ["RUN", "SCAN", "STATE", "STARTED", "TOOK", ...(hasUsage ? USAGE_COLUMNS : []), "REPOSITORIES"],
    runs.map(({ runId, fleet, scan, gate, fix, state, paused, startedAt, endedAt, outcomes, usage }) => [
      runId,
      `${manyFleets ? `${fleet}/` : ""}${scan}${gate ? " (gate)" : ""}${fix ? " (fix)" : ""}`,
      paused ? "paused" : state,
      startedAt.replace(/\.\d+Z$/, "Z"),
      endedAt ? `${Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}s` : "-",
      ...(hasUsage ? usageCells(usage) : []),
      formatOutcomes(outcomes) || "-",
    ]),
  );
}

/** Describes a run: a table of its repositories, followed by whatever went wrong. */
export function describeRun(run: Run): string {
  const { runId, scan, gate, state, paused, error, waiting, repos, usage, left = [], warnings = [] } = run;
  const isLong = repos.length > MAX_SHORT_LIST;
  const rows = repos
    .filter(({ outcome }) => !isLong || !["pending", "unchanged"].includes(outcome))
    .map((repo) => [...repoRow(repo), ...(usage ? usageCells(repo.usage) : [])]);
  const header = ["REPO", "OUTCOME", "COMMIT", "FINDINGS", "NEW", "FIXED", ...(usage ? USAGE_COLUMNS : [])];
  const remarks = repos.flatMap(({ name, outcome, error, note, waiting, uncommitted, settingsChanged = [] }) => {
    if (outcome === "awaiting-decision") return [`${scan}/${name} awaits a decision. See: holdfast decisions`];
    // In a long list, skip the note of an unchanged repository: the run that scanned it has already shown the note.
    const isOldNote = isLong && outcome === "unchanged" && !uncommitted;
    const settings =
      settingsChanged.length > 0 && `The scanner's settings have changed: ${oneLine(settingsChanged.join(", "))}`;
    const texts = [error, waiting, !isOldNote && note, settings];
    return texts.filter(Boolean).map((remark) => `${scan}/${name}: ${remark}`);
  });
  const subject = [scan, gate?.ref && `at ${gate.ref}`, gate?.base && `against ${gate.base}`].filter(Boolean).join(" ");
  return [
    stripControls(`Run ${runId} of ${subject}: ${paused ? "paused" : state}${error ? `\n${indent(error)}` : ""}`),
    ...(waiting ? [wrap(stripControls(waiting))] : []),
    ...(rows.length > 0 ? [table(header, rows)] : []),
    ...remarks.map((remark) => wrap(stripControls(remark))),
    ...(left.length > 0 ? [wrap(describeLeft(left))] : []),
    ...warnings.map((warning) => wrap(oneLine(warning))),
    ...(usage ? [wrap(describeSpending(usage, repos))] : []),
    ...(isLong ? [`${repos.length} repositories: ${formatOutcomes(countOutcomes(repos))}.`] : []),
  ].join("\n\n");
}

function describeLeft(names: readonly string[]): string {
  const [subject, its] =
    names.length === 1 ? ["1 repository has", "its"] : [`${names.length} repositories have`, "their"];
  return `${subject} left the list, so ${its} findings are set aside, and not fixed: ${oneLine(names.join(", "))}`;
}

function repoRow({ name, outcome, commit, findings, partial }: RunRepo) {
  const hasCounts = ["scanned", "unchanged", "not-applicable"].includes(outcome) || findings.total > 0;
  return [
    name,
    { text: partial ? `${outcome} (partial)` : outcome, color: outcome === "failed" || partial ? colors.red : String },
    commit?.slice(0, 12) ?? "-",
    ...[findings.total, findings.new, findings.fixed].map((count) => (hasCounts ? String(count) : "-")),
  ];
}

export function usageCells(usage: Usage | null): string[] {
  return [usage ? formatTokens(usage) : "-", typeof usage?.costUsd === "number" ? formatDollars(usage.costUsd) : "-"];
}

export function describeSpending(usage: Usage, repos: readonly { outcome: RepoOutcome }[]): string {
  const used = `The run used ${describeUsage(usage)}.`;
  const isOver = repos.some(({ outcome }) => outcome === "over-budget");
  return isOver ? `${used} Its budget_usd is spent: the next run begins with what is over-budget.` : used;
}

const MAX_SILENCED_LISTED = 50;

/**
 * Returns paragraphs on the findings that this run stopped reporting only because of an ignore comment or a setting,
 * and on those that would be new in a gate without the fleet file's `ignore`.
 */
export async function describeSilenced(holdfast: Holdfast, run: Run): Promise<string[]> {
  const repos = run.repos.filter(({ silenced, ignored }) => silenced || ignored);
  if (repos.length === 0) return [];
  const filters = { statuses: ["suppressed" as const], repos: repos.map(({ name }) => name) };
  const keptAt = new Map(repos.map((repo) => [repo.name, repo.keptAt]));
  const suppressed = await holdfast.findingsOfRun(run, filters).catch(noneIfRemoved);
  const own = suppressed.filter(({ repo, since }) => since === keptAt.get(repo));

  function paragraphs(
    field: "silenced" | "ignored",
    place: Finding["suppressedIn"],
    headline: (count: number) => string,
  ) {
    const count = repos.reduce((sum, repo) => sum + (repo[field] ?? 0), 0);
    if (count === 0) return [];
    const findings = own.filter(({ suppressedIn }) => suppressedIn === place);
    return [
      `${headline(count)}${findings.length > 0 ? ":" : "."}`,
      ...listByRepo(findings.slice(0, MAX_SILENCED_LISTED)),
      ...(findings.length > MAX_SILENCED_LISTED
        ? [`To see all: holdfast findings --run ${run.runId} --status suppressed`]
        : []),
    ];
  }

  return [
    ...paragraphs(
      "silenced",
      "repository",
      (count) => `${formatCount(count, "finding was", "findings were")} silenced, and not fixed`,
    ),
    ...paragraphs(
      "ignored",
      "fleet-file",
      (count) => `${formatCount(count, "finding")} would be new but for the fleet file's ignore`,
    ),
  ];
}

/** An old run is still shown after its findings have been removed. */
function noneIfRemoved(error: unknown): Finding[] {
  if (error instanceof HoldfastError && error.code === "invalid-report") return [];
  throw error;
}

export function schedulesTable(all: readonly Schedule[]): string {
  const manyFleets = new Set(all.map(({ fleet }) => fleet)).size > 1;
  return table(
    ["SCAN", "WHEN", "NEXT", "SKIPPED", "MISSED", "LAST RUN", "RESULT"],
    all.map(({ fleet, scan, cron, everyMs, timezone, paused, next, skipped, missed, lastRun }) => [
      manyFleets ? `${fleet}/${scan}` : scan,
      everyMs === null ? `${cron} (${timezone})` : `every ${formatInterval(everyMs)}`,
      paused ? { text: "paused", color: colors.yellow } : (next[0]?.replace(/\.\d+Z$/, "Z") ?? "never"),
      String(skipped),
      String(missed),
      lastRun?.runId ?? "-",
      lastRun ? [lastRun.state, formatOutcomes(lastRun.outcomes)].filter(Boolean).join(": ") : "-",
    ]),
  );
}

function formatInterval(ms: number): string {
  const units = Object.entries({ d: 86_400_000, h: 3_600_000, m: 60_000 });
  const [unit, size] = units.find(([, size]) => ms % size === 0) ?? ["s", 1000];
  return `${ms / size}${unit}`;
}
