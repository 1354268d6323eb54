import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { runOfSession } from "../../../workflows/contract/index.ts";
import type { Overview } from "../api/sessions.ts";
import { Icon } from "./components/icon.tsx";
import { Empty, ErrorMessage } from "./components/layout.tsx";
import { Status } from "./components/status.tsx";
import { IsHealthy, useLive, useMutation } from "./state/live.ts";
import type { ApiError } from "./state/request.ts";
import { link, type Route, useRoute } from "./state/route.ts";
import { formatCount, formatNumber, label } from "./text/format.ts";
import { DecisionsView } from "./views/decisions.tsx";
import { FindingsView } from "./views/findings.tsx";
import { FixView } from "./views/fix.tsx";
import { RunsView, RunView } from "./views/runs.tsx";
import { SchedulesView } from "./views/schedules.tsx";
import { SeatView } from "./views/seat.tsx";
import { SeatsView } from "./views/seats.tsx";

const VIEWS = ["decisions", "seats", "runs", "schedules", "findings"] as const;

/** The whole page: the navigation, the outage banner, and the view that the URL names. */
export function Shell(): VNode {
  const route = useRoute();
  const view = VIEWS.find((name) => name === route.view) ?? "decisions";
  const { data, error } = useLive<Overview>("/overview", { whenHidden: true });
  const current = error ? undefined : data;
  const waiting = current?.needing.sessions ?? 0;
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${label(view)} · ${data?.fleet ?? "Holdfast"}`;
  }, [waiting, view, data?.fleet]);
  // Move the focus as a page load would, so that the next Tab reaches the view's first control.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [view, route.id]);

  if (error?.code === "unauthorized") {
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
              {name === "decisions" && <Badge count={current?.decisions} />}
              {name === "seats" && <Badge count={current?.needing.seats} otherwise={current?.seats} />}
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
          <Status of={error ? "offline" : data ? "live" : "connecting"} />
        </footer>
      </header>
      <main ref={main} tabIndex={-1}>
        <IsHealthy.Provider value={!error && !data?.degraded}>
          <Outage error={error} degraded={data?.degraded} />
          <View key={`${view}/${route.id}`} route={{ ...route, view }} overview={data} />
        </IsHealthy.Provider>
      </main>
    </div>
  );
}

/** Shows how many items need a person or, if none does, the plain total in `otherwise`. */
function Badge({ count, otherwise }: { count?: number; otherwise?: number }): VNode | null {
  if (!count) return otherwise ? <span class="tally">{formatNumber(otherwise)}</span> : null;
  return (
    <span class="badge" title={formatCount(count, "needs you", "need you")}>
      {formatNumber(count)}
    </span>
  );
}

function View({ route, overview }: { route: Route; overview: Overview | undefined }): VNode {
  const { view, id } = route;
  const showFleet = overview?.fleet === null;
  if (view === "seats") return id ? <SeatView route={route} /> : <SeatsView route={route} showFleet={showFleet} />;
  // A fix's id is that of its session, which begins with its run's.
  if (view === "runs" && id && (runOfSession(id) ?? id) !== id) return <FixView route={route} />;
  if (view === "runs") return id ? <RunView route={route} /> : <RunsView route={route} showFleet={showFleet} />;
  if (view === "schedules") return <SchedulesView showFleet={showFleet} />;
  if (view === "findings") return <FindingsView route={route} />;
  const others = overview ? overview.needing.withoutDecision : 0;
  return <DecisionsView route={route} showFleet={showFleet} others={others} />;
}

function describeOutage(error: ApiError | undefined): [title: string, text: string] {
  if (!error)
    return ["Part of the engine is down", "Until it is back, this page may lag, and answers and messages wait."];
  if (error.code === "engine-not-running") {
    return ["The engine is not running", "Live sandboxes go on, but nothing is restarted, delivered or scheduled."];
  }
  if (error.code === "gone") {
    return ["The dashboard has stopped", "Your fleet does not depend on it. For a new link, run: holdfast dashboard"];
  }
  return ["Holdfast does not answer", error.message];
}

function Outage({ error, degraded }: { error?: ApiError; degraded?: boolean }): VNode | null {
  const start = useMutation();
  if (!error && !degraded) return null;
  const [title, text] = describeOutage(error);
  return (
    <div class={`banner ${error ? "bad" : "wait"}`} role="alert">
      <Icon name="alert" />
      <div>
        <strong>{title}</strong>
        <p>{text}</p>
        <ErrorMessage error={start.error} />
      </div>
      {(!error || error.code === "engine-not-running") && (
        <button type="button" aria-disabled={start.busy} onClick={() => start.submit("/engine/start", {})}>
          {start.busy ? "Starting…" : "Start the engine"}
        </button>
      )}
    </div>
  );
}
