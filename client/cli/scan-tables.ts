import { plainText } from "../../activities/host/plain-text.ts";
import type { Run, RunRepo, RunSummary } from "../index.ts";
import { colors, indent, table } from "./output.ts";

export { findingsTable } from "./finding-formats/table.ts";

/** Whether the repository's kept findings are those of the commit that the run saw. */
export const isCurrent = ({ outcome }: RunRepo): boolean =>
  ["scanned", "unchanged", "not-applicable"].includes(outcome);

export function runsTable(runs: readonly RunSummary[]): string {
  return table(
    ["RUN", "SCAN", "STATE", "STARTED", "TOOK"],
    runs.map(({ runId, scan, state, startedAt, endedAt }) => [
      runId,
      scan,
      state,
      startedAt.replace(/\.\d+Z$/, "Z"),
      endedAt ? `${Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)}s` : "-",
    ]),
  );
}

/** The run's repositories in a table, and below it whatever went wrong. */
export function describeRun({ runId, scan, state, error, repos }: Run): string {
  const rows = repos.map((repo) => [
    repo.name,
    { text: repo.outcome, color: repo.outcome === "failed" ? colors.red : String },
    repo.commit?.slice(0, 12) ?? "-",
    ...[repo.findings.total, repo.findings.new, repo.findings.fixed].map((n) => (isCurrent(repo) ? String(n) : "-")),
  ]);
  const remarks = repos.flatMap(({ name, outcome, error }) => {
    if (outcome === "awaiting-decision") return [`${scan}/${name} awaits a decision. See: holdfast decisions`];
    return error ? [`${scan}/${name}: ${error}`] : [];
  });
  return [
    `Run ${runId} of ${scan}: ${state}${error ? `\n${indent(plainText(error))}` : ""}`,
    ...(rows.length > 0 ? [table(["REPO", "OUTCOME", "COMMIT", "FINDINGS", "NEW", "FIXED"], rows)] : []),
    ...remarks.map((remark) => plainText(remark)),
  ].join("\n\n");
}
