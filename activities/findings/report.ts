import type { Reported, Tool } from "./finding.ts";

/** What reports say, as they were written: nothing in it is yet fit to store or show. */
export interface Report {
  reported: Reported[];
  /** The findings that are about a secret, each with the code that the report gives with it. */
  snippets: Map<Reported, string>;
  tools: Tool[];
  /** The files that a tool could not analyse. */
  unanalysed: string[];
  /** False where a tool may have missed something, in any file. */
  complete: boolean;
  /** A tool says that it did not finish. */
  isPartial: boolean;
}

export function emptyReport(): Report {
  return { reported: [], snippets: new Map(), tools: [], unanalysed: [], complete: true, isPartial: false };
}

export function joinReports(reports: readonly Report[]): Report {
  return {
    reported: reports.flatMap(({ reported }) => reported),
    snippets: new Map(reports.flatMap(({ snippets }) => [...snippets])),
    tools: reports.flatMap(({ tools }) => tools),
    unanalysed: reports.flatMap(({ unanalysed }) => unanalysed),
    complete: reports.every(({ complete }) => complete),
    isPartial: reports.some(({ isPartial }) => isPartial),
  };
}
