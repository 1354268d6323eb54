import type { VNode } from "preact";
import type { Counts } from "../../api/paging.ts";
import type { SeatPage } from "../../api/sessions.ts";
import { Pager, Search, Tabs } from "../components/filters.tsx";
import { Empty, Heading, Loaded, NoMatch } from "../components/layout.tsx";
import { SeatTable } from "../components/seat-table.tsx";
import { useLive } from "../state/live.ts";
import type { Route } from "../state/route.ts";

/** Sorts the tabs: "Needs you" comes first, and the others follow by name. */
function sortTabs({ "needs-you": needing, ...others }: Counts): Counts {
  return { ...(needing && { "needs-you": needing }), ...Object.fromEntries(Object.entries(others).sort()) };
}

export function SeatsView({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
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
                <Tabs route={route} filter="state" counts={sortTabs(page.groups)} first={["All", page.all]} />
                <Search route={route} hint="Find a seat" />
              </div>
              {page.total === 0 ? <NoMatch what="seats" /> : <SeatTable seats={page.rows} showFleet={showFleet} />}
              <Pager of={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
