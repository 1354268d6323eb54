import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Waiting } from "../../api/decisions.ts";
import type { Page } from "../../api/paging.ts";
import { counted } from "../format.ts";
import { DecisionCard } from "../parts/decision-card.tsx";
import { Pager } from "../parts/filters.tsx";
import { Heading } from "../parts/heading.tsx";
import { Empty, Loaded } from "../parts/loaded.tsx";
import { link, type Route } from "../route.ts";
import { useLive } from "../use-live.ts";

interface DecisionsProps {
  route: Route;
  showFleet: boolean;
  /** How many seats need a person, and have no decision to show for it. */
  others: number;
}

/** A card stays once it is answered, here or elsewhere. If it went, another's buttons would slide under the pointer. */
export function Decisions({ route, showFleet, others }: DecisionsProps): VNode {
  const live = useLive<Page<Waiting>>(`/decisions${route.query}`);
  const { rows = [], total = 0, page = 1 } = live.data ?? {};
  const [seen, setSeen] = useState(() => ({ page, cards: new Map<string, Waiting>() }));
  if (seen.page !== page) seen.cards.clear();
  seen.page = page;
  for (const decision of rows) seen.cards.set(decision.id, decision);

  return (
    <>
      <Heading title="Decisions">
        {total > 0 && <p>{counted(total, "session waits", "sessions wait")} for you</p>}
        {others > 0 && (
          <a href={link("seats", { state: "needs-you" })}>
            {counted(others, "seat has failed or needs input", "seats have failed or need input")}
          </a>
        )}
        <button
          type="button"
          class={seen.cards.size > rows.length ? "plain clear" : "plain clear unused"}
          onClick={() => setSeen({ page, cards: new Map() })}
        >
          Clear the answered
        </button>
      </Heading>
      <Loaded live={live}>
        {(data) =>
          seen.cards.size === 0 ? (
            <Empty icon="check" title="Nothing awaits a decision">
              Permission requests, failed turns and conversations that cannot be resumed wait here until you choose.
            </Empty>
          ) : (
            <>
              {[...seen.cards.values()].map((decision) => (
                <Card key={decision.id} decision={decision} isOpen={rows.includes(decision)} showFleet={showFleet} />
              ))}
              <Pager of={data} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Card({ decision, isOpen, showFleet }: { decision: Waiting; isOpen: boolean; showFleet: boolean }): VNode {
  const { fleet, name, sessionId } = decision;
  const href = link(`seats/${sessionId}`);
  return (
    <DecisionCard
      decision={decision}
      isOpen={isOpen}
      title={
        <a href={href} data-row>
          {showFleet ? `${fleet}/${name}` : name}
        </a>
      }
      next={<a href={href}>See {name}</a>}
    />
  );
}
