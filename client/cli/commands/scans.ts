// The commands for scans and their runs: scan, runs, cancel and schedules.

import { Argument, Option } from "commander";
import { scannerNames } from "../../../activities/scanners/index.ts";
import { countOutcomes } from "../../../activities/scans/index.ts";
import { HoldfastError } from "../../../workflows/contract/index.ts";
import type { Finding, FindingFilters, Holdfast, Run, RunRepo, Schedule } from "../../index.ts";
import type { Format } from "../finding-formats/formats.ts";
import { toJson } from "../finding-formats/text.ts";
import { formatOutcomes } from "../output/format.ts";
import { print, printJson, warn } from "../output/print.ts";
import { type AddCommand, action, combineExitCodes, EXIT } from "./action.ts";
import {
  approvalOptionsOf,
  exitCodeOfFindings,
  failOnFlag,
  formatFlag,
  reconcileFormatWithJson,
  repoFlag,
  type Threshold,
  yesFlag,
} from "./flags.ts";
import { followRun, reportDetached, reportPaused } from "./follow-run.ts";

interface ScanFlags {
  scanner?: string;
  detach?: boolean;
  repo?: string[];
  ref?: string;
  base?: string;
  failOn?: Threshold;
  format?: Format;
  newOnly?: boolean;
  yes?: boolean;
}

export const scanCommand: AddCommand = (program) =>
  program
    .command("scan")
    .description("run a scan now, and show its findings")
    .usage("[options] <name>\n       holdfast scan [options] --scanner <scanner> <repo...>")
    .argument("[name...]", "a scan of the fleet file; with --scanner, paths or URLs")
    .option("--scanner <scanner>", `scan the working tree, with no fleet file: ${scannerNames.join(", ")}`)
    .addOption(new Option("--detach", "print the run's id and return").conflicts(["failOn", "newOnly", "format"]))
    .addOption(repoFlag())
    .addOption(failOnFlag())
    .option("--new-only", "limit the output and --fail-on to new findings")
    .option("--ref <ref>", "scan this branch, tag or commit, as a gate: no stored status changes")
    .option("--base <ref>", "as a gate, call a finding new only where this branch, tag or commit lacks it")
    .addOption(formatFlag())
    .addOption(yesFlag())
    .hook("preAction", reconcileFormatWithJson)
    .action(
      action<ScanFlags, [string[]]>(async ({ holdfast, args: [words], options, json }) => {
        const { scanner, detach, repo: repos, ref, base, failOn, newOnly } = options;
        const target = scanner === undefined ? requireOneScan(words) : { scanner, repos: words };
        const scanOptions = { repos, ref, base, ...approvalOptionsOf(options) };
        if (detach) {
          const run = await holdfast.scan(target, { ...scanOptions, wait: false });
          if (json) printJson(run);
          else print(run.runId);
          return EXIT.done;
        }
        const { describeRun, describeSilenced } = await import("../views/runs.ts");
        const run = await followRun<Run>((onProgress) => holdfast.scan(target, { ...scanOptions, onProgress }));
        // `--json` without `--format` prints the run, and not its findings.
        const format = options.format ?? (json ? undefined : "table");
        if (!format && run) printJson(run);
        if (run?.paused && format) (format === "table" ? print : warn)(describeRun(run));
        if (run?.paused) return reportPaused(run);
        if (!run || run.state === "running") return reportDetached(run);

        const filters: FindingFilters = { run: run.runId, statuses: newOnly ? ["new"] : undefined };
        const findings = format || failOn ? await reportFindings(holdfast, run, filters, format) : [];
        const silenced = await describeSilenced(holdfast, run);
        const summary = [...silenced, ...(format ? [describeRun(run)] : [])].join("\n\n");
        if (format === "table") print(findings.length > 0 ? `\n${summary}` : summary);
        else if (summary) warn(summary);
        return combineExitCodes([
          run.state === "finished" ? EXIT.done : EXIT.failed,
          ...run.repos.map((repo) => exitCodeOfRepo(repo, run)),
          exitCodeOfFindings(findings, failOn),
        ]);
      }),
    );

function requireOneScan([name, ...others]: string[]): string {
  if (name !== undefined && others.length === 0) return name;
  throw new HoldfastError(
    "usage",
    "Name one scan of the fleet file: holdfast scan NAME\n  Or, with no file: holdfast scan --scanner oxlint REPO...",
  );
}

