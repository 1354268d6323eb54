import type { VNode } from "preact";
import type { RepoRow, RunPage, RunRow } from "../../api/runs.ts";
import { clock, dollars, number } from "../format.ts";
import { Pager, Search, Tabs } from "../parts/filters.tsx";
import { Facts, Heading } from "../parts/heading.tsx";
import { Loaded, NoMatch } from "../parts/loaded.tsx";
import { Progress } from "../parts/progress.tsx";
import { Status } from "../parts/status.tsx";
import { type Column, RowName, Table } from "../parts/table.tsx";
import { link, type Route } from "../route.ts";
import { toneOfWork } from "../tone.ts";
import { useLive } from "../use-live.ts";
import { timeTaken } from "./runs.tsx";

const remarkOn = ({ error, waiting, note }: RepoRow): string => [error, waiting, note].filter(Boolean).join("\n");

function columnsOf({ scan, gate }: RunRow): Column<RepoRow>[] {
  function hrefOf({ name, outcome, findings }: RepoRow): string | undefined {
    if (outcome === "awaiting-decision") return link("decisions");
    // A gate's findings are its own, and not among those of the scan.
    return findings.total > 0 && !gate ? link("findings", { scan, repo: name }) : undefined;
  }
  const count = (value: number): string => (value ? number(value) : "");
  return [
    { title: "Repository", cell: (repo) => <RowName name={repo.name} href={hrefOf(repo)} remark={remarkOn(repo)} /> },
    { title: "Outcome", cell: ({ outcome }) => <Status of={outcome} tone={toneOfWork(outcome)} /> },
    { title: "Commit", class: "extra", cell: ({ commit }) => commit && <code>{commit.slice(0, 8)}</code> },
    { title: "Findings", class: "extra figure", cell: ({ findings }) => count(findings.total) },
    { title: "New", class: "extra figure", cell: ({ findings }) => count(findings.new) },
    { title: "Fixed", class: "extra figure", cell: ({ findings }) => count(findings.fixed) },
  ];
}

export function Run({ route }: { route: Route }): VNode {
  const live = useLive<RunPage>(`/runs/${route.id}${route.query}`);
  const state = live.fault ? undefined : live.data?.run.state;
  return (
    <>
      <Heading title={live.data?.run.scan ?? "Run"} under="runs">
        {state && <Status of={state} tone={toneOfWork(state)} />}
      </Heading>
      <Loaded live={live}>
        {({ run, ...page }) => (
          <>
            <Facts
              of={{
                Run: <code>{run.runId}</code>,
                Started: clock(run.startedAt),
                Took: timeTaken(run),
                Ref: run.gate?.ref,
                Base: run.gate?.base,
                Tokens: run.usage && number(run.usage.inputTokens + run.usage.outputTokens),
                Cost: typeof run.usage?.costUsd === "number" && dollars(run.usage.costUsd),
              }}
            />
            {run.error && <p class="banner bad">{run.error}</p>}
            {run.waiting && <p class="banner wait">{run.waiting}</p>}
            {run.paused && (
              <p class="banner wait">
                Its provider refuses its agent, so the run is paused. <a href={link("decisions")}>See the decision</a>
              </p>
            )}
            <Progress outcomes={run.outcomes} inWords={false} />
            <div class="toolbar">
              <Tabs route={route} filter="outcome" counts={run.outcomes} />
              <Search route={route} hint="Find a repository" />
            </div>
            {page.total > 0 && <Table rows={page.rows} columns={columnsOf(run)} keyOf={({ name }) => name} />}
            {page.total === 0 && route.query && <NoMatch what="repositories" />}
            <Pager of={page} />
          </>
        )}
      </Loaded>
    </>
  );
}
