// What a seat's page shows of its team: its budget, its agent's last note, and its descendants.

import type { VNode } from "preact";
import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { Budget, Progress, SessionStatus } from "../../../engine/session-status.ts";
import { formatNumber } from "../text/format.ts";
import { describeBudget } from "../text/team.ts";
import { SeatTable } from "./seat-table.tsx";
import { RelativeTime } from "./status.tsx";

export function BudgetBar({ of }: { of: Budget }): VNode {
  const share = Math.min(1, of.spentUsd / of.limitUsd);
  return (
    <>
      {describeBudget(of)}
      <div class="progress" aria-hidden="true">
        {share > 0 && <span class={share < 1 ? "good" : "wait"} style={{ flexGrow: share * 100 }} />}
        {share < 1 && <span class="is-pending" style={{ flexGrow: (1 - share) * 100 }} />}
      </div>
    </>
  );
}

export function LastNote({ of }: { of: Progress }): VNode {
  return (
    <figure class="last-note">
      <figcaption>
        The agent's last note, <RelativeTime at={of.at} />
      </figcaption>
      <p class="text">{escapeInvisibleChars(of.text)}</p>
    </figure>
  );
}

export function Descendants({ of, seats }: { of: string; seats: SessionStatus[] }): VNode | null {
  if (seats.length === 0) return null;
  return (
    <section class="stack team" aria-label="Team">
      <h2>
        Team <span class="tally">{formatNumber(seats.length)}</span>
      </h2>
      <SeatTable seats={seats} under={of} />
    </section>
  );
}
