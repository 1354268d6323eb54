import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { Level, Reported } from "./finding.ts";
import { pathOf, type SourceTree } from "./sarif-paths.ts";
import {
  type RuleReference,
  type SarifComponent,
  type SarifResult,
  type SarifRule,
  type SarifRun,
  sarifLog,
} from "./sarif-schema.ts";

/** The findings of a SARIF log. It throws where the log is malformed, or says that its tool did not finish. */
export function readSarif(text: string, where: string, tree: SourceTree): Reported[] {
  const refuse = (cause: string): never => {
    throw new HoldfastError("invalid-report", `${where} ${cause}`);
  };
  const log = sarifLog.safeParse(parseJson(text) ?? refuse("is not SARIF: it is not valid JSON"));
  if (!log.success) {
    const [issue] = log.error.issues;
    return refuse(`is not SARIF 2.1.0: ${issue?.path.join(".") || "its top"}: ${issue?.message}`);
  }
  if (!log.data.runs?.length) return refuse("holds no run of any tool");
  return log.data.runs.flatMap((run) => {
    if (run.invocations?.some(({ executionSuccessful }) => executionSuccessful === false)) {
      return refuse("says that the tool failed");
    }
    if (!run.results) return refuse("has no list of results, which means that the tool did not finish");
    return run.results.filter(isProblem).map((result) => toReported(result, run, tree));
  });
}

// The parser's own message is dropped: it quotes a few characters, which could be part of a secret.
function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function isProblem({ kind, baselineState, suppressions }: SarifResult): boolean {
  const suppressed =
    !!suppressions?.length && suppressions.every(({ status }) => (status ?? "accepted") === "accepted");
  return !suppressed && baselineState !== "absent" && !["pass", "notApplicable", "informational"].includes(kind ?? "");
}

function toReported(result: SarifResult, run: SarifRun, tree: SourceTree): Reported {
  const id = result.ruleId ?? result.rule?.id;
  const { rule, component } = findRule({ ...result.rule, id, index: result.rule?.index ?? result.ruleIndex }, run);
  const place = result.locations?.find((location) => location.physicalLocation)?.physicalLocation;
  return {
    rule: id ?? rule?.id ?? run.tool?.driver?.name ?? "unknown",
    level: levelOf(result, rule, run),
    message: messageOf(result, rule, component),
    path: place?.artifactLocation ? pathOf(place.artifactLocation, run, tree) : null,
    line: place?.region?.startLine || null,
    column: place?.region?.startColumn || null,
  };
}

function findRule(
  { id, index, toolComponent }: RuleReference,
  { tool }: SarifRun,
): { rule?: SarifRule; component?: SarifComponent } {
  const extensions = tool?.extensions ?? [];
  const named = extensions.find(
    ({ name, guid }, at) =>
      at === toolComponent?.index || (guid && guid === toolComponent?.guid) || (name && name === toolComponent?.name),
  );
  const own = named ?? tool?.driver ?? undefined;
  const indexed = own?.rules?.[index ?? -1];
  if (indexed) return { rule: indexed, component: own };
  for (const component of [own, ...extensions]) {
    // An id may go on below its rule's, as "CA5350/md5" does.
    const rule =
      component?.rules?.find((r) => r.id === id) ?? component?.rules?.find((r) => id?.startsWith(`${r.id}/`));
    if (rule) return { rule, component };
  }
  return { component: own };
}

function levelOf(result: SarifResult, rule: SarifRule | undefined, run: SarifRun): Level {
  const configured = (): SarifResult["level"] =>
    run.invocations
      ?.flatMap((invocation) => invocation.ruleConfigurationOverrides ?? [])
      .find(({ descriptor }) => rule && findRule(descriptor, run).rule === rule)?.configuration.level;
  const isFailure = (result.kind ?? "fail") === "fail";
  const level = result.level ?? (isFailure ? (configured() ?? rule?.defaultConfiguration?.level ?? "warning") : "none");
  return level === "none" ? "note" : level;
}

function messageOf({ message }: SarifResult, rule?: SarifRule, component?: SarifComponent): string {
  const id = message?.id ?? "";
  const stored = rule?.messageStrings?.[id]?.text ?? component?.globalMessageStrings?.[id]?.text;
  const template = message?.text ?? stored ?? message?.markdown ?? rule?.shortDescription?.text ?? id;
  // Tools that use no arguments do not double their braces, and their messages often quote code.
  if (message?.text && !message.arguments?.length) return template;
  return template.replace(/\{\{|\}\}|\{(\d+)\}/g, (match, at?: string) =>
    at === undefined ? match.slice(1) : (message?.arguments?.[Number(at)] ?? match),
  );
}
