// Fix runs and fixes as text. A fix quotes a scanner, a fixer and a forge, so none of its text is trusted.

import {
  escapeInvisibleChars,
  formatCount,
  formatNameList,
  groupBy,
  shellQuoteIfNeeded,
  stripControls,
} from "../../../activities/platform/index.ts";
import { countOutcomes } from "../../../activities/scans/index.ts";
import { type FixOutcome, fixSessionName } from "../../../workflows/contract/index.ts";
import type { Fix, FixRun, Holdfast } from "../../index.ts";
import { listByRepo } from "../finding-formats/table.ts";
import { oneLine, placeOf, safeAddress } from "../finding-formats/text.ts";
import { describeUsage, formatOutcomes } from "../output/format.ts";
import { colors, indent, wrap } from "../output/print.ts";
import { type Cell, table } from "../output/table.ts";
import { changedFilesTable } from "./diff.ts";
import { describeSpending, MAX_SHORT_LIST, USAGE_COLUMNS, usageCells } from "./runs.ts";

const OUTCOME_COLORS: Partial<Record<FixOutcome, (text: string) => string>> = {
  published: colors.green,
  verified: colors.green,
  "awaiting-decision": colors.yellow,
  rejected: colors.red,
  failed: colors.red,
};

const titleOf = ({ scan, name }: Fix): string => `${scan}/${name}`;
const outcomeCell = ({ outcome }: Fix): Cell => ({ text: outcome, color: OUTCOME_COLORS[outcome] ?? String });
const pullRequestCell = ({ pullRequest }: Fix): string => safeAddress(pullRequest) ?? "-";

/** Counts the selected findings that a verified patch removes, as in "2/3". */
function fixedCell({ selected, fixed, verified }: Fix): string {
  if (selected.length === 0) return "-";
  const ids = new Set(selected);
  return `${verified ? fixed.filter(({ id }) => ids.has(id)).length : 0}/${selected.length}`;
}

/** The bar marks the later lines of a text, such as a test's output, so that they cannot pass for a command to type. */
function quote(text: string): string {
  const [first = "", ...rest] = escapeInvisibleChars(stripControls(text)).trim().split("\n");
  return [first, ...rest.map((line) => `│ ${line}`)].join("\n");
}

const remarksOn = ({ error, waiting, note, cautions }: Fix): string[] =>
  [error, waiting, note, ...cautions.map((caution) => `Caution: ${caution}`)].flatMap((text) =>
    text ? quote(text) : [],
  );

/** Returns the commands that a person is likely to type next. */
function nextSteps({ id, scan, name, outcome, commit, verified, attempts }: Fix): string[] {
  const session = shellQuoteIfNeeded(oneLine(fixSessionName(scan, name)));
  const isWaiting = outcome === "awaiting-decision";
  const steps = [
    commit && outcome !== "published" && ["Read the patch", `fixes ${id} --patch`],
    isWaiting && verified && ["Publish it", `decide ${session} publish`],
    isWaiting && verified && ["Discard it", `decide ${session} discard`],
    isWaiting && !verified && ["See what it asks", "decisions"],
    ["rejected", "failed"].includes(outcome) && attempts > 0 && ["Read the fixer's log", `logs ${id}`],
  ];
  return steps.flatMap((step) => (step ? `${`${step[0]}:`.padEnd(21)} holdfast ${step[1]}` : []));
}

/** Describes a fix run: a table of its repositories, and then what a person should know or do about each. */
export function describeFixRun({ runId, scan, state, paused, error, waiting, usage, repos }: FixRun): string {
  const isLong = repos.length > MAX_SHORT_LIST;
  const shown = repos.filter(({ outcome }) => !isLong || !["pending", "nothing-to-fix"].includes(outcome));
  const header = ["REPO", "OUTCOME", "FIXED", "ATTEMPTS", ...(usage ? USAGE_COLUMNS : []), "PULL REQUEST"];
  const rows = shown.map((fix) => [
    oneLine(fix.name),
    outcomeCell(fix),
    fixedCell(fix),
    String(fix.attempts || "-"),
    ...(usage ? usageCells(fix.usage) : []),
    pullRequestCell(fix),
  ]);
  return [
    stripControls(`Fix run ${runId} of ${scan}: ${paused ? "paused" : state}${error ? `\n${indent(error)}` : ""}`),
    ...(waiting ? [wrap(stripControls(waiting))] : []),
    ...(rows.length > 0 ? [table(header, rows)] : []),
    ...explainRepos(repos, runId),
    ...(usage ? [wrap(describeSpending(usage, repos))] : []),
    ...(isLong ? [`${repos.length} repositories: ${formatOutcomes(countOutcomes(repos))}.`] : []),
  ].join("\n\n");
}

/** Returns a paragraph for each repository that needs one. Those with the same text share it, as a whole fleet may. */
function explainRepos(repos: readonly Fix[], runId: string | null): string[] {
  function textOf(fix: Fix): string {
    const isEarlier = runId !== null && fix.runId !== runId;
    const origin = isEarlier ? [`Its fix of run ${fix.runId} awaited a decision, so no other was made.`] : [];
    return [...origin, ...remarksOn(fix), ...nextSteps(fix)].join("\n");
  }
  return [...groupBy(repos, textOf)].flatMap(([text, group]) =>
    text ? wrap(`${oneLine(formatNameList(group.map(titleOf)))}:\n${indent(text)}`) : [],
  );
}

