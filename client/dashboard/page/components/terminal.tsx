import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { escapeControlChars } from "../../../../activities/platform/index.ts";
import type { Changes } from "../../../../workflows/contract/index.ts";
import type { Screen } from "../../../sessions/inspect.ts";
import { useLive } from "../state/live.ts";
import { Diff } from "./diff.tsx";
import { Empty, Loaded } from "./layout.tsx";

/** Shows a session's screen or last output. It follows the end, unless the user has scrolled away. */
export function Terminal({ sessionId, once }: { sessionId: string; once?: boolean }): VNode {
  const { data, error } = useLive<Screen>(`/sessions/${sessionId}/screen`, { once });
  const pane = useRef<HTMLPreElement>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (isAtEnd.current) pane.current?.scrollTo({ top: pane.current.scrollHeight });
  }, [data?.text]);

  const placeholder = data ? "Nothing has been printed." : (error?.message ?? "Loading…");
  return (
    <figure class="terminal">
      <figcaption>
        {data?.live && !error ? "Screen" : "Last output"}
        <span>
          Only the end. For all of it: <code>holdfast logs</code>
        </span>
      </figcaption>
      <pre
        ref={pane}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
          isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
        }}
      >
        {data?.text || <span class="nothing">{placeholder}</span>}
      </pre>
    </figure>
  );
}

/** Shows what a seat has changed in its private clone. */
export function ChangesPane({ sessionId, name }: { sessionId: string; name: string }): VNode {
  const live = useLive<Changes>(`/sessions/${sessionId}/changes`, { intervalMs: 5000 });
  if (live.error?.code === "usage") {
    return (
      <Empty icon="search" title="No clone of its own">
        {live.error.message}
      </Empty>
    );
  }
  return (
    <Loaded live={live}>
      {({ files, patch, base, truncated }) => {
        if (files.length === 0) {
          return (
            <Empty icon="search" title="No changes">
              What it changes in its clone shows here, committed or not.
            </Empty>
          );
        }
        const sum = (key: "added" | "removed"): number => files.reduce((total, file) => total + (file[key] ?? 0), 0);
        const counts = { files: files.length, added: sum("added"), removed: sum("removed") };
        return (
          <Diff
            patch={escapeControlChars(patch)}
            counts={counts}
            base={base}
            truncated={truncated}
            command={`holdfast diff ${name}`}
          />
        );
      }}
    </Loaded>
  );
}
