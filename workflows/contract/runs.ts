import type { ConfigRef } from "./config.ts";
import { scanWorkflowId } from "./names.ts";
import type { Plan } from "./plan.ts";
import type { Gate, RepoEnding, RepoRef } from "./scans.ts";

export type RunState = "running" | "finished" | "failed" | "cancelled";

/** The signal by which a repository's session, about to wait for a person, gives up its slot. It carries the index. */
export const PARKED_SIGNAL = "parked";

/** The signal by which a repository's session tells its run that the provider refuses it. It carries a `Blocked`. */
export const BLOCKED_SIGNAL = "blocked";

/** The run's answer. It carries a `Proceed`. */
export const PROCEED_SIGNAL = "proceed";

export interface Blocked {
  index: number;
  workflowId: string;
  /** Names this one wait. */
  claim: string;
  /** When it wants to resume, in epoch milliseconds. Null where it needs a person. */
  until: number | null;
  /** The provider has named no time. */
  isGuess: boolean;
}

export interface Proceed {
  claim: string;
  /** With `alone` the run no longer waits for it, so it keeps its own time or asks for itself. */
  do: "resume" | "ask" | "alone";
}

export interface BlockedRepo extends Blocked {
  is: "waiting" | "asking" | "resumed";
  /** Until when its word alone holds the run back. */
  believedUntil?: number;
}

export const BROKE_OFF = "Its workflow ended without recording a result. Run the scan again.";

/** A repository's session that holds a slot. */
export interface SessionUnderWay {
  repo: RepoRef;
  workflowId: string;
  /** Temporal's id for this use of the workflow id. */
  execution: string;
}

export interface FreedSlot {
  repo: RepoRef;
  /** Its session lives on, and awaits a decision. */
  parked: boolean;
}

/** How far a run has come through its list. */
export interface RunProgress {
  total: number;
  /** Repositories at once. */
  window: number;
  /** The first index that has not been looked at. */
  next: number;
  /** Earlier indexes that still wait for another run's session to end. */
  deferred: number[];
  /** The sessions that were under way when the workflow continued as new, until they end. */
  inherited: SessionUnderWay[];
  /** Those that their provider has refused, until their sessions end. */
  blocked?: BlockedRepo[];
  /** What a repository has waited for until its timeout, such as a git server. The others do not wait for it again. */
  hopeless?: string[];
}

/** The argument of the `run` workflow. */
export interface RunInput {
  fleet: string;
  scan: string;
  plan: Plan;
  /** A schedule starts every run with the same argument, so it gives none. */
  runId?: string;
  /** Limits the run to the repositories of these names. */
  only?: readonly string[];
  gate?: Gate;
  /** Set when the workflow continues as new. */
  progress?: RunProgress;
}

export interface RunTarget {
  runId: string;
  config: ConfigRef;
}

/** Names a run, and the workflow that does it. */
export interface RunHeader {
  runId: string;
  fleet: string;
  scan: string;
  workflowId: string;
  config: ConfigRef;
  startedAt: string;
  gate?: Gate;
}

export interface RunEnding {
  state: Exclude<RunState, "running">;
  error: string | null;
}

export interface RunActivities {
  /** Records the run, and fixes its list of repositories in the store. */
  openRun(run: RunHeader & Pick<RunInput, "only">): Promise<Pick<RunProgress, "total" | "window">>;
  /** Records which of these repositories are unchanged, and gives the others. */
  skipUnchanged(batch: RunTarget & { indexes: number[]; gate?: Gate }): Promise<RepoRef[]>;
  /** Where the repository's live session awaits a decision, records that in this run too, and says so. */
  noteIfParked(target: RunTarget & { repo: RepoRef }): Promise<boolean>;
  /** Likewise where the run has spent its budget. */
  noteIfOverBudget(target: RunTarget & { repo: RepoRef }): Promise<boolean>;
  /** Records an ending for a session that broke off, unless it had recorded its own. */
  recordBreak(target: { repo: RepoRef } & RepoEnding): Promise<void>;
  /** Waits until one of these sessions has ended or awaits a decision, and says which. */
  awaitFreeSlot(sessions: SessionUnderWay[]): Promise<FreedSlot>;
  closeRun(run: RunHeader & RunEnding): Promise<void>;
  /** Frees what is past its retention, unless that was done within the hour. */
  applyRetention(): Promise<void>;
}

/** Ids sort by their time. `random` is a UUID. */
export const makeRunId = (epochMs: number, random: string): string => `${epochMs.toString(36)}-${random.slice(0, 6)}`;

export const runWorkflowId = (fleet: string, scan: string, runId: string): string => `run/${fleet}/${scan}/${runId}`;

/** Temporal appends the tick's time. */
export const scheduledWorkflowId = (fleet: string, scan: string): string => runWorkflowId(fleet, scan, "scheduled");

/** A gate's sessions have ids of their own, so they neither wait for another run's nor keep one waiting. */
export function repoWorkflowId(fleet: string, scan: string, repo: Pick<RepoRef, "key" | "runId" | "gate">): string {
  return scanWorkflowId(fleet, scan, repo.gate ? `${repo.key}/${repo.runId}` : repo.key);
}

/** The fleet of the scans that no fleet file declares. */
export const AD_HOC_FLEET = "ad-hoc";
