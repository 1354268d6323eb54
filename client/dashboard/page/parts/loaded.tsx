import type { ComponentChildren, VNode } from "preact";
import { clock } from "../format.ts";
import type { Fault } from "../request.ts";
import type { Live } from "../use-live.ts";
import { Icon, type IconName } from "./icon.tsx";

/** Those that the banner above every view explains. */
const OUTAGES = ["engine-not-running", "engine-failed", "server-unreachable", "gone"];

const REFUSALS = ["usage", "not-found"];

const withoutFilters = (): string => location.hash.replace(/\?.*/, "");

/** Shows live data. What could not be renewed stays, but never passes for the present. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children(data: Data): ComponentChildren }): VNode {
  const { data, fault, at = 0 } = live;
  const cause = fault && !OUTAGES.includes(fault.code) ? fault.message : undefined;
  if (data === undefined) {
    if (!fault) return <p class="loading">Loading…</p>;
    return (
      <Empty icon="alert" title="This cannot be shown">
        {cause ?? "It comes back by itself once Holdfast answers."}
        {REFUSALS.includes(fault.code) && location.hash.includes("?") && (
          <>
            {" "}
            <a href={withoutFilters()}>Clear the filters</a>
          </>
        )}
      </Empty>
    );
  }
  return (
    <>
      {fault && (
        <p class="as-of">
          This is how it stood at {clock(at)}. {cause}
        </p>
      )}
      <div class={fault ? "stack stale" : "stack"}>{children(data)}</div>
    </>
  );
}

export function Empty(props: { icon: IconName; title: string; command?: string; children: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <Icon name={props.icon} />
      <h2>{props.title}</h2>
      <p>{props.children}</p>
      {props.command && <code>{props.command}</code>}
    </div>
  );
}

export function NoMatch({ what, unfiltered }: { what: string; unfiltered?: string }): VNode {
  return (
    <Empty icon="search" title={`No ${what} match`}>
      <a href={unfiltered ?? withoutFilters()}>Clear the filters</a>
    </Empty>
  );
}

export function Refusal({ fault }: { fault: Fault | undefined }): VNode | null {
  if (!fault) return null;
  return (
    <p class={fault.code === "slow" ? "refusal slow" : "refusal"} role="alert">
      {fault.message}
    </p>
  );
}
