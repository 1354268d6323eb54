import { accessSync, constants, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { decodeText } from "../host/decode-text.ts";
import { runFile, type SessionPaths } from "../sandbox/session-paths.ts";
import { readUntrusted } from "../sandbox/untrusted-file.ts";
import { FINDINGS_JSON, readFindingsJson } from "./findings-json.ts";
import { readSarif, type SarifReport } from "./sarif.ts";
import type { SourceTree } from "./sarif-paths.ts";

export const REPORT_LIMIT_MIB = 128;
const LIMIT = REPORT_LIMIT_MIB * 2 ** 20;
const LIKE_SARIF = /^\s*\{.*"runs"\s*:/s;
const STDOUT = "its standard output";

interface ReportFile {
  where: string;
  path: string;
  under: string;
}

/** The most that reading the job's reports could have to parse. */
export const reportBytes = (paths: SessionPaths, job: string): number =>
  Math.max(sizeOf(reportFiles(paths, job, true)), sizeOf(reportFiles(paths, job, false)));

export const isFlooding = (paths: SessionPaths, job: string): boolean =>
  sizeOf([{ path: runFile(paths, job, "stdout") }]) > LIMIT;

/** All that a job reported. It throws unless every report is whole. */
export function readReports(paths: SessionPaths, job: string, byAgent: boolean, tree: SourceTree): SarifReport {
  const files = reportFiles(paths, job, byAgent);
  if (files.length === 0) refuse(`it wrote no ${FINDINGS_JSON} or SARIF to $HOLDFAST_OUT`);
  let room = LIMIT;
  const overLimit = `its report is over the limit of ${REPORT_LIMIT_MIB} MiB`;
  if (sizeOf(files) > room) refuse(overLimit);

  const reports = files.map(({ where, path, under }) => {
    const file = readUntrusted(path, { limit: room, under });
    if (!file?.size && where === STDOUT) refuse("it wrote no SARIF, to $HOLDFAST_OUT or its standard output");
    if (!file) return refuse(`${where} is not a plain file`);
    // A process that setup left running may still be writing.
    room -= file.size;
    if (room < 0) refuse(overLimit);
    const text = decodeReport(file.data);
    return where === FINDINGS_JSON && !LIKE_SARIF.test(text)
      ? { reported: readFindingsJson(text, tree), complete: true }
      : readSarif(text, where, tree);
  });
  return { reported: reports.flatMap(({ reported }) => reported), complete: reports.every(({ complete }) => complete) };
}

function reportFiles(paths: SessionPaths, job: string, byAgent: boolean): ReportFile[] {
  const isFolder = lstatSync(paths.out, { throwIfNoEntry: false })?.isDirectory();
  if (isFolder) checkReadable(paths.out);
  const isReport = (name: string): boolean => name.endsWith(".sarif") || (byAgent && name === FINDINGS_JSON);
  const names = isFolder ? readdirSync(paths.out).filter(isReport).sort() : [];
  if (names.length > 0) return names.map((name) => ({ where: name, path: join(paths.out, name), under: paths.out }));
  const path = runFile(paths, job, "stdout");
  // Most agents print their talk there, which is no broken report.
  const isTalk = byAgent && !LIKE_SARIF.test(readUntrusted(path, { limit: 4096 })?.data.toString() ?? "");
  return isTalk ? [] : [{ where: STDOUT, path, under: paths.run }];
}

function checkReadable(folder: string): void {
  try {
    accessSync(folder, constants.R_OK | constants.X_OK);
  } catch {
    refuse("$HOLDFAST_OUT cannot be read");
  }
}

/** One stray byte in a snippet must not turn all the rest into Windows-1252: paths would change, and so ids. */
function decodeReport(data: Buffer): string {
  const isUtf16 = data.subarray(0, 4).includes(0);
  return isUtf16 ? decodeText(data) : new TextDecoder().decode(data);
}

function sizeOf(files: readonly { path: string }[]): number {
  return files.reduce((sum, { path }) => sum + (lstatSync(path, { throwIfNoEntry: false })?.size ?? 0), 0);
}

function refuse(cause: string): never {
  throw new HoldfastError("invalid-report", cause);
}
