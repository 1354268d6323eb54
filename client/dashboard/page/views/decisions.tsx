import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { OpenDecision } from "../../api/decisions.ts";
import type { Page } from "../../api/paging.ts";
import { DecisionCard } from "../components/decision-card.tsx";
import { Pager } from "../components/filters.tsx";
import { Empty, Heading, Loaded } from "../components/layout.tsx";
import { useLive } from "../state/live.ts";
import { link, type Route } from "../state/route.ts";
import { formatCount } from "../text/format.ts";

interface DecisionsProps {
  route: Route;
  showFleet: boolean;
  /** How many seats need a person but have no open decision. */
  others: number;
}

/**
 * Lists the open decisions. A card stays after it is answered, here or elsewhere, because removing it would slide the
 * next card's buttons under the pointer.
 */
export function DecisionsView({ route, showFleet, others }: DecisionsProps): VNode {
  const live = useLive<Page<OpenDecision>>(`/decisions${route.query}`);
  const { rows = [], total = 0, page = 1 } = live.data ?? {};
  const [seen, setSeen] = useState(() => ({ page, cards: new Map<string, OpenDecision>() }));
  if (seen.page !== page) seen.cards.clear();
  seen.page = page;
  for (const decision of rows) seen.cards.set(decision.id, decision);

  return (
    <>
      <Heading title="Decisions">
        {total > 0 && <p>{formatCount(total, "decision waits", "decisions wait")} for you</p>}
        {others > 0 && (
          <a href={link("seats", { state: "needs-you" })}>
            {formatCount(others, "seat has failed or needs input", "seats have failed or need input")}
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
              Permission requests, agents' questions, used-up budgets, failed turns, verified fixes and conversations
              that cannot be resumed wait here until you choose.
            </Empty>
          ) : (
            <>
              {[...seen.cards.values()].map((decision) => (
                <LinkedCard
                  key={decision.id}
                  decision={decision}
                  isOpen={rows.includes(decision)}
                  showFleet={showFleet}
                />
              ))}
              <Pager of={data} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function LinkedCard({
  decision,
  isOpen,
  showFleet,
}: {
  decision: OpenDecision;
  isOpen: boolean;
  showFleet: boolean;
}): VNode {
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
