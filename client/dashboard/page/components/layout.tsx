// The frame that every view shares: its heading, its facts, and its loading, empty and error states.

import type { ComponentChildren, VNode } from "preact";
import type { Live } from "../state/live.ts";
import type { ApiError } from "../state/request.ts";
import { link } from "../state/route.ts";
import { formatTime, label } from "../text/format.ts";
import { Icon, type IconName } from "./icon.tsx";

/** The error codes that the outage banner above every view already explains. */
const OUTAGE_CODES = ["engine-not-running", "engine-failed", "server-unreachable", "gone"];

const BAD_REQUEST_CODES = ["usage", "not-found"];

const withoutFilters = (): string => location.hash.replace(/\?.*/, "");

/** Renders polled data, or its loading or error state. Data that could not be refreshed stays, marked as stale. */
export function Loaded<Data>({ live, children }: { live: Live<Data>; children(data: Data): ComponentChildren }): VNode {
  const { data, error, at = 0 } = live;
  const cause = error && !OUTAGE_CODES.includes(error.code) ? error.message : undefined;
  if (data === undefined) {
    if (!error) return <p class="loading">Loading…</p>;
    return (
      <Empty icon="alert" title="This cannot be shown">
        {cause ?? "It comes back by itself once Holdfast answers."}
        {BAD_REQUEST_CODES.includes(error.code) && location.hash.includes("?") && (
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
      {error && (
        <p class="as-of">
          This is how it stood at {formatTime(at)}. {cause}
        </p>
      )}
      <div class={error ? "stack stale" : "stack"}>{children(data)}</div>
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

export function ErrorMessage({ error }: { error: ApiError | undefined }): VNode | null {
  if (!error) return null;
  return (
    <p class={error.code === "slow" ? "refusal slow" : "refusal"} role="alert">
      {error.message}
    </p>
  );
}

export function Heading(props: { title: string; under?: string; children?: ComponentChildren }): VNode {
  return (
    <div class="heading">
      {props.under && (
        <a class="crumb" href={link(props.under)}>
          {label(props.under)}
        </a>
      )}
      <h1>{props.title}</h1>
      {props.children}
    </div>
  );
}

/** A list of labelled values. Entries without a value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** A link to another site. A scanner may have written the URL, so anything but http or https renders nothing. */
export function ExternalLink({ to, children }: { to: string | null; children: string }): VNode | null {
  if (!to || !/^https?:\/\//i.test(to)) return null;
  return (
    <a href={to} title={to} target="_blank" rel="noopener noreferrer">
      {children} ↗
    </a>
  );
}
