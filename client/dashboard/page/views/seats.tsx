import type { VNode } from "preact";
import type { SessionStatus } from "../../../index.ts";
import type { SeatPage } from "../../api/sessions.ts";
import { label } from "../format.ts";
import { Pager, Search, Tabs } from "../parts/filters.tsx";
import { Heading } from "../parts/heading.tsx";
import { Empty, Loaded, NoMatch } from "../parts/loaded.tsx";
import { Status, toneOf } from "../parts/status.tsx";
import { type Column, RowName, Table } from "../parts/table.tsx";
import { link, type Route } from "../route.ts";
import { useLive } from "../use-live.ts";

export const remarkOn = ({ note, failedSteps }: SessionStatus): string | null =>
  note ?? (failedSteps.length > 0 ? `Setup failed in: ${failedSteps.join(", ")}.` : null);

export function Activity({ of }: { of: SessionStatus["activity"] }): VNode {
  return <span class={`chip ${toneOf(of)}`}>{label(of)}</span>;
}

const COLUMNS: Column<SessionStatus>[] = [
  {
    title: "Seat",
    cell: (seat) => (
      <RowName
        name={seat.name}
        href={link(`seats/${seat.sessionId}`)}
        remark={remarkOn(seat)?.split(/ Its last output:|\n/)[0]}
      />
    ),
  },
  { title: "State", cell: ({ state }) => <Status of={state} /> },
  { title: "Activity", cell: ({ activity }) => activity !== "unknown" && <Activity of={activity} /> },
  { title: "Agent", class: "extra", cell: ({ agent }) => agent },
  { title: "Restarts", class: "extra figure", cell: ({ restarts }) => restarts },
  { title: "Queued", class: "extra figure", cell: ({ queued }) => queued },
];

export const FLEET: Column<{ fleet: string }> = { title: "Fleet", class: "extra", cell: ({ fleet }) => fleet };

export function Seats({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
  const columns = showFleet ? COLUMNS.toSpliced(1, 0, FLEET) : COLUMNS;
  return (
    <>
      <Heading title="Seats" />
      <Loaded live={useLive<SeatPage>(`/seats${route.query}`)}>
        {(page) =>
          page.total === 0 && !route.query ? (
            <Empty icon="seats" title="No seats yet" command="holdfast up">
              A seat is a long-lived agent or command. Declare some in the fleet file, and start them.
            </Empty>
          ) : (
            <>
              <div class="toolbar">
                <Tabs route={route} filter="state" counts={Object.fromEntries(Object.entries(page.states).sort())} />
                <Search route={route} hint="Find a seat" />
              </div>
              {page.total === 0 ? (
                <NoMatch what="seats" />
              ) : (
                <Table rows={page.rows} columns={columns} keyOf={({ sessionId }) => sessionId} />
              )}
              <Pager of={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
