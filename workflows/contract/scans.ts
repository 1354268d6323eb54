// The `scan` workflow (one repository) and the `run` workflow (one pass over a list): inputs, signals and activities.

import type { ConfigRef } from "./config.ts";
import { fixWorkflowId, scanWorkflowId } from "./ids.ts";
import type { Usage } from "./jobs.ts";
import type { Plan } from "./plan.ts";

type SharedOutcome = "pending" | "running" | "over-budget" | "failed" | "cancelled" | "awaiting-decision";

export type ScanOutcome = SharedOutcome | "scanned" | "unchanged" | "empty" | "not-applicable";

export type FixOutcome =
  SharedOutcome | "published" | "verified" | "rejected" | "nothing-to-fix" | "discarded" | "deferred";

export type RepoOutcome = ScanOutcome | FixOutcome;

/** Makes a run fix the scan's findings, in place of scanning. */
export interface FixRequest {
  /** The whole ids of the findings to fix, in place of those that `select` matches. */
  findings?: readonly string[];
  /** A scheduled scan started the run, so it does not retry what was rejected or discarded. */
  afterScan?: true;
}

/** Makes a run a check for CI, whose findings are kept apart from the scan's. */
export interface Gate {
  /** Scans this branch, tag or commit in place of each repository's own. */
  ref?: string;
  /** Scans this ref first. A finding is new only if it is absent there. */
  base?: string;
}

/** One repository of one run. Its URL stays in the store, since it may hold a token. */
export interface RepoRef {
  runId: string;
  /** The repository's position in the run's list. */
  index: number;
  name: string;
  /** The same in every run, and safe in a path. */
  key: string;
  gate?: Gate;
  fix?: FixRequest;
}

/** Whether a session with this outcome saw everything that there was to scan. */
export const isSuccess = (outcome: RepoOutcome): boolean => ["scanned", "not-applicable", "empty"].includes(outcome);

/** The argument of the `scan` workflow. */
export interface ScanInput {
  /** The format of the session's state. An input of Holdfast 0.1.0 has none. */
  format?: number;
  sessionId: string;
  fleet: string;
  scan: string;
  repo: RepoRef;
  plan: Plan;
  /** The task queue of the host that holds the session's files. */
  hostQueue: string;
  /** The subjects of waits that made earlier repositories of the run time out. This session does not wait for them. */
  hopeless?: string[];
}

/** The result of the `scan` workflow. */
export interface ScanResult extends RepoEnding {
  /** The subject of the wait that made the session time out. */
  gaveUpOn?: string;
}

export interface ScanTarget {
  sessionId: string;
  config: ConfigRef;
  repo: RepoRef;
  /** The session scans a gate's base. If it succeeds, another session scans the change. */
  atBase?: boolean;
  check?: Check;
}

/** Names one clean sandbox of a fix's verification. */
export interface Check {
  by: "scanner" | "verifier";
  of: "base" | "patch";
}

export interface Checkout {
  /** Null for a plain folder. */
  commit: string | null;
  /** Variables for each of the session's jobs, such as `HOLDFAST_REPO` and `HOLDFAST_COMMIT`. */
  env: Record<string, string>;
}

/** The job of a scanner or an agent that has run to its end. */
export interface FinishedJob {
  job: string;
  exitCode: number;
  setupComplete: boolean;
}

/** How a repository's session ended. */
export interface RepoEnding {
  outcome: RepoOutcome;
  error: string | null;
}

/** Why a repository's session is not working. */
export interface RepoWait {
  /** What the session waits for, as text for a person. */
  waiting?: string;
  /**
   * The session waits for the single decision of a paused run. Only the repository that asks is `awaiting-decision`.
   */
  pausesRun?: boolean;
}

/** What the `scan` workflow asks of its host, in addition to the activities of any session. */
export interface ScanActivities {
  /**
   * Marks the repository `running` and fills the session's workspace. If there is nothing to scan, or the repository
   * cannot be fetched, records that outcome and returns it instead.
   */
  checkOut(target: ScanTarget): Promise<Checkout | RepoEnding>;
  /** Evaluates the finished job's exit code and report, stores the findings and records the outcome. */
  keepFindings(target: ScanTarget & FinishedJob & { commit: string | null }): Promise<RepoEnding>;
  /** Records what the session's agent has used so far. */
  recordUsage(target: ScanTarget & { usage: Usage }): Promise<void>;
  /** Records an outcome that closes no finding. */
  recordOutcome(target: ScanTarget & RepoEnding & RepoWait): Promise<void>;
}

export type RunState = "running" | "finished" | "failed" | "cancelled";

