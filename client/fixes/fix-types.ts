import type { ChangedFile, FixedFinding, FixOutcome, RunState, Usage } from "../../workflows/contract/index.ts";

/** What has become of one repository in a fix run. */
export interface Fix {
  /** Names the fix for `fixes`. It is also the id of its session. In a dry run, this and `runId` are empty. */
  id: string;
  runId: string;
  fleet: string;
  scan: string;
  /** When its run started. */
  startedAt: string;
  /** The repository's name. */
  name: string;
  outcome: FixOutcome;
  pullRequest: string | null;
  /** Why the fix has failed, or why its last patch was rejected. */
  error: string | null;
  /** Why the outcome is what it is, if that is not obvious. */
  note: string | null;
  /** What holds the fix up. */
  waiting: string | null;
  /** The ids of the findings that the fixer was asked to fix. */
  selected: string[];
  /** How many patches the fixer has made. */
  attempts: number;
  /** The commit that the patch applies to. */
  base: string | null;
  /** The latest patch as a commit, and the files that it changes. */
  commit: string | null;
  files: ChangedFile[];
  /** What the patch has passed. Null unless it has passed everything. */
  verified: { scanner: string; command: string | null } | null;
  /** The findings that a verified patch removes. */
  fixed: FixedFinding[];
  /** Why a person must read the patch before it is published. */
  cautions: string[];
  usage: Usage | null;
}

export interface FixRun {
  /** Null for a dry run. */
  runId: string | null;
  fleet: string;
  scan: string;
  state: RunState;
  error: string | null;
  startedAt: string;
  /** True if the run waits for a decision about its provider. */
  paused?: boolean;
  /** Why the run itself is blocked. */
  waiting?: string;
  usage: Usage | null;
  repos: Fix[];
}
