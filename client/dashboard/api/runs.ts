import { Hono } from "hono";
import * as z from "zod";
import type { Holdfast, RunRepo, RunSummary } from "../../index.ts";
import { type Counts, countBy, listQuery, type Page, pageOf, search } from "./paging.ts";
import { recent } from "./recent.ts";
import { bodyOf, queryOf } from "./request.ts";

/** The library calls a paused run and a repository that waits for its provider `running`. Here they are told apart. */
export type RunRow = Omit<RunSummary, "outcomes" | "state"> & {
  outcomes: Counts;
  state: RunSummary["state"] | "paused";
};
export type RepoRow = Omit<RunRepo, "outcome"> & { outcome: RunRepo["outcome"] | "waiting" };
export type RunPage = Page<RepoRow> & { run: RunRow };

/** What a person should look at comes first. */
const FIRST = ["awaiting-decision", "failed", "waiting", "running", "scanned"];
const rank = ({ outcome }: RepoRow): number => (FIRST.includes(outcome) ? FIRST.indexOf(outcome) : FIRST.length);

const stateOf = ({ state, paused }: RunSummary): RunRow["state"] => (paused ? "paused" : state);
const withWait = (repo: RunRepo): RepoRow =>
  repo.waiting && repo.outcome === "running" ? { ...repo, outcome: "waiting" } : repo;

const repoQuery = listQuery.extend({ outcome: z.string().optional() });

export function runRoutes(holdfast: Holdfast): Hono {
  const runs = recent(() => holdfast.runs());
  const schedules = recent(() => holdfast.schedules());
  const details = recent(async (runId) => {
    const { repos, ...summary } = await holdfast.run(runId);
    const rows = repos.map(withWait).sort((a, b) => rank(a) - rank(b));
    const run: RunRow = { ...summary, state: stateOf(summary), outcomes: countBy(rows, ({ outcome }) => outcome) };
    return { run, repos: rows };
  });
  const rowOf = async (run: RunSummary): Promise<RunRow> =>
    run.state === "running" ? (await details.get(run.runId)).run : { ...run, outcomes: run.outcomes ?? {} };

  return new Hono()
    .get("/runs", async (c) => {
      const { page, q } = queryOf(c, listQuery);
      const found = search(await runs.get(), q, (run) => [run.scan, run.runId, stateOf(run)]);
      const pausedFirst = found.toSorted((a, b) => Number(b.paused ?? false) - Number(a.paused ?? false));
      const shown = pageOf(pausedFirst, page);
      return c.json<Page<RunRow>>({ ...shown, rows: await Promise.all(shown.rows.map(rowOf)) });
    })
    .get("/runs/:id", async (c) => {
      const { page, q, outcome } = queryOf(c, repoQuery);
      const { run, repos } = await details.get(c.req.param("id"));
      const shown = search(repos, q, ({ name }) => [name]).filter((repo) => repo.outcome === (outcome ?? repo.outcome));
      return c.json<RunPage>({ ...pageOf(shown, page), run });
    })
    .get("/schedules", async (c) => c.json(await schedules.get()))
    .post("/schedules/:scan", async (c) => {
      const { paused } = await bodyOf(c, z.object({ paused: z.boolean() }));
      const change = holdfast[paused ? "pauseSchedule" : "resumeSchedule"](c.req.param("scan"));
      return c.json(await change.finally(schedules.forget));
    });
}
