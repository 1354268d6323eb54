import type { VNode } from "preact";
import type { SessionStatus } from "../../../engine/session-status.ts";
import type { Counts } from "../../api/paging.ts";
import { formatElapsed, formatNumber, formatRelative, formatTime, label } from "../text/format.ts";
import { type Tone, toneOf, toneOfWork } from "../text/tone.ts";

/** A coloured status. It always has a label, so that colour alone carries no meaning. */
export function Status({ of, tone = toneOf(of) }: { of: string; tone?: Tone }): VNode {
  return <span class={`status ${tone}`}>{label(of)}</span>;
}

/** Shows what an agent is doing, and for how long or until when. */
export function Activity({ of: { activity, since, until } }: { of: SessionStatus }): VNode {
  const time = until ? ` until ${formatTime(until, { seconds: false })}` : since && ` · ${formatElapsed(since)}`;
  return (
    <span class={`chip ${toneOf(activity)}`}>
      {label(activity)}
      {time}
    </span>
  );
}

const pendingRank = (outcome: string): number => ["running", "waiting", "pending"].indexOf(outcome);

/** A bar of a run's repositories by outcome, with the unfinished ones on the right. */
export function Progress({ outcomes, withLegend = true }: { outcomes: Counts; withLegend?: boolean }): VNode {
  const parts = Object.entries(outcomes).sort(
    ([a, countA], [b, countB]) => pendingRank(a) - pendingRank(b) || countB - countA,
  );
  return (
    <>
      <div class="progress" aria-hidden="true">
        {parts.map(([outcome, count]) => (
          <span key={outcome} class={`${toneOfWork(outcome)} is-${outcome}`} style={{ flexGrow: count }} />
        ))}
      </div>
      {withLegend && (
        <small>
          {parts.map(([outcome, count]) => `${formatNumber(count)} ${outcome.replaceAll("-", " ")}`).join(", ")}
        </small>
      )}
    </>
  );
}

export function RelativeTime({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {formatRelative(at)}
    </time>
  );
}
