import type { VNode } from "preact";
import type { Page } from "../../api/paging.ts";
import type { RunRow } from "../../api/runs.ts";
import { duration, number } from "../format.ts";
import { Pager, Search } from "../parts/filters.tsx";
import { Heading } from "../parts/heading.tsx";
import { Empty, Loaded, NoMatch } from "../parts/loaded.tsx";
import { Progress } from "../parts/progress.tsx";
import { Status } from "../parts/status.tsx";
import { type Column, RowName, Table } from "../parts/table.tsx";
import { When } from "../parts/when.tsx";
import { link, type Route } from "../route.ts";
import { toneOfWork } from "../tone.ts";
import { useLive } from "../use-live.ts";
import { FLEET } from "./seats.tsx";

/** A run that broke off has no end on record. */
export function timeTaken({ state, startedAt, endedAt }: RunRow): string | undefined {
  const end = endedAt ? Date.parse(endedAt) : (state === "running" || state === "paused") && Date.now();
  return end ? duration(end - Date.parse(startedAt)) : undefined;
}

const COLUMNS: Column<RunRow>[] = [
  {
    title: "Scan",
    cell: ({ scan, runId, gate }) => (
      <RowName name={scan} href={link(`runs/${runId}`)} remark={gate ? `${runId} · gate` : runId} />
    ),
  },
  { title: "State", cell: ({ state }) => <Status of={state} tone={toneOfWork(state)} /> },
  {
    title: "Repositories",
    class: "wide",
    cell: ({ outcomes, left }) => (
      <>
        <Progress outcomes={outcomes} />
        {left > 0 && <small>{number(left)} left the list</small>}
      </>
    ),
  },
  { title: "Started", class: "figure", cell: ({ startedAt }) => <When at={startedAt} /> },
  { title: "Took", class: "extra figure", cell: timeTaken },
];

export function Runs({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
  const columns = showFleet ? COLUMNS.toSpliced(1, 0, FLEET) : COLUMNS;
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
