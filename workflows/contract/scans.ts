import type { ConfigRef } from "./config.ts";
import type { Plan } from "./plan.ts";
import type { Usage } from "./usage.ts";

export type RepoOutcome =
  | "pending"
  | "running"
  | "scanned"
  | "unchanged"
  | "empty"
  | "not-applicable"
  | "over-budget"
  | "failed"
  | "cancelled"
  | "awaiting-decision";

/** What makes a run a check for CI, whose findings are its own. */
export interface Gate {
  /** Scans this branch, tag or commit in place of each repository's own. */
  ref?: string;
  /** Scans this one first. A finding is new only where it is absent there. */
  base?: string;
}

/** One repository of one run. Its URL stays in the store, since it may hold a token. */
export interface RepoRef {
  runId: string;
  /** Its place in the run's list. */
  index: number;
  name: string;
  /** The same in every run, and safe in a path. */
  key: string;
  gate?: Gate;
}

/** The outcomes of a session that saw all that there is to see. */
export const isSuccess = (outcome: RepoOutcome): boolean => ["scanned", "not-applicable", "empty"].includes(outcome);

/** The argument of the `scan` workflow. */
export interface ScanInput {
  /** That of a session's state. An input of Holdfast 0.1.0 has none. */
  format?: number;
  sessionId: string;
  fleet: string;
  scan: string;
  repo: RepoRef;
  plan: Plan;
  /** The task queue of the host that holds the session's files. */
  hostQueue: string;
  /** The subjects of the waits that earlier repositories of the run have given up. This one does not wait for them. */
  hopeless?: string[];
}

/** The result of the `scan` workflow. */
export interface ScanResult extends RepoEnding {
  /** The subject of the wait that it gave up. */
  gaveUpOn?: string;
}

export interface ScanTarget {
  sessionId: string;
  config: ConfigRef;
  repo: RepoRef;
  /** The session scans a gate's base, and another follows where it succeeds. */
  atBase?: boolean;
}

export interface Checkout {
  /** Null for a plain folder. */
  commit: string | null;
  /** Variables for each of the session's jobs, such as `HOLDFAST_REPO` and `HOLDFAST_COMMIT`. */
  env: Record<string, string>;
}

/** How a repository's session ended. */
export interface RepoEnding {
  outcome: RepoOutcome;
  error: string | null;
}

/** Why a repository's session is not at work. */
export interface RepoWait {
  /** What it waits for, in words. */
  waiting?: string;
  /** It waits for the one decision of a paused run. Only the repository that asks is `awaiting-decision`. */
  pausesRun?: boolean;
}

/** What the `scan` workflow asks of its host, beside the activities of any session. */
export interface ScanActivities {
  /**
   * Marks the repository `running` and fills the session's workspace. Where there is nothing to scan, or the
   * repository cannot be had, it records that outcome and returns it instead.
   */
  checkOut(target: ScanTarget): Promise<Checkout | RepoEnding>;
  /** Judges the finished job by its exit code and report, keeps the findings and records the outcome. */
  keepFindings(
    target: ScanTarget & { commit: string | null; job: string; exitCode: number; setupComplete: boolean },
  ): Promise<RepoEnding>;
  /** Records what the session's agent has used so far. */
  recordUsage(target: ScanTarget & { usage: Usage }): Promise<void>;
  /** Records an outcome that closes no finding. */
  recordOutcome(target: ScanTarget & RepoEnding & RepoWait): Promise<void>;
}
