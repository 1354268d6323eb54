import type { Log, Result, Run } from "sarif";
import type { Finding } from "../../index.ts";
import { byRepo } from "./grouping.ts";
import { asJson } from "./json.ts";

const SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const BASELINE_STATES = { new: "new", open: "unchanged", suppressed: "unchanged", fixed: "absent" } as const;

/** One run for each repository of each scan, since a path means something only within its repository. */
export function findingsSarif(findings: readonly Finding[]): string {
  const runs = byRepo(findings).map(([title, group]) => ({ automationDetails: { id: `${title}/` }, ...runOf(group) }));
  // A log with no run would say that nothing was looked at, and not that nothing was found.
  return asJson({ $schema: SCHEMA, version: "2.1.0", runs: runs.length > 0 ? runs : [runOf([])] } satisfies Log);
}

function runOf(findings: readonly Finding[]): Run {
  const rules = [...new Set(findings.map(({ rule }) => rule))].map((id) => ({ id }));
  return { tool: { driver: { name: "Holdfast", rules } }, results: findings.map(resultOf) };
}

function resultOf({ id, scan, repo, rule, level, message, path, line, column, status, reason }: Finding): Result {
  const region = line === null ? undefined : { startLine: line, startColumn: column ?? undefined };
  return {
    ruleId: rule,
    level,
    message: { text: message || rule },
    locations: path ? [{ physicalLocation: { artifactLocation: { uri: uriOf(path) }, region } }] : undefined,
    fingerprints: { "holdfast/v1": id },
    baselineState: BASELINE_STATES[status],
    suppressions: status === "suppressed" ? [{ kind: "external", status: "accepted", justification: reason }] : [],
    properties: { scan, repo },
  };
}

function uriOf(path: string): string {
  // The way through UTF-8 replaces half a surrogate pair, which has no encoding.
  const encoded = Buffer.from(path).toString().split("/").map(encodeURIComponent).join("/");
  return path.startsWith("/") ? `file://${encoded}` : encoded;
}
