import { stripControls } from "../../../activities/platform/index.ts";
import { countOutcomes } from "../../../activities/scans/index.ts";
import type { RepoOutcome } from "../../../workflows/contract/index.ts";
import { formatOutcomes } from "../output/format.ts";
import { warn } from "../output/print.ts";

const BAR_WIDTH = 24;
const MAX_NAMED_REPOS = 5;

interface RepoProgress {
  name: string;
  outcome: RepoOutcome;
  waiting?: string | null;
}

/** What a scan's run and a fix run have in common. */
export interface RunProgress {
  runId: string | null;
  scan: string;
  startedAt: string;
  waiting?: string;
  repos: readonly RepoProgress[];
}

/** Shows a run's progress on standard error. */
export interface ProgressDisplay {
  show(run: RunProgress): void;
  /** Erases the progress block, and leaves the cursor where the next output belongs. */
  clear(): void;
}

export function createRunProgress(): ProgressDisplay {
  const { stderr } = process;
  const isLive = stderr.isTTY && process.env.TERM !== "dumb";
  // A terminal gets a permanent line only for trouble, because its redrawn progress block shows the other outcomes.
  const deservesLine = ({ outcome }: RepoProgress): boolean =>
    isLive
      ? ["failed", "rejected", "awaiting-decision"].includes(outcome)
      : !["unchanged", "nothing-to-fix"].includes(outcome);
  const statusOf = ({ outcome, waiting }: RepoProgress): string => waiting ?? outcome;
  let lastStatuses: string[] | undefined;
  let lastWait: string | undefined;
  let drawn: string[] = [];

  function draw(lines: string[]): void {
    if (lines.join("\n") === drawn.join("\n")) return;
    const erase = drawn.length > 0 ? `\r\x1b[${drawn.length}A\x1b[J` : "";
    // Turn the terminal's wrapping off while drawing, because a line that took two rows would be only half erased.
    stderr.write(`${erase}\x1b[?7l${lines.map((line) => `${line}\n`).join("")}\x1b[?7h`);
    drawn = lines;
  }

  return {
    show(run) {
      const updates = run.repos
        .filter(
          (repo, index) =>
            statusOf(repo) !== (lastStatuses?.[index] ?? "pending") && (repo.waiting || deservesLine(repo)),
        )
        .map((repo) => `${run.scan}/${repo.name}: ${statusOf(repo)}`);
      if (run.waiting && run.waiting !== lastWait) updates.push(`${run.scan}: ${run.waiting}`);
      lastWait = run.waiting;
      if (!lastStatuses) updates.unshift(`Run ${run.runId} has started. Ctrl-C leaves it running.`);
      lastStatuses = run.repos.map(statusOf);
      if (updates.length > 0) {
        draw([]);
        warn(updates.join("\n"));
      }
      if (isLive) draw(progressBlock(run, Date.now()));
    },
    clear: () => draw([]),
  };
}

function progressBlock({ scan, repos, startedAt }: RunProgress, now: number): string[] {
  const seconds = `${Math.max(0, Math.floor((now - Date.parse(startedAt)) / 1000))}s`;
  if (repos.length === 0) return [`${scan}: reading its list of repositories  ${seconds}`];
  const running = repos.filter(({ outcome }) => outcome === "running");
  const done = repos.filter(({ outcome }) => outcome !== "running" && outcome !== "pending");
  const bar = "#".repeat(Math.floor((BAR_WIDTH * done.length) / repos.length)).padEnd(BAR_WIDTH, "-");
  return [
    `${scan} [${bar}] ${done.length}/${repos.length}  ${seconds}  ${formatOutcomes(countOutcomes(done))}`,
    ...running.slice(0, MAX_NAMED_REPOS).map(({ name }) => `  ${stripControls(name).replace(/\s+/g, " ")}`),
    ...(running.length > MAX_NAMED_REPOS ? [`  and ${running.length - MAX_NAMED_REPOS} more`] : []),
  ];
}
