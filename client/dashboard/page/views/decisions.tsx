import type { VNode } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Decided } from "../../../index.ts";
import type { Page } from "../../api/paging.ts";
import type { Waiting } from "../../api/sessions.ts";
import { counted } from "../format.ts";
import { Answer, explainOutcome, reasonOf } from "../parts/answer.tsx";
import { Pager } from "../parts/filters.tsx";
import { Heading } from "../parts/heading.tsx";
import { Icon } from "../parts/icon.tsx";
import { Empty, Loaded } from "../parts/loaded.tsx";
import { Terminal } from "../parts/terminal.tsx";
import { When } from "../parts/when.tsx";
import { link, type Route } from "../route.ts";
import { useLive } from "../use-live.ts";

export function Decisions({ route, showFleet }: { route: Route; showFleet: boolean }): VNode {
  const live = useLive<Page<Waiting>>(`/decisions${route.query}`);
  return (
    <>
      <Heading title="Decisions">
        {!!live.data?.total && <p>{counted(live.data.total, "session waits", "sessions wait")} for you</p>}
      </Heading>
      <Loaded live={live}>{(page) => <Inbox key={page.page} page={page} showFleet={showFleet} />}</Loaded>
    </>
  );
}

/** A card stays once it is answered, here or elsewhere. If it went, another's buttons would slide under the pointer. */
function Inbox({ page, showFleet }: { page: Page<Waiting>; showFleet: boolean }): VNode {
  const seen = useRef(new Map<string, Waiting>()).current;
  for (const decision of page.rows) seen.set(decision.id, decision);
  if (seen.size === 0) {
    return (
      <Empty icon="check" title="Nothing awaits a decision">
        When a conversation cannot be resumed, its session waits here and nothing starts until you choose.
      </Empty>
    );
  }
  return (
    <>
      {[...seen.values()].map((decision) => (
        <Card key={decision.id} decision={decision} isOpen={page.rows.includes(decision)} showFleet={showFleet} />
      ))}
      <Pager of={page} />
    </>
  );
}

function Card({ decision, isOpen, showFleet }: { decision: Waiting; isOpen: boolean; showFleet: boolean }): VNode {
  const { fleet, name, sessionId, reason, since } = decision;
  const [decided, setDecided] = useState<Decided>();
  const isAsking = isOpen && !decided;
  const href = link(`seats/${sessionId}`);
  return (
    <article class={isAsking ? "card decision" : "card decision answered"} aria-label={name}>
      <header>
        <h2>
          <a href={href} data-row>
            {showFleet ? `${fleet}/${name}` : name}
          </a>
        </h2>
        <span class="chip wait">{reason}</span>
        <When at={since} />
      </header>
      <p>{reasonOf(decision)}</p>
      <Terminal sessionId={sessionId} once />
      <footer>
        <Answer decision={decision} session={decision} onDecided={setDecided} />
        <p class="outcome" role="status">
          {!isAsking && (
            <>
              <Icon name="check" />
              {decided ? explainOutcome(decided) : "This no longer waits here."}
              <a href={href}>See {name}</a>
            </>
          )}
        </p>
      </footer>
    </article>
  );
}
