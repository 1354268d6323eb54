import { setImmediate as yieldToOthers } from "node:timers/promises";
import { digest } from "../host/digest.ts";
import type { Reported } from "./finding.ts";
import { readSourceText } from "./source-tree.ts";

export type Identified = Omit<Reported, "about"> & { id: string; anchor?: any };

/**
 * Sorts findings by place, and gives each an id that outlasts edits elsewhere in its file. `scope` names the scan and
 * the repository.
 */
export async function identify(reported: readonly Reported[], scope: string, workspace: string): Promise<Identified[]> {
  const identified: Identified[] = [];
  const occurrences = new Map<string, number>();
  let file: { path: string | null; markOf: (line: number) => string | undefined } | undefined;
  for (const finding of reported.toSorted(byPlace)) {
    const { rule, path, line, message } = finding;
    if (file?.path !== path) {
      // Reading is synchronous, and the worker has heartbeats to send.
      await yieldToOthers();
      file = { path, markOf: lineMarks(workspace, path) };
    }
    const mark = line === null ? undefined : file.markOf(line);
    const kind = digest(scope, rule, path, mark ?? { message });
    const occurrence = occurrences.get(kind) ?? 0;
    occurrences.set(kind, occurrence + 1);
    identified.push({ id: digest(kind, occurrence).slice(0, 16), ...finding });
  }
  return identified;
}

/** Scanners order their results differently from run to run, and occurrences are counted in this order. */
export function byPlace(a: Reported, b: Reported): number {
  return (
    compare(a.path ?? "", b.path ?? "") ||
    (a.line ?? 0) - (b.line ?? 0) ||
    (a.column ?? 0) - (b.column ?? 0) ||
    compare(a.rule, b.rule) ||
    compare(a.message, b.message)
  );
}

function compare(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

/** A digest of each line's text, whatever its indentation. It is kept, since one minified line can hold thousands. */
function lineMarks(workspace: string, path: string | null): (line: number) => string | undefined {
  const source = path ? readSourceText(workspace, path) : undefined;
  const lines = source?.split(/\r\n?|\n/) ?? [];
  const marks = new Map<number, string>();
  return (line) => {
    const text = lines[line - 1];
    if (text !== undefined && !marks.has(line)) marks.set(line, digest(text.trim()));
    return marks.get(line);
  };
}