/** Returns the run's findings, and prints them if a format is given. */
async function reportFindings(
  holdfast: Holdfast,
  run: Run,
  filters: FindingFilters,
  format?: Format,
): Promise<Finding[]> {
  const { repos } = await holdfast.findingsReport(filters);
  const findings = repos.flatMap((repo) => repo.findings);
  if (!format || (format === "table" && findings.length === 0)) return findings;
  // A scanned repository has an error only if the scanner may have missed something.
  const errors = new Map(run.repos.map(({ name, error }) => [name, error ?? undefined]));
  const listed = repos.map((repo) => ({ ...repo, failure: errors.get(repo.name) }));
  const names = new Set(repos.map(({ name }) => name));
  const isComplete =
    run.state === "finished" && run.repos.every(({ name, outcome }) => names.has(name) || outcome === "empty");
  const failure = isComplete ? undefined : `Not every repository was scanned. See: holdfast runs ${run.runId}`;
  const { FORMATS } = await import("../finding-formats/formats.ts");
  print(FORMATS[format](findings, { repos: listed, filters, failure, onWarning: warn }));
  return findings;
}

function exitCodeOfRepo({ outcome, error, partial }: RunRepo, { gate }: Run): number {
  if (outcome === "failed" || outcome === "cancelled" || partial) return EXIT.failed;
  // A gate vouches for what it did not find, so it must have seen everything.
  if (gate && (outcome === "over-budget" || error !== null)) return EXIT.failed;
  // A repository that still runs after its run has ended gave up its slot for a decision, and has no result yet.
  return outcome === "awaiting-decision" || outcome === "running" ? EXIT.decision : EXIT.done;
}

export const runsCommand: AddCommand = (program) =>
  program
    .command("runs")
    .description("list past and live runs, or show one")
    .argument("[run-id]", "show this run, with its repositories")
    .action(
      action<object, [string?]>(async ({ holdfast, args: [runId], json }) => {
        const { describeRun, describeSilenced, runsTable } = await import("../views/runs.ts");
        if (runId === undefined) {
          const all = await holdfast.runs();
          if (json) printJson(all);
          else print(all.length > 0 ? runsTable(all) : "No runs. To start one: holdfast scan NAME");
        } else {
          const run = await holdfast.run(runId);
          if (run.fix) await printFixRun(holdfast, run, json);
          else if (json) printJson(run);
          else print([describeRun(run), ...(await describeSilenced(holdfast, run))].join("\n\n"));
        }
        return EXIT.done;
      }),
    );

/** The JSON has the fields of any run, and fixes as its `repos`. */
async function printFixRun(holdfast: Holdfast, run: Run, json: boolean): Promise<void> {
  const fixRun = await holdfast.fixRun(run.runId);
  if (json) print(toJson({ ...run, ...fixRun }));
  else print((await import("../views/fixes.ts")).describeFixRun(fixRun));
}

export const cancelCommand: AddCommand = (program) =>
  program
    .command("cancel")
    .description("end a run and its scanners or fixers, and keep what has finished")
    .argument("<run-id>", "a run's id, from `holdfast runs`")
    .action(
      action<object, [string]>(async ({ holdfast, args: [runId], json }) => {
        const run = await holdfast.cancel(runId);
        const what = run.state === "cancelled" ? "is cancelled" : `had already ${run.state}`;
        if (run.fix && run.state !== "cancelled") warn(`Run ${runId} ${what}, so nothing was changed.`);
        if (run.fix) await printFixRun(holdfast, run, json);
        else if (json) printJson(run);
        else print(`Run ${runId} ${what}: ${formatOutcomes(countOutcomes(run.repos)) || "nothing was scanned"}.`);
        return EXIT.done;
      }),
    );

type ScheduleAction = "pause" | "resume";

export const schedulesCommand: AddCommand = (program) =>
  program
    .command("schedules")
    .description("show the scans' schedules, or pause or resume one")
    .addArgument(new Argument("[action]", "what to do to one schedule").choices(["pause", "resume"]))
    .argument("[scan]", "the scan whose schedule it is")
    .action(
      action<object, [ScheduleAction?, string?]>(async ({ holdfast, args: [verb, scan], json }) => {
        const { schedulesTable } = await import("../views/runs.ts");
        const shown = verb ? [await changeSchedule(holdfast, verb, scan)] : await holdfast.schedules();
        if (json) printJson(shown);
        else if (shown.length > 0) print(schedulesTable(shown));
        else print("No schedules. Give a scan a schedule, then run: holdfast up");
        return EXIT.done;
      }),
    );

function changeSchedule(holdfast: Holdfast, verb: ScheduleAction, scan: string | undefined): Promise<Schedule> {
  if (scan === undefined) throw new HoldfastError("usage", `Name the scan: holdfast schedules ${verb} SCAN`);
  return verb === "pause" ? holdfast.pauseSchedule(scan) : holdfast.resumeSchedule(scan);
}