/** Lists the findings that a run would hand to its fixers. */
export async function describeDryRun(holdfast: Holdfast, { scan, repos }: FixRun): Promise<string> {
  const ids = new Set(repos.flatMap(({ selected }) => selected));
  const due = repos.filter(({ selected }) => selected.length > 0);
  const report = ids.size > 0 ? await holdfast.findingsReport({ scan }) : undefined;
  const findings = report?.repos.flatMap((repo) => repo.findings).filter(({ id }) => ids.has(id)) ?? [];
  const summary =
    ids.size > 0
      ? `A run would try to fix ${formatCount(ids.size, "finding")} in ${formatCount(due.length, "repository", "repositories")}, except those that an open pull request or decision already covers.`
      : `${scan} has no open finding that is selected, so there is nothing to fix.`;
  return [...listByRepo(findings), ...explainRepos(repos, null), wrap(`${summary} Nothing was started.`)].join("\n\n");
}

/** Lists the newest fix of each repository or, with `all`, every fix. */
export function describeFixes(
  fixes: readonly Fix[],
  { all, repos }: { all?: boolean; repos: readonly string[] },
): string {
  if (fixes.length === 0)
    return `No fixes${repos.length > 0 ? ` of ${oneLine(repos.join(" or "))}` : ""}. To start one: holdfast fix SCAN`;
  const manyFleets = new Set(fixes.map(({ fleet }) => fleet)).size > 1;
  const nameOf = (fix: Fix): string => `${manyFleets ? `${fix.fleet}/` : ""}${titleOf(fix)}`;
  const shown = all ? fixes : [...groupBy(fixes, nameOf).values()].map(([newest]) => newest);
  const rows = shown.map((fix) => [
    fix.id,
    oneLine(nameOf(fix)),
    outcomeCell(fix),
    fixedCell(fix),
    fix.startedAt.replace(/\.\d+Z$/, "Z"),
    pullRequestCell(fix),
  ]);
  const hidden = fixes.length - shown.length;
  return [
    table(["ID", "REPO", "OUTCOME", "FIXED", "STARTED", "PULL REQUEST"], rows),
    ...(hidden > 0
      ? [`To also list ${formatCount(hidden, "earlier fix", "earlier fixes")}: holdfast fixes --all`]
      : []),
  ].join("\n\n");
}

/** Describes one fix: what became of it, what was verified, and which findings and files its patch touches. */
export function describeFix(fix: Fix): string {
  const { id, outcome, pullRequest, base, commit, attempts, usage, fixed, selected, files } = fix;
  const gone = new Set(fixed.map((finding) => finding.id));
  const remaining = selected.filter((finding) => !gone.has(finding)).map((finding) => finding.slice(0, 8));
  const facts = [
    pullRequest && `Pull request: ${pullRequestCell(fix)}`,
    attempts > 0 && `The fixer made ${formatCount(attempts, "attempt")}.`,
    commit && `Its patch is the commit ${commit.slice(0, 12)}, on top of ${base?.slice(0, 12)}.`,
    usage && `The fixer used ${describeUsage(usage)}.`,
    ...remarksOn(fix),
  ].filter(Boolean);
  const rows = fixed.map((finding) => [
    finding.id.slice(0, 8),
    finding.severity,
    placeOf(finding) || "-",
    oneLine(finding.rule),
    oneLine(finding.message),
  ]);
  return [
    wrap([`Fix ${id} of ${oneLine(titleOf(fix))}: ${outcome}`, indent(facts.join("\n"))].join("\n").trimEnd()),
    commit && wrap(describeVerification(fix)),
    rows.length > 0 && table(["FIXED", "SEVERITY", "PLACE", "RULE", "MESSAGE"], rows),
    remaining.length > 0 && wrap(`Selected, and not fixed: ${remaining.join(", ")}`),
    files.length > 0 && changedFilesTable(fix),
    nextSteps(fix).join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

function describeVerification({ verified, fixed }: Fix): string {
  if (!verified) return "The patch has not passed verification.";
  const { scanner, command } = verified;
  const lines = [
    `${oneLine(scanner)} no longer reports ${formatCount(fixed.length, "finding")}, and reports nothing new.`,
    command === null ? "No tests were run, since the scan has no verify." : `This passes: ${quote(command)}`,
  ];
  return `Verified in a clean sandbox, with the patch applied:\n${indent(lines.join("\n"))}`;
}

/** Says what has become of a patch that a person has approved. */
export function describePublishing(fix: Fix): string {
  const { id, outcome, error, note, waiting } = fix;
  const isUnsettled = outcome === "running" || outcome === "awaiting-decision";
  const headline =
    outcome === "published"
      ? `Published: ${pullRequestCell(fix)}`
      : isUnsettled
        ? "It is not published yet. Publishing goes on in the background."
        : `It was not published. Its outcome is ${outcome}.`;
  const remarks = [error, waiting, note].flatMap((text) => (text ? quote(text) : []));
  const steps = outcome === "published" ? [] : [`See it: holdfast fixes ${id}`];
  return wrap([headline, ...[...remarks, ...steps].map(indent)].join("\n"));
}
