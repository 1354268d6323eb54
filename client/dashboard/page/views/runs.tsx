import type { VNode } from "preact";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { Page } from "../../api/paging.ts";
import type { RepoRow, RunPage, RunRow } from "../../api/runs.ts";
import { Pager, Search, Tabs } from "../components/filters.tsx";
import { PullRequestLink } from "../components/fix.tsx";
import { Gaps, Silenced } from "../components/gaps.tsx";
import { Empty, Facts, Heading, Loaded, NoMatch } from "../components/layout.tsx";
import { Progress, RelativeTime, Status } from "../components/status.tsx";
import { type Column, FLEET_COLUMN, RowName, Table } from "../components/table.tsx";
import { useLive } from "../state/live.ts";
import { type Filters, link, type Route } from "../state/route.ts";
import { formatCost, formatDuration, formatNumber, formatTime, label } from "../text/format.ts";
import { toneOfWork } from "../text/tone.ts";

/** Returns how long a run took or has taken so far, or undefined for a run that broke off without recording its end. */
function timeTaken({ state, startedAt, endedAt }: RunRow): string | undefined {
  const end = endedAt ? Date.parse(endedAt) : (state === "running" || state === "paused") && Date.now();
  return end ? formatDuration(end - Date.parse(startedAt)) : undefined;
}

function kindOf({ gate, fix }: RunRow): string | undefined {
  if (fix) return fix.afterScan ? "fix after scan" : "fix";
  return gate && "gate";
}

const COLUMNS: Column<RunRow>[] = [
  {
    title: "Scan",
    cell: (run) => (
      <RowName
        name={run.scan}
        href={link(`runs/${run.runId}`)}
        remark={[run.runId, kindOf(run)].filter(Boolean).join(" · ")}
      />
    ),
  },
  { title: "State", cell: ({ state }) => <Status of={state} tone={toneOfWork(state)} /> },
  {
    title: "Repositories",
    class: "wide",
    cell: ({ outcomes, left }) => (
      <>
        <Progress outcomes={outcomes} />
        {left > 0 && <small>{formatNumber(left)} left the list</small>}
      </>
    ),
  },
  { title: "Started", class: "figure", cell: ({ startedAt }) => <RelativeTime at={startedAt} /> },
  { title: "Took", class: "extra figure", cell: timeTaken },
];

