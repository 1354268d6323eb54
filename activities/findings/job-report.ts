import { isAgent, type ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { plainText } from "../host/plain-text.ts";
import { visibleText } from "../host/visible-text.ts";
import { readClaim } from "../sandbox/jobs/job-state.ts";
import { runFile, type SessionPaths } from "../sandbox/session-paths.ts";
import { readUntrusted } from "../sandbox/untrusted-file.ts";
import { earlyVerdict } from "../scanners/early-verdict.ts";
import { findScanner } from "../scanners/scanners.ts";
import type { Described, Reported, Tool } from "./finding.ts";
import { filesInOut, isFlooding, REPORT_LIMIT_MIB, type ReportFile, readReports, reportFiles } from "./report-files.ts";
import type { SarifReport } from "./sarif.ts";
import { sourceTree } from "./source-tree.ts";

const LONGEST_TEXT = 4000;

export interface FinishedJob {
  paths: SessionPaths;
  job: string;
  exitCode: number;
  scrub: (text: string) => string;
}

/** What a job that did not fail has found, and how much it has seen. */
export interface Coverage {
  outcome: "scanned" | "not-applicable";
  reported: Reported[];
  tools?: Tool[];
  /** Why something may have been missed, anywhere in the repository. */
  gap?: string;
  /** The gap is the report's own word that the scanner did not finish. */
  isPartial?: boolean;
  /** The files that the scanner could not analyse. It saw all the others. */
  unanalysed?: string[];
  /** A sentence on what the scanner covered. */
  note?: string;
  /** Whether the scanner looked for findings of this one's kind. Where it did not, the finding stays as it was. */
  covers?: (finding: Described) => boolean;
}

export type Verdict = Coverage | { outcome: "failed"; error: string };

/** What a scan's job came to. Every text in the verdict is scrubbed. */
export function judgeJob(finished: FinishedJob, { program, okExitCodes }: ScanConfig): Verdict {
  const { paths, job, exitCode } = finished;
  const scanner = program.kind === "scanner" ? findScanner(program.name) : undefined;
  const stdout = readUntrusted(runFile(paths, job, "stdout"), { limit: 4096 })?.data.toString() ?? "";
  const failure = (cause: string): Verdict => ({
    outcome: "failed",
    error: visibleText(
      [`${clean(cause, finished)}. No finding was changed.`, ...lastWords(finished, stdout)].join("\n  "),
    ),
  });

  if (isFlooding(paths, job)) return failure(`What it printed is over the limit of ${REPORT_LIMIT_MIB} MiB`);
  const stderr = readUntrusted(runFile(paths, job, "log"), { from: -4096, limit: 4096 })?.data.toString() ?? "";
  const startedAt = readClaim(paths, job)?.claimedAt ?? Date.now();
  const early = scanner && earlyVerdict(scanner, { exitCode, stdout, stderr, workspace: paths.workspace, startedAt });
  if (early?.outcome === "failed") return failure(early.cause);
  const exited = `The ${isAgent(program) ? "agent" : "scanner"} exited ${exitCode}`;
  if (!early && !(scanner?.okExitCodes ?? okExitCodes).includes(exitCode)) return failure(exited);
  try {
    const files = early ? filesInOut(paths, false) : reportFiles(paths, { job, program, exitCode });
    const { reported, complete } = cleanReport(finished, files);
    const passedOver = early?.passedOver && visibleText(clean(early.passedOver, finished));
    const gap = passedOver
      ? `The scanner ignored all its files, such as ${passedOver}`
      : complete
        ? undefined
        : "Its report tells of an error in the scanner";
    return { outcome: files.length > 0 ? "scanned" : "not-applicable", reported, gap };
  } catch (error) {
    if (error instanceof HoldfastError) return failure(`${exited}, and ${error.message}`);
    throw error;
  }
}

function cleanReport(finished: FinishedJob, files: readonly ReportFile[]): SarifReport {
  const tree = sourceTree(finished.paths.workspace);
  const { reported, complete } = readReports(files, tree);
  // Outside a sandbox the workspace's path differs in each run, and a message may be part of a finding's identity.
  const unrooted = (text: string): string => tree.roots.reduce((rest, root) => rest.replaceAll(`${root}/`, ""), text);
  for (const finding of reported) {
    finding.rule = clean(finding.rule, finished);
    finding.message = clean(unrooted(finding.message), finished);
    finding.path &&= clean(finding.path, finished);
  }
  return { reported, complete };
}

/** The end of its standard error or, since some scanners complain there, the start of its standard output. */
function lastWords({ paths, job, scrub }: FinishedJob, stdout: string): string[] {
  const stderr = readUntrusted(runFile(paths, job, "log"), { from: -65_536, limit: 65_536 })?.data.toString() ?? "";
  const shown = (text: string): string => scrub(plainText(scrub(text))).trim();
  const prose = stdout.trimStart().startsWith("{") ? "" : stdout;
  return (shown(stderr).slice(-600) || shown(prose).slice(0, 600)).split("\n").filter((line) => line.trim());
}

// Scrubbed twice: removing control characters can both break up a secret and put one together.
function clean(text: string, { scrub }: FinishedJob): string {
  return scrub(plainText(scrub(text))).slice(0, LONGEST_TEXT);
}
