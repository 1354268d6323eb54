import type { VNode } from "preact";
import { visibleText } from "../../../../activities/host/visible-text.ts";
import type { FindingList } from "../../api/finding-list.ts";
import type { RunPage } from "../../api/runs.ts";
import { counted, number } from "../format.ts";
import { link, queryOf } from "../route.ts";
import { useLive } from "../use-live.ts";
import { describeSuppression, placeOf } from "../words/findings.ts";
import { Icon } from "./icon.tsx";

const MOST_NAMED = 10;

/** What a run no longer reported though nobody fixed it, and the scanner's settings that changed. */
export function Silenced({ page: { run, totals, settings } }: { page: RunPage }): VNode | null {
  if (totals.silenced === 0 && settings.count === 0) return null;
  const title =
    totals.silenced > 0
      ? `${counted(totals.silenced, "finding was", "findings were")} silenced, and not fixed`
      : "The scanner's settings have changed";
  return (
    <section class="banner gaps wait" aria-label="Silenced">
      <Icon name="alert" />
      <div>
        <strong>{title}</strong>
        <ul>
          {totals.silenced > 0 && <Named runId={run.runId} since={run.startedAt} />}
          {settings.repos.map(({ name, files }) => (
            <li key={name}>
              Settings changed in <b>{visibleText(name)}</b>: <code>{visibleText(files.join(", "))}</code>
            </li>
          ))}
          {settings.count > settings.repos.length && (
            <li>Settings changed in {number(settings.count - settings.repos.length)} more, as their rows say.</li>
          )}
        </ul>
      </div>
    </section>
  );
}

function Named({ runId, since }: { runId: string; since: string }): VNode {
  const filters = { run: runId, status: "suppressed", "suppressed-in": "repository", since };
  const { data, fault } = useLive<FindingList>(`/findings${queryOf(filters)}`, { everyMs: 10_000 });
  return (
    <>
      {data?.rows.slice(0, MOST_NAMED).map((finding) => (
        <li key={finding.id}>
          <b>{visibleText(finding.repo)}</b> <code>{placeOf(finding)}</code> {visibleText(finding.rule)}
          <small> · {describeSuppression(finding)}</small>
        </li>
      ))}
      {!data && fault && <li>{fault.message}</li>}
      {data && data.total > MOST_NAMED && (
        <li>
          <a href={link("findings", filters)}>See all {number(data.total)}</a>
        </li>
      )}
    </>
  );
}
