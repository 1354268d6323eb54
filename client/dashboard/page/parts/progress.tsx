import type { VNode } from "preact";
import type { Counts } from "../../api/paging.ts";
import { number } from "../format.ts";
import { toneOfWork } from "../tone.ts";

const place = (outcome: string): number => ["running", "waiting", "pending"].indexOf(outcome);

/** A run's repositories by outcome, as a bar. What is still to come is on its right. */
export function Progress({ outcomes, inWords = true }: { outcomes: Counts; inWords?: boolean }): VNode {
  const parts = Object.entries(outcomes).sort(([a, many], [b, more]) => place(a) - place(b) || more - many);
  return (
    <>
      <div class="progress" aria-hidden="true">
        {parts.map(([outcome, count]) => (
          <span key={outcome} class={`${toneOfWork(outcome)} is-${outcome}`} style={{ flexGrow: count }} />
        ))}
      </div>
      {inWords && (
        <small>{parts.map(([outcome, count]) => `${number(count)} ${outcome.replace("-", " ")}`).join(", ")}</small>
      )}
    </>
  );
}
