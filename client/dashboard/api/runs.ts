import { Hono } from "hono";
import * as z from "zod";
import { isCovered } from "../../../activities/scans/index.ts";
import type { RepoOutcome } from "../../../workflows/contract/index.ts";
import { fixIdOf } from "../../fixes/read-fixes.ts";
import { describeUnlistedRepos, findRunGaps } from "../../scans/gaps.ts";
import type { AnyRun, AnyRunRepo, RunSummary } from "../../scans/runs.ts";
import type { Holdfast } from "../../types/holdfast.ts";
import { createCache } from "./cache.ts";
import { type ShownGap, toShownGap } from "./gaps.ts";
import { type Counts, countBy, listQuery, type Page, paginate, searchRows } from "./paging.ts";
import { parseBody, parseQuery } from "./request.ts";

/**
 * A run with finer states than the library's. The library reports a paused run, and a repository that waits for its
 * provider, as `running`; a run that missed something as `finished`; and a repository with a partial report as
 * `scanned`.
 */
export type RunRow = Omit<RunSummary, "outcomes" | "state" | "left"> & {
  outcomes: Counts;
  state: RunSummary["state"] | "paused" | "incomplete";
  /** How many repositories have left the scan's list since the previous run. */
  left: number;
};
export type RepoRow = Omit<AnyRunRepo, "outcome"> & {
  outcome: AnyRunRepo["outcome"] | "waiting" | "partial";
  /** Set in a fix run. */
  fixId?: string;
};

interface RunFacts {
  run: RunRow;
  gaps: ShownGap[];
  totals: { total: number; new: number; fixed: number; silenced: number; ignored: number };
  /**
   * The first few repositories in which `ignore` kept findings from being new. `keptAt` equals those findings' `since`.
   */
  ignoredIn: Pick<AnyRunRepo, "name" | "keptAt">[];
  /** The first few repositories in which the scanner's settings files changed, and how many there are. */
  settings: { repos: { name: string; files: string[] }[]; count: number };
}
export type RunPage = Page<RepoRow> & RunFacts;

const MAX_NAMED_REPOS = 10;
const MISSED_OUTCOMES = ["failed", "over-budget", "awaiting-decision"] as const;

/** The outcomes that sort first, because a person should look at them. */
const OUTCOME_ORDER = [
  "awaiting-decision",
  "failed",
  "rejected",
  "partial",
  "waiting",
  "running",
  "scanned",
  "published",
  "verified",
  "deferred",
  "discarded",
];
function rank({ outcome, unanalysed, silenced, ignored, settingsChanged }: RepoRow): number {
  const position = OUTCOME_ORDER.includes(outcome) ? OUTCOME_ORDER.indexOf(outcome) : OUTCOME_ORDER.length;
  return 2 * position + Number(!unanalysed?.length && !silenced && !ignored && !settingsChanged?.length);
}

function stateOf({ state, paused, outcomes = {}, partial, unanalysed, left }: RunSummary): RunRow["state"] {
  if (paused) return "paused";
  const hasMissed = partial || unanalysed || left?.length || MISSED_OUTCOMES.some((outcome) => outcomes[outcome]);
  return state === "finished" && hasMissed ? "incomplete" : state;
}

function runRowOf(run: RunSummary): RunRow {
  const { partial = 0, outcomes: { scanned = 0, ...others } = {} } = run;
  const counts = Object.entries({ scanned: scanned - partial, partial, ...others }).filter(([, count]) => count > 0);
  return { ...run, state: stateOf(run), outcomes: Object.fromEntries(counts), left: run.left?.length ?? 0 };
}

function repoRowOf(repo: AnyRunRepo): RepoRow {
  if (repo.partial) return { ...repo, outcome: "partial" };
  return repo.waiting && repo.outcome === "running" ? { ...repo, outcome: "waiting" } : repo;
}

function detailsOf({ repos, ...summary }: AnyRun): RunFacts & { repos: RepoRow[] } {
  const { runId, fix } = summary;
  const rows = repos
    .map((repo, index) => ({ ...repoRowOf(repo), fixId: fix && fixIdOf({ runId, index }) }))
    .sort((a, b) => rank(a) - rank(b));
  const sum = (count: (repo: AnyRunRepo) => number): number =>
    repos.filter(isCovered).reduce((total, repo) => total + count(repo), 0);
  const changed = repos.flatMap(({ name, settingsChanged: files = [] }) => (files.length > 0 ? { name, files } : []));
  // The page's heading already shows that a run is unfinished. No finding goes missing because a fix has failed.
  const gaps = fix ? [] : findRunGaps(summary, repos, undefined).filter(({ kind }) => kind !== "unfinished");
  const partial = repos.filter((repo) => repo.partial).length;
  const unanalysed = repos.filter((repo) => repo.unanalysed?.length).length;
  return {
    run: { ...runRowOf({ ...summary, partial, unanalysed }), outcomes: countBy(rows, ({ outcome }) => outcome) },
    repos: rows,
    gaps: [...gaps, ...describeUnlistedRepos(summary)].map(toShownGap),
    totals: {
      total: sum(({ findings }) => findings.total),
      new: sum(({ findings }) => findings.new),
      fixed: sum(({ findings }) => findings.fixed),
      silenced: sum(({ silenced = 0 }) => silenced),
      ignored: sum(({ ignored = 0 }) => ignored),
    },
    ignoredIn: repos
      .flatMap(({ name, keptAt, ignored }) => (ignored ? { name, keptAt } : []))
      .slice(0, MAX_NAMED_REPOS),
    settings: { repos: changed.slice(0, MAX_NAMED_REPOS), count: changed.length },
  };
}

const repoQuery = listQuery.extend({ outcome: z.string().optional() });

export function runRoutes(holdfast: Holdfast): Hono {
  const runs = createCache(() => holdfast.runs());
  const schedules = createCache(() => holdfast.schedules());
  const details = createCache(async (runId) => detailsOf(await holdfast.run<RepoOutcome>(runId)));
  const rowOf = async (run: RunSummary): Promise<RunRow> =>
    run.state === "running" ? (await details.get(run.runId)).run : runRowOf(run);

  return new Hono()
    .get("/runs", async (c) => {
      const { page, q } = parseQuery(c, listQuery);
      const found = searchRows(await runs.get(), q, (run) => {
        const { scan, runId, state, outcomes } = runRowOf(run);
        return [scan, runId, run.state, state, run.fix ? "fix" : null, ...Object.keys(outcomes)];
      });
      const pausedFirst = found.toSorted((a, b) => Number(b.paused ?? false) - Number(a.paused ?? false));
      const shown = paginate(pausedFirst, page);
      return c.json<Page<RunRow>>({ ...shown, rows: await Promise.all(shown.rows.map(rowOf)) });
    })
    .get("/runs/:id", async (c) => {
      const { page, q, outcome } = parseQuery(c, repoQuery);
      const { repos, ...facts } = await details.get(c.req.param("id"));
      const shown = searchRows(repos, q, ({ name }) => [name]).filter(
        (repo) => repo.outcome === (outcome ?? repo.outcome),
      );
      return c.json<RunPage>({ ...paginate(shown, page), ...facts });
    })
    .get("/schedules", async (c) => c.json(await schedules.get()))
    .post("/schedules/:scan", async (c) => {
      const { paused } = await parseBody(c, z.object({ paused: z.boolean() }));
      const change = holdfast[paused ? "pauseSchedule" : "resumeSchedule"](c.req.param("scan"));
      return c.json(await change.finally(schedules.clear));
    });
}
