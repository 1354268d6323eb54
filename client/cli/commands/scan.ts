import { Option } from "commander";
import type { Finding, Holdfast, Level, Run, RunRepo } from "../../index.ts";
import { type AddCommand, action } from "../action.ts";
import { EXIT, exitCodeOf } from "../exit-code.ts";
import { print, printJson, warn } from "../output.ts";
import { exitCodeOfFindings, failOnFlag, repoFlag } from "../scan-flags.ts";
import { describeRun, findingsTable, isCurrent } from "../scan-tables.ts";

interface Flags {
  detach?: boolean;
  repo?: string[];
  failOn?: Level;
  newOnly?: boolean;
}

export const scan: AddCommand = (program) =>
  program
    .command("scan")
    .description("run a scan now, and show its findings")
    .argument("<name>")
    .addOption(new Option("--detach", "print the run's id and return").conflicts(["failOn", "newOnly"]))
    .addOption(repoFlag())
    .addOption(failOnFlag())
    .option("--new-only", "limit the output and --fail-on to new findings")
    .action(
      action<Flags, [string]>(async ({ holdfast, args: [name], options: { detach, repo, failOn, newOnly }, json }) => {
        const run = await holdfast.scan(name, { repos: repo, wait: !detach, onProgress: progressLines() });
        if (detach) {
          if (json) printJson(run);
          else print(run.runId);
          return EXIT.done;
        }
        const findings = await findingsOf(holdfast, run, newOnly);
        if (json) printJson(run);
        else print([...(findings.length > 0 ? [findingsTable(findings)] : []), describeRun(run)].join("\n\n"));
        return exitCodeOf([
          run.state === "finished" ? EXIT.done : EXIT.failed,
          ...run.repos.map(exitCodeOfRepo),
          exitCodeOfFindings(findings, failOn),
        ]);
      }),
    );

async function findingsOf(holdfast: Holdfast, { scan, repos }: Run, newOnly = false): Promise<Finding[]> {
  const names = repos.filter(isCurrent).map(({ name }) => name);
  if (names.length === 0) return [];
  return holdfast.findings({ scan, repos: names, statuses: newOnly ? ["new"] : undefined });
}

/** One line when the run starts, and one each time that a repository moves on. */
function progressLines(): (run: Run) => void {
  let told: Map<string, RunRepo["outcome"]> | undefined;
  return ({ runId, scan, repos }) => {
    if (!told) warn(`Run ${runId} has started. It goes on if you press Ctrl-C: holdfast runs ${runId}`);
    told ??= new Map();
    for (const { name, outcome } of repos) {
      if (outcome !== (told.get(name) ?? "pending")) warn(`${scan}/${name}: ${outcome}`);
      told.set(name, outcome);
    }
  };
}

function exitCodeOfRepo({ outcome }: RunRepo): number {
  if (outcome === "failed" || outcome === "cancelled") return EXIT.failed;
  // Still running after its run has ended: it gave up its slot for a decision, and has no result yet.
  return outcome === "awaiting-decision" || outcome === "running" ? EXIT.decision : EXIT.done;
}
