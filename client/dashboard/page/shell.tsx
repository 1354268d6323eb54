import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Overview } from "../api/sessions.ts";
import { counted, label, number } from "./format.ts";
import { Icon } from "./parts/icon.tsx";
import { Empty } from "./parts/loaded.tsx";
import { Outage } from "./parts/outage.tsx";
import { Status } from "./parts/status.tsx";
import { link, type Route, useRoute } from "./route.ts";
import { IsHealthy } from "./use-change.ts";
import { useLive } from "./use-live.ts";
import { Decisions } from "./views/decisions.tsx";
import { Findings } from "./views/findings.tsx";
import { Run } from "./views/run.tsx";
import { Runs } from "./views/runs.tsx";
import { Schedules } from "./views/schedules.tsx";
import { Seat } from "./views/seat.tsx";
import { Seats } from "./views/seats.tsx";

const VIEWS = ["decisions", "seats", "runs", "schedules", "findings"] as const;

export function Shell(): VNode {
  const route = useRoute();
  const view = VIEWS.find((name) => name === route.view) ?? "decisions";
  const { data, fault } = useLive<Overview>("/overview", { whenHidden: true });
  const now = fault ? undefined : data;
  const waiting = now?.needing.sessions ?? 0;
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${label(view)} · ${data?.fleet ?? "Holdfast"}`;
  }, [waiting, view, data?.fleet]);
  // As after a page load, the next Tab goes to the view's first control.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view, route.id]);

  if (fault?.code === "unauthorized") {
    return (
      <main class="alone">
        <Empty icon="lock" title="This page needs its link" command="holdfast dashboard">
          Open the link that the command printed. It holds a token, which is new each time the dashboard starts.
        </Empty>
      </main>
    );
  }
  return (
    <div class="shell">
      <header class="side">
        <div class="brand">
          <Icon name="anchor" />
          <strong>Holdfast</strong>
          <span>{data && (data.fleet ?? "all fleets")}</span>
        </div>
        <nav aria-label="Views">
          {VIEWS.map((name) => (
            <a key={name} href={link(name)} aria-current={name === view ? "page" : undefined}>
              <Icon name={name} />
              {label(name)}
              {name === "decisions" && <Badge count={now?.decisions} />}
              {name === "seats" && <Badge count={now?.needing.seats} otherwise={now?.seats} />}
            </a>
          ))}
        </nav>
        <footer>
          <p class="keys">
            <kbd>1–5</kbd> Views <kbd>j k</kbd> Rows <kbd>/</kbd> Find
            {view === "findings" && (
              <>
                <kbd>x</kbd> Select <kbd>s</kbd> Suppress
              </>
            )}
          </p>
          <Status of={fault ? "offline" : data ? "live" : "connecting"} />
        </footer>
      </header>
      <main ref={main} tabIndex={-1}>
        <IsHealthy.Provider value={!fault && !data?.degraded}>
          <Outage fault={fault} degraded={data?.degraded} />
          <View key={`${view}/${route.id}`} route={{ ...route, view }} overview={data} />
        </IsHealthy.Provider>
      </main>
    </div>
  );
}

/** How many need a person. Where none does, it may give a plain total. */
function Badge({ count, otherwise }: { count?: number; otherwise?: number }): VNode | null {
  if (!count) return otherwise ? <span class="tally">{number(otherwise)}</span> : null;
  return (
    <span class="badge" title={counted(count, "needs you", "need you")}>
      {number(count)}
    </span>
  );
}

function View({ route, overview }: { route: Route; overview: Overview | undefined }): VNode {
  const { view, id } = route;
  const showFleet = overview?.fleet === null;
  if (view === "seats") return id ? <Seat route={route} /> : <Seats route={route} showFleet={showFleet} />;
  if (view === "runs") return id ? <Run route={route} /> : <Runs route={route} showFleet={showFleet} />;
  if (view === "schedules") return <Schedules showFleet={showFleet} />;
  if (view === "findings") return <Findings route={route} />;
  const others = overview ? overview.needing.sessions - overview.decisions : 0;
  return <Decisions route={route} showFleet={showFleet} others={others} />;
}
