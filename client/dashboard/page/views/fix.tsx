import type { VNode } from "preact";
import { useEffect } from "preact/hooks";
import { escapeControlChars } from "../../../../activities/platform/index.ts";
import type { ShownFix } from "../../api/fixes.ts";
import { PatchReview, PullRequestLink } from "../components/fix.tsx";
import { Facts, Heading, Loaded } from "../components/layout.tsx";
import { Status } from "../components/status.tsx";
import { useLive } from "../state/live.ts";
import { request } from "../state/request.ts";
import { link, type Route } from "../state/route.ts";
import { summarizeFix } from "../text/fixes.ts";
import { formatCost, formatNumber } from "../text/format.ts";
import { toneOfWork } from "../text/tone.ts";

/** The page of one repository in a fix run. Unlike its session's page, it lasts as long as the run is kept. */
export function FixView({ route }: { route: Route }): VNode {
  const live = useLive<ShownFix>(`/fixes/${route.id}`);
  const current = live.error ? undefined : live.data;
  return (
    <>
      <Heading title={live.data ? `${live.data.scan}/${live.data.name}` : "Fix"} under="runs">
        {current && <Status of={current.outcome} tone={toneOfWork(current.outcome)} />}
      </Heading>
      <Loaded live={live}>
        {(fix) => (
          <>
            <Facts
              of={{
                "Pull request": fix.pullRequest && <PullRequestLink to={fix.pullRequest} />,
                Fix: <code>{fix.id}</code>,
                Run: (
                  <a href={link(`runs/${fix.runId}`)}>
                    <code>{fix.runId}</code>
                  </a>
                ),
                "Selected findings": fix.counts.selected > 0 && formatNumber(fix.counts.selected),
                Attempts: fix.attempts > 0 && formatNumber(fix.attempts),
                Cost: typeof fix.usage?.costUsd === "number" && formatCost(fix.usage.costUsd),
              }}
            />
            {fix.error && <p class="banner bad">{escapeControlChars(fix.error)}</p>}
            {fix.waiting && <p class="banner held">{escapeControlChars(fix.waiting)}</p>}
            {fix.note && <p class="banner quiet">{escapeControlChars(fix.note)}</p>}
            {fix.outcome === "awaiting-decision" && (
              <p class="banner wait">
                It waits for a person. <a href={link(`seats/${fix.id}`)}>See the decision</a>
              </p>
            )}
            {fix.commit && <PatchReview fix={fix} summary={summarizeFix(fix)} />}
          </>
        )}
      </Loaded>
    </>
  );
}

/** Leads from the page of a session that has ended to the page of its fix, if it was a fix's session. */
export function RedirectToFix({ sessionId }: { sessionId: string }): null {
  useEffect(() => {
    const from = location.hash;
    request<ShownFix>(`/fixes/${sessionId}`, {}).then(
      () => location.hash === from && location.replace(link(`runs/${sessionId}`)),
      // For any other session, the page goes on saying that it has ended.
      () => {},
    );
  }, [sessionId]);
  return null;
}
