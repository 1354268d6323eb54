import { digest, isRecord } from "../../platform/index.ts";
import { type Level, type ReportedFinding, type RuleText, SEVERITY_OF_LEVEL, type Severity } from "../model/finding.ts";
import { LEVEL_OF_SEVERITY, parseLevel, parseSeverity, SEVERITY_OF_SECURITY_LEVEL } from "./classification.ts";
import { isLeakMessage, isLeakRule } from "./leaked-secrets.ts";
import { type PathContext, resolvePath } from "./paths.ts";
import type { Dialect } from "./sarif-dialects.ts";
import {
  createRuleFinder,
  describeRule,
  type FoundRule,
  type RuleInfo,
  readCwes,
  readSeverityProperty,
} from "./sarif-rules.ts";
import type { SarifLocation, SarifResult, SarifRun } from "./sarif-schema.ts";

const MAX_TEMPLATE_LENGTH = 8000;
const PARSE_ERROR_RULES = new Set(["invalid-syntax", "syntax-error", "parse-error", "syntaxError", "E999", "E0001"]);
/** Values that identify nothing. Semgrep writes "requires login" when nobody is logged in. */
const PLACEHOLDER_FINGERPRINT = /^(requires login|n\/?a|none|null|unknown|undefined|[-0]*)$/i;
/** gitleaks lists these among its fingerprints, but they are the same for everything that one commit added. */
const COMMIT_DETAILS = new Set(["commitSha", "commitMessage", "author", "email", "date"]);

/** One of the findings in a result. */
interface Hit {
  finding: ReportedFinding;
  /** The rule or the message says that a secret has leaked. */
  isLeak: boolean;
  snippet?: string;
}

/** Returns a function that turns each result of the run into its findings. */
export function createResultReader(
  run: SarifRun,
  dialect: Dialect,
  pathContext: PathContext,
): (result: SarifResult) => Iterable<Hit> {
  const tool = run.tool?.driver?.name || undefined;
  const findRule = createRuleFinder(run);
  const rules = new Map<unknown, RuleInfo>();
  const variants = new Map<RuleText, Map<string, RuleText>>();

  /** Returns the rule's text with the result's additions. Results with the same additions share one object. */
  function resolveText(result: SarifResult, { text }: RuleInfo): RuleText {
    const own = dialect.readText?.(result);
    const cwes = result.properties || result.taxa ? readCwes(result.properties, result.taxa, run) : [];
    if (!own && cwes.every((cwe) => text.cwe.includes(cwe))) return text;
    const key = JSON.stringify([own, cwes]);
    const known = variants.get(text) ?? new Map<string, RuleText>();
    const variant = known.get(key) ?? { ...text, ...own, cwe: [...new Set([...text.cwe, ...cwes])] };
    variants.set(text, known.set(key, variant));
    return variant;
  }

  return function* (result) {
    const reference = { id: result.ruleId ?? result.rule?.id, index: result.rule?.index ?? result.ruleIndex };
    const found = findRule({ ...result.rule, ...reference });
    const rule = result.ruleId || result.rule?.id || found.rule?.id || tool || "unknown";
    const info = rules.get(found.rule ?? rule) ?? describeRule(rule, found.rule, run, dialect);
    rules.set(found.rule ?? rule, info);
    const about = resolveText(result, info);
    const isLeak = info.isLeak || (about !== info.text && isLeakRule(rule, about.cwe));
    const isSecurity = info.isSecurity || about.cwe.length > 0;
    const statedSeverity = parseSeverity(dialect.readSeverity?.(result)) ?? readSeverityProperty(result.properties);
    const { level, severity } = readRating(result, found, {
      severity: statedSeverity ?? parseSeverity(result.level) ?? info.severity,
      isLeak,
      isSecurity,
    });
    const message = formatMessage(result, found);
    const isSecret = isLeak || isLeakMessage(message);
    const isParseError =
      PARSE_ERROR_RULES.has(rule) ||
      dialect.isParseError?.(rule, message) ||
      (!reference.id && /^(Parsing error|SyntaxError):/.test(message));
    const fingerprint = digestFingerprints(result.fingerprints) ?? digestFingerprints(result.partialFingerprints);

    for (const [index, location] of listHitLocations(result, dialect).entries()) {
      const { artifactLocation = result.analysisTarget, region } = location?.physicalLocation ?? {};
      const path = artifactLocation ? resolvePath(artifactLocation, run, pathContext) : null;
      const offset = region?.charOffset ?? -1;
      const line = positiveOrNull(region?.startLine) ?? (path && offset >= 0 ? pathContext.lineAt(path, offset) : null);
      const column = positiveOrNull(region?.startColumn);
      const finding: ReportedFinding = { rule, level, severity, message, path, line, column };
      if (isSecurity || isSecret) finding.isSecurity = true;
      // A finding without readable code is matched by its message, so that must stay as earlier scans stored it.
      const detail = dialect.explainsInLocation && line && path && pathContext.has(path) && location?.message?.text;
      if (detail && !message.includes(detail)) finding.message = `${message}: ${detail}`;
      if (tool) finding.tool = tool;
      if (about.title || about.help || about.helpUri || about.cwe.length > 0) finding.about = about;
      if (line && region?.endLine && region.endLine > line) finding.endLine = region.endLine;
      // Only the first hit gets the result's fingerprint, which would otherwise match any of its hits with any other.
      if (index > 0) finding.isFurtherHit = true;
      else if (fingerprint) finding.fingerprint = fingerprint;
      if (isSuppressed(result)) finding.isSuppressed = true;
      if (isParseError) finding.isParseError = true;
      else if (!isLeak && line === 1 && !finding.endLine && region?.endColumn === 1) finding.isAboutFile = true;
      yield { finding, isLeak: isSecret, snippet: region?.snippet?.text };
    }
  };
}

