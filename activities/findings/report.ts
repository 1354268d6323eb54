import type { Reported, Tool } from "./finding.ts";

/** A finding about a leaked secret. */
export interface Leak {
  finding: Reported;
  /** The code that the report gives with it. */
  snippet?: string;
}

/** What reports say, as they were written: nothing in it is yet fit to store or show. */
export interface Report {
  reported: Reported[];
  leaks: Leak[];
  tools: Tool[];
  /** The files that a tool could not analyse. */
  unanalysed: string[];
  /** A tool did not finish, or tells of an error that is not about one file. It may have missed something anywhere. */
  isPartial: boolean;
}

export function emptyReport(): Report {
  return { reported: [], leaks: [], tools: [], unanalysed: [], isPartial: false };
}

export function joinReports(reports: readonly Report[]): Report {
  return {
    reported: reports.flatMap(({ reported }) => reported),
    leaks: reports.flatMap(({ leaks }) => leaks),
    tools: reports.flatMap(({ tools }) => tools),
    unanalysed: reports.flatMap(({ unanalysed }) => unanalysed),
    isPartial: reports.some(({ isPartial }) => isPartial),
  };
}
