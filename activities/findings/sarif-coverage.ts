import { type Dialect, isUnusedDirective } from "./sarif-dialects.ts";
import { pathOf, type SourceTree } from "./sarif-paths.ts";
import type { SarifNotification, SarifRun } from "./sarif-schema.ts";

/** What a run's invocations say of how much the tool has seen. */
export interface RunCoverage {
  /** It did not finish. */
  hasFailed: boolean;
  /** It tells of an error that is not about one file. */
  hasError: boolean;
  unanalysed: string[];
}

const SKIPPED =
  /pars(e|ing)\b|syntax|skip|too (large|big|long)|time(d | |)out|could not|cannot|unable|failed|unreadable/i;
/** oxlint and Semgrep name the file only in the text. */
const NAMES_FILE =
  /^Failed to open file (.+) with error "|^Syntax error at line (.+?):\d+:|^Timeout when running \S+ on (.+?):\s/;

export function coverageOf(run: SarifRun, dialect: Dialect, tree: SourceTree): RunCoverage {
  const invocations = run.invocations ?? [];
  const notifications = invocations.flatMap((one) => [
    ...(one.toolExecutionNotifications ?? []),
    ...(one.toolConfigurationNotifications ?? []),
  ]);
  const unanalysed: string[] = [];
  let [errors, errorsOfFiles] = [0, 0];
  for (const notification of notifications) {
    const level = notification.level?.toLowerCase() ?? "warning";
    const text = notification.message?.text?.slice(0, 2000) ?? "";
    if (level !== "error" && !(level !== "none" && SKIPPED.test(text))) continue;
    const files = filesOf(notification, text, run, tree);
    if (!isUnusedDirective(text)) for (const file of files) unanalysed.push(file);
    if (level !== "error") continue;
    errors++;
    if (files.length > 0) errorsOfFiles++;
  }
  const isExplained = dialect.failsForOneFile && errors > 0 && errorsOfFiles === errors;
  const saysFailed = invocations.some(({ executionSuccessful }) => executionSuccessful === false);
  return { hasFailed: saysFailed && !isExplained, hasError: errorsOfFiles < errors, unanalysed };
}

/** The files of the repository that a notification is about. An error in the tool's settings is about them all. */
function filesOf({ locations }: SarifNotification, text: string, run: SarifRun, tree: SourceTree): string[] {
  if (/\b(config(uration)?|settings)\b(?![./\w-])/i.test(text) && !NAMES_FILE.test(text)) return [];
  const named = NAMES_FILE.exec(text)?.slice(1).find(Boolean);
  const artifacts = (locations ?? []).flatMap(({ physicalLocation }) => physicalLocation?.artifactLocation ?? []);
  return (artifacts.length === 0 && named ? [{ uri: named }] : artifacts)
    .flatMap((artifact) => pathOf(artifact, run, tree)?.replace(/\/$/, "") ?? [])
    .filter((path) => !/^(\.?$|\/|\.\.(\/|$)|[a-z][a-z0-9+.-]*:\/)/i.test(path));
}
