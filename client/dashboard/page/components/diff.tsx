import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { type DiffFile, parseDiff } from "../text/diff.ts";
import { formatCount, formatNumber } from "../text/format.ts";

interface DiffProps {
  /** Its control characters must already be escaped. */
  patch: string;
  /** These describe the whole patch, even if it is truncated. */
  counts: { files: number; added: number; removed: number };
  base: string;
  truncated: boolean;
  /** The command that prints the whole patch. */
  command: string;
}

/** A patch, file by file. Lines wrap and nothing scrolls, so that no part of a change is out of sight. */
export function Diff({ patch, counts: { files, added, removed }, base, truncated, command }: DiffProps): VNode {
  const sections = useMemo(() => parseDiff(patch).map((file, index) => <File key={index} file={file} />), [patch]);
  const cut = truncated && (
    <p class="banner wait">
      <span>
        The diff is too long for this page, so it is cut. For all of it: <code>{command}</code>
      </span>
    </p>
  );
  return (
    <figure class="changes">
      <figcaption>
        {`${formatCount(files, "file")}, +${formatNumber(added)} −${formatNumber(removed)}, since ${base.slice(0, 8)}`}
      </figcaption>
      {cut}
      {sections}
      {cut}
    </figure>
  );
}

function File({ file: { name, remarks, lines } }: { file: DiffFile }): VNode {
  return (
    <details open>
      <summary>
        <code>{name}</code>
        {remarks.length > 0 && <small>{remarks.join(" · ")}</small>}
      </summary>
      {lines.length > 0 && (
        <pre>
          {lines.map(({ kind, text, number }, index) => (
            <span key={index} class={kind} data-line={number}>
              {text}
            </span>
          ))}
        </pre>
      )}
    </details>
  );
}
