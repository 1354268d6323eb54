import type { z } from "zod";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { type Reported, SEVERITY_OF_LEVEL } from "./finding.ts";
import { MOST_RESULTS, parseReport } from "./report-json.ts";
import { pathOf, type SourceTree } from "./sarif-paths.ts";
import { type FoundRule, ruleFinder } from "./sarif-rules.ts";
import { type SarifResult, type SarifRun, sarifLog, sarifResult } from "./sarif-schema.ts";

const LONGEST_ARGUMENTS = 8000;

export interface SarifReport {
  reported: Reported[];
  /** False where the tool finished, and tells of an error on its way: it may have missed something. */
  complete: boolean;
}

/** The findings of a SARIF log. It throws where the log is malformed, or says that its tool did not finish. */
export function readSarif(text: string, where: string, tree: SourceTree): SarifReport {
  const refuse = (cause: string): never => {
    throw new HoldfastError("invalid-report", `${where} ${cause}`);
  };
  const parse = <T>(schema: z.ZodType<T>, value: unknown, ...place: PropertyKey[]): T => {
    const parsed = schema.safeParse(value);
    if (parsed.success) return parsed.data;
    const { path = [], message } = parsed.error.issues[0] ?? {};
    return refuse(`is not SARIF 2.1.0: ${[...place, ...path].join(".") || "its top"}: ${message}`);
  };
  const { runs } = parse(
    sarifLog,
    parseReport(text, (cause) => refuse(`is not SARIF: ${cause}`)),
  );
  if (!runs?.length) return refuse("holds no run of any tool");
  if (runs.reduce((sum, { results }) => sum + (results?.length ?? 0), 0) > MOST_RESULTS) {
    refuse(`is over the limit of ${MOST_RESULTS.toLocaleString("en")} results`);
  }

  const reported: Reported[] = [];
  // Results can share one long message or path, and so unfold to far more than the report's size.
  let room = Math.min(2 ** 20 + 32 * text.length, 2 ** 28);
  for (const [runIndex, run] of runs.entries()) {
    const findRule = ruleFinder(run);
    for (const [index, given] of resultsOf(run, refuse).entries()) {
      const result = parse(sarifResult, given, "runs", runIndex, "results", index);
      if (!isProblem(result)) continue;
      const reference = { id: result.ruleId ?? result.rule?.id, index: result.rule?.index ?? result.ruleIndex };
      const finding = toReported(result, findRule({ ...result.rule, ...reference }), run, tree);
      room -= finding.rule.length + finding.message.length + (finding.path?.length ?? 0);
      if (room < 0) refuse("unfolds to too much text: its results repeat a very long message, rule or path");
      reported.push(finding);
    }
  }
  return { reported, complete: !runs.some(tellsOfError) };
}

function resultsOf(run: SarifRun, refuse: (cause: string) => never): unknown[] {
  if (run.invocations?.some(({ executionSuccessful }) => executionSuccessful === false)) {
    refuse("says that the tool failed");
  }
  if (run.externalPropertyFileReferences?.results?.length) refuse("keeps results in other files, which are not read");
  return run.results ?? refuse("has no list of results, which means that the tool did not finish");
}

function tellsOfError({ invocations }: SarifRun): boolean {
  return (invocations ?? [])
    .flatMap((one) => [...(one.toolExecutionNotifications ?? []), ...(one.toolConfigurationNotifications ?? [])])
    .some(({ level }) => level === "error");
}

function isProblem({ kind, baselineState, suppressions }: SarifResult): boolean {
  const suppressed =
    !!suppressions?.length && suppressions.every(({ status }) => (status ?? "accepted") === "accepted");
  return !suppressed && baselineState !== "absent" && !["pass", "notApplicable", "informational"].includes(kind ?? "");
}

function toReported(result: SarifResult, found: FoundRule, run: SarifRun, tree: SourceTree): Reported {
  const level = result.level ?? ((result.kind ?? "fail") === "fail" ? (found.level ?? "warning") : "none");
  return {
    rule: result.ruleId || result.rule?.id || found.rule?.id || run.tool?.driver?.name || "unknown",
    level: level === "none" ? "note" : level,
    severity: SEVERITY_OF_LEVEL[level === "none" ? "note" : level],
    message: messageOf(result, found),
    ...placeOf(result, run, tree),
  };
}

function placeOf(result: SarifResult, run: SarifRun, tree: SourceTree): Pick<Reported, "path" | "line" | "column"> {
  const place = result.locations?.find(({ physicalLocation }) => physicalLocation?.artifactLocation)?.physicalLocation;
  const artifact = place?.artifactLocation ?? result.analysisTarget;
  const path = artifact ? pathOf(artifact, run, tree) : null;
  const { startLine, startColumn, charOffset } = place?.region ?? {};
  const given = (number?: number | null): number | null => (number && number > 0 ? number : null);
  const line = given(startLine) ?? (path && (charOffset ?? -1) >= 0 ? tree.lineAt(path, charOffset ?? 0) : null);
  return { path, line, column: given(startColumn) };
}

function messageOf({ message }: SarifResult, { rule, component }: FoundRule): string {
  const id = message?.id ?? "";
  const stored = rule?.messageStrings?.[id]?.text ?? component?.globalMessageStrings?.[id]?.text;
  const template = message?.text ?? stored ?? message?.markdown ?? rule?.shortDescription?.text ?? id;
  // Tools that use no arguments do not double their braces, and their messages often quote code.
  if (message?.text && !message.arguments?.length) return template;
  let room = LONGEST_ARGUMENTS;
  return template.slice(0, LONGEST_ARGUMENTS).replace(/\{\{|\}\}|\{(\d{1,4})\}/g, (match, at?: string) => {
    if (at === undefined) return match.slice(1);
    const argument = (message?.arguments?.[Number(at)] ?? match).slice(0, room);
    room -= argument.length;
    return argument;
  });
}
