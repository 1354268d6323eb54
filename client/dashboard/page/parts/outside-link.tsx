import type { VNode } from "preact";

/** A link to another site, whose address a scanner may have written. Any but an http or https address makes no link. */
export function OutsideLink({ to, children }: { to: string | null; children: string }): VNode | null {
  if (!to || !/^https?:\/\//i.test(to)) return null;
  return (
    <a href={to} title={to} target="_blank" rel="noopener noreferrer">
      {children} ↗
    </a>
  );
}
