import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Finding, Trend } from "../../../index.ts";
import type { FindingPage } from "../../api/findings.ts";
import { Choose, Pager, Search, Tabs } from "../parts/filters.tsx";
import { FindingRow } from "../parts/finding-row.tsx";
import { Heading } from "../parts/heading.tsx";
import { Icon } from "../parts/icon.tsx";
import { Empty, Loaded, NoMatch, Refusal } from "../parts/loaded.tsx";
import { TrendChart } from "../parts/trend-chart.tsx";
import { type Route, setFilters } from "../route.ts";
import { useChange } from "../use-change.ts";
import { useLive } from "../use-live.ts";

const LEVELS: [string, string][] = [
  ["", "All levels"],
  ["warning", "Warning and up"],
  ["error", "Errors only"],
];

export function Findings({ route }: { route: Route }): VNode {
  const { scan, repo } = route.filters;
  const live = useLive<FindingPage>(`/findings${route.query}`, { everyMs: 5000 });
  const { data: trends = [] } = useLive<Trend[]>("/trend", { everyMs: 10_000 });
  const charts = trends
    .filter((trend) => !repo && trend.scan === (scan ?? trend.scan))
    .filter(({ runs }) => runs.some((run) => run.open + run.new + run.fixed > 0));
  return (
    <>
      <Heading title="Findings" />
      <Lost warnings={live.data?.lost ?? []} />
      <Loaded live={live}>
        {(page) =>
          page.scans.length === 0 ? (
            <Empty icon="findings" title="No findings" command="holdfast scan NAME">
              What your scans report is kept here, with what is new and what has been fixed.
            </Empty>
          ) : (
            <>
              {charts.length > 0 && (
                <div class="trends">
                  {charts.map((trend) => (
                    <TrendChart key={trend.scan} trend={trend} />
                  ))}
                </div>
              )}
              <Toolbar route={route} page={page} />
              <List route={route} page={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Lost({ warnings: [first, ...others] }: { warnings: string[] }): VNode | null {
  if (!first) return null;
  return (
    <div class="banner bad" role="alert">
      <Icon name="alert" />
      <p>
        {first}
        {others.length > 0 && ` (and ${others.length} more: holdfast doctor)`}
      </p>
    </div>
  );
}

function Toolbar({ route, page: { statuses, scans } }: { route: Route; page: FindingPage }): VNode {
  const { new: added = 0, open = 0, fixed = 0, suppressed = 0 } = statuses;
  const { repo } = route.filters;
  const scanOptions = scans.map((name): [string, string] => [name, name]);
  return (
    <div class="toolbar">
      <Tabs route={route} filter="status" first={["To fix", added + open]} counts={{ new: added, fixed, suppressed }} />
      {repo && (
        <button type="button" aria-label={`Not only ${repo}`} onClick={() => setFilters({ repo: undefined })}>
          {repo} ×
        </button>
      )}
      <Choose route={route} filter="scan" options={[["", "All scans"], ...scanOptions]} />
      <Choose route={route} filter="level" options={LEVELS} />
      <Search route={route} hint="Find text, rule or path" />
    </div>
  );
}

function List({ route, page }: { route: Route; page: FindingPage }): VNode {
  const [changed, setChanged] = useState<Finding>();
  const { fault, ask } = useChange<Finding>();
  const undo = async (id: string): Promise<void> =>
    setChanged((await ask(`/findings/${id}/suppression`, { undo: true })) ?? changed);
  return (
    <>
      {page.total > 0 ? (
        <ul class="card">
          {page.rows.map((finding) => (
            <FindingRow key={finding.id} finding={finding} onChanged={setChanged} />
          ))}
        </ul>
      ) : route.query ? (
        <NoMatch what="findings" />
      ) : (
        <Empty icon="check" title="Nothing to fix">
          Every finding is fixed or suppressed.
        </Empty>
      )}
      <Pager of={page} />
      {changed?.status === "suppressed" && (
        <div class="toast" role="status">
          <span>Suppressed {changed.id.slice(0, 8)}.</span>
          <Refusal fault={fault} />
          <button type="button" onClick={() => undo(changed.id)}>
            Undo
          </button>
          <button type="button" onClick={() => setChanged(undefined)}>
            Close
          </button>
        </div>
      )}
    </>
  );
}
