/** What came of copying a seat's branch to the user's repository. */
export type BranchExport =
  /** The seat has no clone of a local repository, or no commit. */
  | { is: "nothing" }
  | { is: "unchanged"; commit: string }
  /** `kept` has the branches that now hold what this one lost. */
  | { is: "moved"; branch: string; commit: string; kept: string[] }
  /** The commit is in the user's repository, under another name than the usual one. */
  | { is: "deferred"; branch: string; commit: string; kept: string[]; isMoved: boolean; cause: string }
  | { is: "failed"; cause: string };

export interface ChangedFile {
  path: string;
  /** Its old path, where it was renamed. */
  from: string | null;
  /** Counts of lines. Null for a binary file. */
  added: number | null;
  removed: number | null;
}

/** What a seat has changed in its clone, committed or not. */
export interface Changes {
  /** The commit that they are measured from. */
  base: string;
  files: ChangedFile[];
  /** As `git diff` prints it, with secrets scrubbed. */
  patch: string;
  /** The patch, or the list of files too, was too long and is cut short. */
  truncated: boolean;
}
