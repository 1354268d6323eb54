// The commands that fix findings and show the results: fix and fixes.

import { Option } from "commander";
import { type FixOutcome, HoldfastError } from "../../../workflows/contract/index.ts";
import type { Fix, FixRun, Holdfast } from "../../index.ts";
import { toJson } from "../finding-formats/text.ts";
import { print, warn } from "../output/print.ts";
import { type AddCommand, action, combineExitCodes, EXIT } from "./action.ts";
import { approvalOptionsOf, repeatedFlag, repoFlag, yesFlag } from "./flags.ts";
import { followRun, reportDetached, reportPaused } from "./follow-run.ts";

interface FixFlags {
  repo?: string[];
  finding?: string[];
  dryRun?: boolean;
  detach?: boolean;
  yes?: boolean;
}

/** A repository that still runs after its run has ended gave up its slot for a decision, and has no result yet. */
const EXIT_CODES: Record<FixOutcome, number> = {
  published: EXIT.done,
  verified: EXIT.done,
  "nothing-to-fix": EXIT.done,
  discarded: EXIT.done,
  deferred: EXIT.done,
  "over-budget": EXIT.done,
  rejected: EXIT.failed,
  failed: EXIT.failed,
  cancelled: EXIT.failed,
  pending: EXIT.failed,
  running: EXIT.decision,
  "awaiting-decision": EXIT.decision,
};

export const exitCodeOfFixRun = ({ state, repos }: FixRun): number =>
  combineExitCodes([
    state === "finished" ? EXIT.done : EXIT.failed,
    ...repos.map(({ outcome }) => EXIT_CODES[outcome]),
  ]);

export const fixCommand: AddCommand = (program) =>
  program
    .command("fix")
    .description("fix a scan's findings, verify each patch, and publish it")
    .argument("<scan>", "a scan of the fleet file that has the key fix")
    .addOption(repoFlag())
    .addOption(repeatedFlag("--finding <id>", "only this finding, even if select leaves it out"))
    .option("--dry-run", "list what would be fixed, and start nothing")
    .addOption(new Option("--detach", "print the run's id and return").conflicts("dryRun"))
    .addOption(yesFlag())
    .action(
      action<FixFlags, [string]>(async ({ holdfast, args: [scan], options, json }) => {
        const { repo: repos, finding, dryRun, detach } = options;
        const findings = finding?.flatMap((ids) => ids.split(",")).map((id) => id.trim());
        const fixOptions = { repos, findings, ...approvalOptionsOf(options) };
        const { describeDryRun, describeFixRun } = await import("../views/fixes.ts");
        if (dryRun || detach) {
          const run = await holdfast.fix(scan, { ...fixOptions, dryRun, wait: false });
          print(json ? toJson(run) : (run.runId ?? (await describeDryRun(holdfast, run))));
          return EXIT.done;
        }
        const run = await followRun<FixRun>((onProgress) => holdfast.fix(scan, { ...fixOptions, onProgress }));
        const isDetached = !run || (run.state === "running" && !run.paused);
        if (run && json) print(toJson(run));
        if (isDetached) return reportDetached(run);
        if (!json) print(describeFixRun(run));
        return run.paused ? reportPaused(run) : exitCodeOfFixRun(run);
      }),
    );

interface FixesFlags {
  repo?: string[];
  all?: boolean;
  patch?: boolean;
}

export const fixesCommand: AddCommand = (program) =>
  program
    .command("fixes")
    .description("list the fixes, or show one or its patch")
    .argument("[id]", "a fix's id, a run's id, SCAN/REPO or a repository's name")
    .option("--patch", "print the fix's patch, for git apply")
    .addOption(repoFlag())
    .option("--all", "also list each repository's earlier fixes")
    .action(
      action<FixesFlags, [string?]>(
        async ({ holdfast, args: [id], options: { repo: repos = [], all, patch }, json }) => {
          const { describeFix, describeFixes } = await import("../views/fixes.ts");
          if (id === undefined) {
            if (patch)
              throw new HoldfastError("usage", "Name a fix: holdfast fixes ID --patch\n  To list them: holdfast fixes");
            const fixes = await holdfast.fixes({ repos });
            print(json ? toJson(fixes) : describeFixes(fixes, { all, repos }));
            return EXIT.done;
          }
          if (repos.length > 1) throw new HoldfastError("usage", "With an id, give --repo once at most.");
          const fix = await holdfast.getFix(id, { repo: repos[0] });
          if (patch) await printPatch(holdfast, fix, json);
          else print(json ? toJson(fix) : describeFix(fix));
          return EXIT.done;
        },
      ),
    );

/** A pipe gets the exact bytes. A terminal, and JSON, get text in which secrets are masked and nothing is hidden. */
async function printPatch(holdfast: Holdfast, fix: Fix, json: boolean): Promise<void> {
  const patch = await holdfast.fixPatch(fix);
  if (!fix.verified)
    warn(`This patch is ${fix.outcome}, and has not passed verification. See: holdfast fixes ${fix.id}`);
  if (!json && !process.stdout.isTTY) {
    process.stdout.write(patch);
    return;
  }
  const [{ showPatch }, { highlightPatch }] = await Promise.all([
    import("../../../activities/fixes/index.ts"),
    import("../views/diff.ts"),
  ]);
  print(json ? toJson({ ...fix, patch: showPatch(patch) }) : highlightPatch(showPatch(patch)));
}
