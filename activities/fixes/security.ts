import { isSeverityAtLeast, type ReportedFinding } from "../findings/index.ts";

const SECURITY_TOOLS =
  /^(bandit|trivy|zizmor|gitleaks|trufflehog|gosec|grype|osv-scanner|snyk|njsscan|brakeman|strix)/i;

/** ruff's rules from flake8-bandit, whose report says nothing of security. */
const RUFF_SECURITY_RULE = /^S\d{3}$/;

const SECURITY_WORDS =
  /secur|vulnerab|exploit|attack|inject|secret|password|credential|danger|unsanitized|script-url|new-func|\b(eval|xss|csrf|ssrf|cve|ghsa)\b/i;

/**
 * Whether a pull request about this finding could tell the public of a weakness. Few linters mark their security rules,
 * so this errs towards yes: the only cost is a question.
 */
export function isSecurityFinding({ isSecurity, severity, tool = "", rule, message, about }: ReportedFinding): boolean {
  if (isSecurity || about?.cwe.length || isSeverityAtLeast(severity, "high") || SECURITY_TOOLS.test(tool)) return true;
  return RUFF_SECURITY_RULE.test(rule) || SECURITY_WORDS.test(`${rule} ${about?.title ?? ""} ${message}`);
}