export function RunsView({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
  const columns = showFleet ? COLUMNS.toSpliced(1, 0, FLEET_COLUMN) : COLUMNS;
  return (
    <>
      <Heading title="Runs" />
      <Loaded live={useLive<Page<RunRow>>(`/runs${route.query}`)}>
        {(page) =>
          page.total === 0 && !route.query ? (
            <Empty icon="runs" title="No runs yet" command="holdfast scan NAME">
              A run is one pass of a scan over its repositories. Start one, or wait for its schedule.
            </Empty>
          ) : (
            <>
              <div class="toolbar">
                <Search route={route} hint="Find scan or outcome" />
              </div>
              {page.total === 0 ? (
                <NoMatch what="runs" />
              ) : (
                <Table
                  rows={page.rows}
                  columns={columns}
                  keyOf={({ runId }) => runId}
                  isUrgent={({ state }) => state === "paused"}
                />
              )}
              <Pager of={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function remarkOnRepo({ error, waiting, note, settingsChanged = [] }: RepoRow): string {
  const settings = settingsChanged.length > 0 && `Settings changed: ${settingsChanged.join(", ")}.`;
  return escapeInvisibleChars([error, waiting, note, settings].filter(Boolean).join("\n"));
}

/** A count that links to the findings that it counts. */
function Count({ of, filters, noun }: { of: number; filters: Filters; noun: string }): VNode {
  return (
    <a class="count-link" href={link("findings", filters)} aria-label={`${formatNumber(of)} ${noun}`}>
      {formatNumber(of)}
    </a>
  );
}

const OUTCOME_COLUMN: Column<RepoRow> = {
  title: "Outcome",
  cell: ({ outcome }) => <Status of={outcome} tone={toneOfWork(outcome)} />,
};

const FIX_COLUMNS: Column<RepoRow>[] = [
  {
    title: "Repository",
    cell: ({ error, ...repo }) => {
      const hasPage = repo.outcome !== "pending" && repo.outcome !== "nothing-to-fix";
      // The rest of an error may be a whole test run's output, which the fix's page shows.
      const remark = remarkOnRepo({ ...repo, error: error?.split("\n", 1)[0] ?? null });
      return <RowName name={repo.name} href={hasPage ? link(`runs/${repo.fixId}`) : undefined} remark={remark} />;
    },
  },
  OUTCOME_COLUMN,
  { title: "Pull request", cell: ({ pullRequest }) => pullRequest && <PullRequestLink to={pullRequest} /> },
];

function columnsOf({ fix, runId, fleet, scan, gate }: RunRow): Column<RepoRow>[] {
  if (fix) return FIX_COLUMNS;
  function hrefOf({ name, outcome, findings }: RepoRow): string | undefined {
    if (outcome === "awaiting-decision") return link("decisions");
    if (findings.total === 0) return undefined;
    // A gate keeps its findings apart from the scan's, so they are reached through the run.
    return link("findings", gate ? { run: runId, repo: name } : { fleet, scan, repo: name });
  }
  const changeColumn = (status: "new" | "fixed"): Column<RepoRow> => ({
    title: label(status),
    class: "extra figure",
    cell: ({ name, findings: { [status]: count } }) =>
      count > 0 && <Count of={count} filters={{ run: runId, repo: name, status }} noun={`${status} here`} />,
  });
  return [
    {
      title: "Repository",
      cell: (repo) => <RowName name={repo.name} href={hrefOf(repo)} remark={remarkOnRepo(repo)} />,
    },
    OUTCOME_COLUMN,
    { title: "Commit", class: "extra", cell: ({ commit }) => commit && <code>{commit.slice(0, 8)}</code> },
    {
      title: "Findings",
      class: "extra figure",
      cell: ({ findings }) => findings.total > 0 && formatNumber(findings.total),
    },
    changeColumn("new"),
    changeColumn("fixed"),
  ];
}

function RunFacts({ page: { run, totals } }: { page: RunPage }): VNode {
  const count = (of: number, noun: string, status?: string): VNode | false =>
    of > 0 && <Count of={of} filters={{ run: run.runId, status }} noun={noun} />;
  return (
    <Facts
      of={{
        Run: <code>{run.runId}</code>,
        Started: formatTime(run.startedAt),
        Took: timeTaken(run),
        Ref: run.gate?.ref,
        Base: run.gate?.base,
        Tokens: run.usage && formatNumber(run.usage.inputTokens + run.usage.outputTokens),
        Cost: typeof run.usage?.costUsd === "number" && formatCost(run.usage.costUsd),
        Findings: count(totals.total, "to fix"),
        New: count(totals.new, "new", "new"),
        Fixed: count(totals.fixed, "fixed", "fixed"),
      }}
    />
  );
}

export function RunView({ route }: { route: Route }): VNode {
  const live = useLive<RunPage>(`/runs/${route.id}${route.query}`);
  const state = live.error ? undefined : live.data?.run.state;
  return (
    <>
      <Heading title={live.data?.run.scan ?? "Run"} under="runs">
        {live.data?.run.fix && <span class="chip quiet">Fix run</span>}
        {state && <Status of={state} tone={toneOfWork(state)} />}
      </Heading>
      <Loaded live={live}>
        {({ run, ...page }) => (
          <>
            <RunFacts page={{ ...page, run }} />
            {run.error && <p class="banner bad">{run.error}</p>}
            {run.waiting && <p class="banner wait">{run.waiting}</p>}
            {run.warnings?.map((warning) => (
              <p key={warning} class="banner wait">
                {warning}
              </p>
            ))}
            {run.paused && (
              <p class="banner wait">
                Its provider refuses its agent, so the run is paused. <a href={link("decisions")}>See the decision</a>
              </p>
            )}
            <Gaps gaps={page.gaps} fleet={run.fleet} ofRun />
            <Silenced page={{ ...page, run }} />
            <Progress outcomes={run.outcomes} withLegend={false} />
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
