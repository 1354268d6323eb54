import { existsSync, lstatSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { isAgent, type ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { decodeText } from "../host/decode-text.ts";
import { plainText } from "../host/plain-text.ts";
import { readClaim } from "../sandbox/jobs/job-state.ts";
import { runFile, type SessionPaths } from "../sandbox/session-paths.ts";
import { readUntrusted } from "../sandbox/untrusted-file.ts";
import { earlyVerdict } from "../scanners/early-verdict.ts";
import { findScanner } from "../scanners/scanners.ts";
import type { Reported } from "./finding.ts";
import { FINDINGS_JSON, readFindingsJson } from "./findings-json.ts";
import { readSarif } from "./sarif.ts";

const REPORT_LIMIT_MIB = 128;
const LONGEST_TEXT = 4000;
const LIKE_SARIF = /^\s*\{.*"runs"\s*:/s;
const SANDBOX_WORKSPACE = "/holdfast/workspace";

export interface FinishedJob {
  paths: SessionPaths;
  job: string;
  exitCode: number;
  scrub: (text: string) => string;
}

export type Verdict =
  { outcome: "scanned" | "not-applicable"; reported: Reported[] } | { outcome: "failed"; error: string };

/** What a scan's job came to. Every text in the verdict is scrubbed. */
export function judgeJob(finished: FinishedJob, { program, okExitCodes }: ScanConfig): Verdict {
  const { paths, job, exitCode } = finished;
  const scanner = program.kind === "scanner" ? findScanner(program.name) : undefined;
  const stdout = readUntrusted(runFile(paths, job, "stdout"), { limit: 4096 })?.data.toString() ?? "";
  const failure = (cause: string): Verdict => ({
    outcome: "failed",
    error: [`${clean(cause, finished)}. No finding was changed.`, ...lastWords(finished, stdout)].join("\n  "),
  });

  const stderr = readUntrusted(runFile(paths, job, "log"), { from: -4096, limit: 4096 })?.data.toString() ?? "";
  const startedAt = readClaim(paths, job)?.claimedAt ?? Date.now();
  const early = scanner && earlyVerdict(scanner, { exitCode, stdout, stderr, workspace: paths.workspace, startedAt });
  if (early) return early.outcome === "failed" ? failure(early.cause) : { ...early, reported: [] };
  const exited = `The ${isAgent(program) ? "agent" : "scanner"} exited ${exitCode}`;
  if (!(scanner?.okExitCodes ?? okExitCodes).includes(exitCode)) return failure(exited);
  try {
    return { outcome: "scanned", reported: readReports(finished, isAgent(program)) };
  } catch (error) {
    if (error instanceof HoldfastError) return failure(`${exited}, and ${error.message}`);
    throw error;
  }
}

function readReports(finished: FinishedJob, byAgent: boolean): Reported[] {
  const { paths, job } = finished;
  const isFolder = lstatSync(paths.out, { throwIfNoEntry: false })?.isDirectory();
  const isReport = (name: string): boolean => name.endsWith(".sarif") || (byAgent && name === FINDINGS_JSON);
  const names = isFolder ? readdirSync(paths.out).filter(isReport) : [];
  const reports = names.sort().map((name) => ({ where: name, path: join(paths.out, name), under: paths.out }));
  if (reports.length === 0) {
    if (byAgent && !printsSarif(finished)) throw refusal(`it wrote no ${FINDINGS_JSON} or SARIF to $HOLDFAST_OUT`);
    reports.push({ where: "its standard output", path: runFile(paths, job, "stdout"), under: paths.run });
  }
  const roots = [...new Set([realpathSync(paths.workspace), paths.workspace, SANDBOX_WORKSPACE])];
  const tree = { roots, has: (path: string): boolean => existsSync(join(paths.workspace, path)) };
  // Outside a sandbox the workspace's path differs in each run, and a message may be part of a finding's identity.
  const unrooted = (text: string): string => roots.reduce((rest, root) => rest.replaceAll(`${root}/`, ""), text);

  let room = REPORT_LIMIT_MIB * 2 ** 20;
  return reports
    .flatMap(({ where, path, under }) => {
      const report = readUntrusted(path, { limit: room, under });
      if (!report?.size && names.length === 0)
        throw refusal("it wrote no SARIF, to $HOLDFAST_OUT or its standard output");
      if (!report) throw refusal(`${where} is not a plain file`);
      room -= report.size;
      if (room < 0) throw refusal(`its report is over the limit of ${REPORT_LIMIT_MIB} MiB`);
      const text = decodeText(report.data);
      return where === FINDINGS_JSON && !LIKE_SARIF.test(text)
        ? readFindingsJson(text, tree)
        : readSarif(text, where, tree);
    })
    .map((finding) => ({
      ...finding,
      rule: clean(finding.rule, finished),
      message: clean(unrooted(finding.message), finished),
      path: finding.path && clean(finding.path, finished),
    }));
}

/** Most agents print their talk there, which is no broken report. */
function printsSarif({ paths, job }: FinishedJob): boolean {
  return LIKE_SARIF.test(readUntrusted(runFile(paths, job, "stdout"), { limit: 4096 })?.data.toString() ?? "");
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

function refusal(cause: string): HoldfastError {
  return new HoldfastError("invalid-report", cause);
}