/** Returns the level and the severity. If the report gives only one of them, the other is derived from it. */
function readRating(
  result: SarifResult,
  found: FoundRule,
  { severity, isLeak, isSecurity }: Omit<RuleInfo, "text">,
): { level: Level; severity: Severity } {
  const isFailure = !["open", "review"].includes(result.kind ?? "");
  const word = result.level || (isFailure ? found.level : "none");
  const level = word ? parseLevel(word) : undefined;
  severity ??= isLeak && level !== "note" ? "high" : undefined;
  if (severity) return { level: level ?? LEVEL_OF_SEVERITY[severity], severity };
  // An unknown level counts as an error, so that it cannot let a finding through a gate.
  const assumed = level ?? (word ? "error" : "warning");
  return { level: assumed, severity: (isSecurity ? SEVERITY_OF_SECURITY_LEVEL : SEVERITY_OF_LEVEL)[assumed] };
}

/**
 * Returns the locations that each count as a finding. Some tools list all hits of a rule as the locations of one
 * result, and others list the steps of one trace, of which only the first counts. A trace is recognised by its tool or
 * by a code flow. Otherwise each location is a hit.
 */
function listHitLocations({ locations, codeFlows }: SarifResult, dialect: Dialect): (SarifLocation | undefined)[] {
  const located = locations?.filter(({ physicalLocation }) => physicalLocation?.artifactLocation) ?? [];
  if (located.length <= 1) return [located[0]];
  const hasFlow = Array.isArray(codeFlows) && codeFlows.length > 0;
  if (dialect.listsTraces || hasFlow) return [located[0]];
  return [...new Map(located.map((location) => [JSON.stringify(location.physicalLocation), location])).values()];
}

function formatMessage({ message }: SarifResult, { rule, component }: FoundRule): string {
  const id = message?.id ?? "";
  const stored = rule?.messageStrings?.[id]?.text ?? component?.globalMessageStrings?.[id]?.text;
  const template = message?.text ?? stored ?? message?.markdown ?? rule?.shortDescription?.text ?? id;
  // Tools that use no arguments do not escape braces by doubling them, and their messages often quote code.
  if (message?.text && !message.arguments?.length) return template;
  let remaining = MAX_TEMPLATE_LENGTH;
  return template.slice(0, MAX_TEMPLATE_LENGTH).replace(/\{\{|\}\}|\{(\d{1,4})\}/g, (match, at?: string) => {
    if (at === undefined) return match.slice(1);
    const argument = (message?.arguments?.[Number(at)] ?? match).slice(0, remaining);
    remaining -= argument.length;
    return argument;
  });
}

function digestFingerprints(fingerprints: unknown): string | undefined {
  if (!isRecord(fingerprints)) return undefined;
  const real = Object.entries(fingerprints).filter(
    ([name, value]) =>
      typeof value === "string" && !PLACEHOLDER_FINGERPRINT.test(value.trim()) && !COMMIT_DETAILS.has(name),
  );
  return real.length > 0 ? digest(real.sort(([a], [b]) => (a < b ? -1 : 1))).slice(0, 16) : undefined;
}

function isSuppressed({ suppressions }: SarifResult): boolean {
  return !!suppressions?.length && suppressions.every(({ status }) => (status ?? "accepted") === "accepted");
}

const positiveOrNull = (number?: number | null): number | null => (number && number > 0 ? number : null);
