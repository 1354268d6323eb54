import type { ConfigRef } from "./config.ts";
import type { Plan } from "./plan.ts";
import type { RepoEnding, RepoRef } from "./scans.ts";

export type RunState = "running" | "finished" | "failed" | "cancelled";

/** The signal by which a repository's session, about to wait for a person, gives up its slot. It carries the index. */
export const PARKED_SIGNAL = "parked";

/** How far a run has come through its list. */
export interface RunProgress {
  total: number;
  /** Repositories at once. */
  window: number;
  /** The first index that has not been looked at. */
  next: number;
  /** Earlier indexes that still wait for another run's session to end. */
  deferred: number[];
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
  startedAt: string;
}

export interface RunEnding {
  state: Exclude<RunState, "running">;
  error: string | null;
}

export interface RunActivities {
  /** Records the run, and fixes its list of repositories in the store. */
  openRun(run: RunHeader & RunTarget & Pick<RunInput, "only">): Promise<Pick<RunProgress, "total" | "window">>;
  /** Records which of these repositories are unchanged, and gives the others. */
  skipUnchanged(batch: RunTarget & { indexes: number[] }): Promise<RepoRef[]>;
  /** Where the repository's live session awaits a decision, records that in this run too, and says so. */
  noteIfParked(target: RunTarget & { repo: RepoRef }): Promise<boolean>;
  /** Records an ending for a session that broke off, unless it had recorded its own. */
  recordBreak(target: { repo: RepoRef } & RepoEnding): Promise<void>;
  closeRun(run: RunHeader & RunEnding): Promise<void>;
}

/** Ids sort by their time. `random` is a UUID. */
export const makeRunId = (epochMs: number, random: string): string => `${epochMs.toString(36)}-${random.slice(0, 6)}`;

/** A schedule gives the part before the run's id, and Temporal appends the tick's time. */
export const runWorkflowId = (fleet: string, scan: string, runId: string): string => `run/${fleet}/${scan}/${runId}`;
