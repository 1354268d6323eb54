import { plainText } from "../../activities/host/plain-text.ts";
import type { Run, RunRepo, RunSummary } from "../index.ts";
import { colors, indent, table } from "./output.ts";
import { countOutcomes, inWords } from "./run-outcomes.ts";

/** In a longer list, the repositories that nothing happened to are only counted. */
const SHORT_LIST = 30;

export function runsTable(runs: readonly RunSummary[]): string {
  const manyFleets = new Set(runs.map(({ fleet }) => fleet)).size > 1;
  return table(
    ["RUN", "SCAN", "STATE", "STARTED", "TOOK", "REPOSITORIES"],
    runs.map(({ runId, fleet, scan, gate, state, startedAt, endedAt, outcomes }) => [
      runId,
      `${manyFleets ? `${fleet}/` : ""}${scan}${gate ? " (gate)" : ""}`,
      state,
      startedAt.replace(/\.\d+Z$/, "Z"),
      endedAt ? `${Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}s` : "-",
      inWords(outcomes) || "-",
    ]),
  );
}

/** The run's repositories in a table, and below it whatever went wrong. */
export function describeRun({ runId, scan, gate, state, error, repos }: Run): string {
  const isLong = repos.length > SHORT_LIST;
  const rows = repos.filter(({ outcome }) => !isLong || !["pending", "unchanged"].includes(outcome)).map(rowOf);
  const remarks = repos.flatMap(({ name, outcome, error }) => {
    if (outcome === "awaiting-decision") return [`${scan}/${name} awaits a decision. See: holdfast decisions`];
    return error ? [`${scan}/${name}: ${error}`] : [];
  });
  const subject = [scan, gate?.ref && `at ${gate.ref}`, gate?.base && `against ${gate.base}`].filter(Boolean).join(" ");
  return [
    plainText(`Run ${runId} of ${subject}: ${state}${error ? `\n${indent(error)}` : ""}`),
    ...(rows.length > 0 ? [table(["REPO", "OUTCOME", "COMMIT", "FINDINGS", "NEW", "FIXED"], rows)] : []),
    ...remarks.map((remark) => plainText(remark)),
    ...(isLong ? [`${repos.length} repositories: ${inWords(countOutcomes(repos))}.`] : []),
  ].join("\n\n");
}

function rowOf({ name, outcome, commit, findings }: RunRepo) {
  const hasCounts = ["scanned", "unchanged", "not-applicable"].includes(outcome);
  return [
    name,
    { text: outcome, color: outcome === "failed" ? colors.red : String },
    commit?.slice(0, 12) ?? "-",
    ...[findings.total, findings.new, findings.fixed].map((count) => (hasCounts ? String(count) : "-")),
  ];
}
