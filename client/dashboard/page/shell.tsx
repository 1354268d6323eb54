import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import type { Overview } from "../api/sessions.ts";
import { label, number } from "./format.ts";
import { Icon } from "./parts/icon.tsx";
import { Empty } from "./parts/loaded.tsx";
import { Outage } from "./parts/outage.tsx";
import { Status } from "./parts/status.tsx";
import { link, type Route, useRoute } from "./route.ts";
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
  const waiting = fault ? 0 : (data?.decisions ?? 0);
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
              {name === "decisions" && waiting > 0 && <span class="badge">{number(waiting)}</span>}
              {name === "seats" && !fault && !!data?.seats && <span class="tally">{number(data.seats)}</span>}
            </a>
          ))}
        </nav>
        <footer>
          <p class="keys">
            <kbd>1–5</kbd> Views <kbd>j k</kbd> Rows <kbd>/</kbd> Find
          </p>
          <Status of={fault ? "offline" : data ? "live" : "connecting"} />
        </footer>
      </header>
      <main ref={main} tabIndex={-1}>
        <Outage fault={fault} degraded={data?.degraded} />
        <View key={`${view}/${route.id}`} route={{ ...route, view }} showFleet={data?.fleet === null} />
      </main>
    </div>
  );
}

function View({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
  const { view, id } = route;
  if (view === "seats") return id ? <Seat id={id} /> : <Seats route={route} showFleet={showFleet} />;
  if (view === "runs") return id ? <Run route={route} /> : <Runs route={route} showFleet={showFleet} />;
  if (view === "schedules") return <Schedules showFleet={showFleet} />;
  return view === "findings" ? <Findings route={route} /> : <Decisions route={route} showFleet={showFleet} />;
}
