import type { ComponentChildren, VNode } from "preact";
import { label } from "../format.ts";
import { link } from "../route.ts";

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

/** Leaves out a fact that has no value. */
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
