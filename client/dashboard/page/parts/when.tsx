import type { VNode } from "preact";
import { relative } from "../format.ts";

export function When({ at }: { at: string }): VNode {
  return (
    <time dateTime={at} title={new Date(at).toLocaleString()}>
      {relative(at)}
    </time>
  );
}