/** A repository's session sends this to give up its slot before it waits for a person. The payload is its index. */
export const PARKED_SIGNAL = "parked";

/** A repository's session sends this to tell its run that the provider refuses it. */
export const BLOCKED_SIGNAL = "blocked";

/** The run's reply to `BLOCKED_SIGNAL`. */
export const PROCEED_SIGNAL = "proceed";

export interface BlockedSignal {
  index: number;
  workflowId: string;
  /** Identifies this wait, so that the run's reply can be matched to it. */
  claim: string;
  /** When the session wants to resume, in epoch milliseconds. Null if it needs a person. */
  until: number | null;
  /** The provider named no time, so `until` is a guess. */
  isGuess: boolean;
}

export interface ProceedSignal {
  claim: string;
  /**
   * `alone` means that the run no longer waits for the session, which then keeps its own timer or asks a person itself.
   */
  do: "resume" | "ask" | "alone";
}

export interface BlockedRepo extends BlockedSignal {
  is: "waiting" | "asking" | "resumed";
  /** Until when this repository's report pauses the run without confirmation from another. */
  believedUntil?: number;
}

export const NO_RESULT_MESSAGE = "Its workflow ended without recording a result. Run the scan again.";

/** A repository's session that holds a slot. */
export interface ActiveScan {
  repo: RepoRef;
  workflowId: string;
  /** Temporal's id for this use of the workflow id. */
  execution: string;
}

export interface FreedSlot {
  repo: RepoRef;
  /** The repository's session is still open, and awaits a decision. */
  parked: boolean;
}

/** How far a run has come through its list. */
export interface RunProgress {
  total: number;
  /** How many repositories are scanned at once. */
  window: number;
  /** The first index that has not been looked at. */
  next: number;
  /** Earlier indexes that still wait for another run's session to end. */
  deferred: number[];
  /** The sessions that were under way when the workflow continued as new, until they end. */
  inherited: ActiveScan[];
  /** The repositories that their provider has refused, until their sessions end. */
  blocked?: BlockedRepo[];
  /** The subjects of waits, such as a git server, that made a repository time out. Later ones do not wait for them. */
  hopeless?: string[];
}

/** The argument of the `run` workflow. */
export interface RunInput {
  fleet: string;
  scan: string;
  plan: Plan;
  /** Absent in a scheduled run, because a schedule starts every run with the same argument. */
  runId?: string;
  /** Limits the run to the repositories of these names. */
  only?: readonly string[];
  gate?: Gate;
  fix?: FixRequest;
  /** Set when the workflow continues as new. */
  progress?: RunProgress;
}

export interface RunTarget {
  runId: string;
  config: ConfigRef;
}

/** Identifies a run and its workflow. */
export interface RunHeader {
  runId: string;
  fleet: string;
  scan: string;
  workflowId: string;
  config: ConfigRef;
  startedAt: string;
  gate?: Gate;
  fix?: FixRequest;
}

export interface RunEnding {
  state: Exclude<RunState, "running">;
  error: string | null;
}

export interface RunActivities {
  /** Records the run, and fixes its list of repositories in the store. */
  openRun(run: RunHeader & Pick<RunInput, "only">): Promise<Pick<RunProgress, "total" | "window">>;
  /** Records which of these repositories are unchanged, and returns the others. */
  skipUnchanged(batch: RunTarget & { indexes: number[]; gate?: Gate; fix?: FixRequest }): Promise<RepoRef[]>;
  /** If the repository's live session awaits a decision, records that in this run too, and returns true. */
  noteIfParked(target: RunTarget & { repo: RepoRef }): Promise<boolean>;
  /** If the run has spent its budget, records that for the repository, and returns true. */
  noteIfOverBudget(target: RunTarget & { repo: RepoRef }): Promise<boolean>;
  /** Records an ending for a session whose workflow ended abnormally, unless the session recorded its own. */
  recordBreak(target: { repo: RepoRef } & RepoEnding): Promise<void>;
  /** Waits until one of these sessions has ended or awaits a decision, and returns which. */
  awaitFreeSlot(sessions: ActiveScan[]): Promise<FreedSlot>;
  closeRun(run: RunHeader & RunEnding): Promise<void>;
  /** Frees what is past its retention, unless that was done within the hour. */
  applyRetention(): Promise<void>;
}

/** A gate's sessions have ids of their own, so they neither wait for another run's nor keep one waiting. */
export function repoWorkflowId(fleet: string, scan: string, repo: Omit<RepoRef, "index" | "name">): string {
  if (repo.fix) return fixWorkflowId(fleet, scan, repo.key);
  return scanWorkflowId(fleet, scan, repo.gate ? `${repo.key}/${repo.runId}` : repo.key);
}
