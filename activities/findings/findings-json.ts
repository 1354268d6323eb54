import { HoldfastError } from "../../workflows/contract/errors.ts";
import { isRecord } from "../host/is-record.ts";
import { type Level, type Reported, SEVERITY_OF_LEVEL } from "./finding.ts";
import { MOST_RESULTS, parseReport } from "./report-json.ts";
import { pathOf, type SourceTree } from "./sarif-paths.ts";

export const FINDINGS_JSON = "findings.json";

const LEVEL_WORDS: Record<Level, readonly string[]> = {
  note: ["note", "info", "information", "informational", "low", "minor", "suggestion", "nit", "none"],
  warning: ["warning", "warn", "medium", "moderate"],
  error: ["error", "high", "critical", "major", "severe", "blocker", "fatal"],
};

/** The findings of an agent's short report. Models stray from the form: what has one meaning is read, the rest refused. */
export function readFindingsJson(text: string, tree: SourceTree): Reported[] {
  const unfenced = text.trim().replace(/^```(?:json\w?)?(.*)```$/is, "$1");
  const report = parseReport(unfenced, (cause) => refuse(cause.replace(/^it /, "")));
  const entries = isRecord(report) ? report.findings : report;
  if (!Array.isArray(entries)) return refuse("is not a list of findings");
  if (entries.length > MOST_RESULTS) refuse(`is over the limit of ${MOST_RESULTS.toLocaleString("en")} findings`);
  return entries.map((entry, index) =>
    toReported(entry, tree, (cause) => refuse(`has a finding, number ${index + 1}, that ${cause}`)),
  );
}

function toReported(entry: unknown, tree: SourceTree, fault: (cause: string) => never): Reported {
  if (!isRecord(entry)) return fault("is not an object");
  const field = (...names: string[]): string | undefined =>
    names
      .map((name) => entry[name])
      .map((value) => (typeof value === "string" || typeof value === "number" ? String(value).trim() : ""))
      .find(Boolean);

  const word = field("level", "severity")?.toLowerCase() ?? "warning";
  const level = (Object.keys(LEVEL_WORDS) as Level[]).find((name) => LEVEL_WORDS[name].includes(word));
  const [, uri, lineInPath] = /^(.+?)(?::(\d+)(?:[:-]\d+)?)?$/s.exec(field("path", "file") ?? "") ?? [];
  const line = Number(/^(?:L|lines? )?(\d{1,9})\b/i.exec(field("line") ?? lineInPath ?? "")?.[1]);
  return {
    rule: field("rule", "ruleId", "rule_id") ?? "finding",
    // A guess could let a grave finding through a gate.
    level: level ?? fault("has a level that is not note, warning or error"),
    severity: SEVERITY_OF_LEVEL[level ?? "warning"],
    message: field("message", "description", "title") ?? fault("has no message"),
    path: pathOf({ uri }, {}, tree),
    line: (uri && line) || null,
    column: null,
  };
}

function refuse(cause: string): never {
  throw new HoldfastError("invalid-report", `${FINDINGS_JSON} ${cause}`);
}
