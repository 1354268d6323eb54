/** One run of changed lines, as in the header of a diff's hunk. A count of 0 means after that line. */
export type Hunk = readonly [oldStart: number, oldCount: number, newStart: number, newCount: number];

/** What git says of one file that differs between two commits. */
export interface FileChange {
  /** Null for a file that was added. */
  from: string | null;
  /** Null for a file that was deleted. */
  to: string | null;
  /** Null where git gives no lines, as for a binary file. */
  hunks: Hunk[] | null;
}

/** Where a line went: to one line, or somewhere into the lines that replaced it. */
export interface LineMapping {
  first: number;
  last: number;
  isUnchanged: boolean;
}

/** `change` is undefined for a file that is the same in both commits. */
export function mapLine(change: FileChange | undefined, line: number): LineMapping | undefined {
  if (change && (!change.hunks || change.to === null)) return undefined;
  let shift = 0;
  for (const [oldStart, oldCount, newStart, newCount] of change?.hunks ?? []) {
    if (line < oldStart + Number(oldCount === 0)) break;
    if (line < oldStart + oldCount) return { first: newStart, last: newStart + newCount - 1, isUnchanged: false };
    shift += newCount - oldCount;
  }
  return { first: line + shift, last: line + shift, isUnchanged: true };
}
