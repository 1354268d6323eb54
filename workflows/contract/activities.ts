// The activities that a session runs on its host, with their arguments and results.

import type { Calendar, SkippedServer } from "./config.ts";
import type { Decision, SessionEvent } from "./events.ts";
import type { JobReport, TurnCursor, TurnEnd } from "./jobs.ts";
import type { Plan } from "./plan.ts";
import type { ResumeToken } from "./resume-token.ts";
import type { RecoverableSeat, SandboxRef, SeatRecord } from "./session.ts";

/** What a session asks of its host. Each activity may run twice, even concurrently. */
export interface SessionActivities {
  /** Creates the sandbox if it is absent, and starts or adopts the boot. Returns null if that boot has ended. */
  openSandbox(sandbox: SandboxRef): Promise<OpenedSandbox | null>;
  /** Ends the boot and all its processes, even if it has not started yet. Returns the last report of `job`. */
  endBoot(sandbox: SandboxRef, job: string | null): Promise<JobReport | null>;
  /** Keeps the logs, deletes the sandbox and leaves a tombstone. */
  destroySandbox(sandbox: SandboxRef, fleet: string): Promise<void>;

  // Each of these starts or adopts a job. If the job is still running on return, the watcher signals its progress.
  runStep(sandbox: SandboxRef, key: string, step: string): Promise<JobReport>;
  launch(sandbox: SandboxRef, key: string, request: LaunchRequest): Promise<JobReport & { leftOut: SkippedServer[] }>;
  /** Returns null if the message was already delivered. */
  deliver(sandbox: SandboxRef, key: string, delivery: Delivery): Promise<JobReport | null>;
  pressKeys(sandbox: SandboxRef, key: string, press: KeyPress): Promise<JobReport>;
  /** Runs the command that was sent with this message. */
  runCheck(sandbox: SandboxRef, key: string, check: { message: string; limitMs: number }): Promise<JobReport>;

  killJob(sandbox: SandboxRef, key: string): Promise<void>;
  /** Returns the outcomes of a job's turns between two cursors, and puts their replies in the store. */
  readTurns(
    sessionId: string,
    job: string,
    from: TurnCursor,
    upTo: TurnCursor,
  ): Promise<{ ends: TurnEnd[]; read: TurnCursor }>;
  /**
   * Stores the text that tells the agent of a failed check, as the message with the id `as`. Returns that message's
   * key.
   */
  saveCheckFailure(sessionId: string, check: { job: string; message: string; as: string }): Promise<string>;
  answerPermission(sessionId: string, answer: { job: string; request: string; isAllowed: boolean }): Promise<void>;
  /** What the job's terminal shows, scrubbed. */
  showScreen(sandbox: SandboxRef, job: string): Promise<string>;
  reportJob(sessionId: string, key: string): Promise<JobReport>;
  /**
   * Adopts a job that an earlier history may have started. If the job has not started, it is prevented from starting.
   */
  watchJob(sessionId: string, key: string): Promise<JobReport>;
  /** A job's last lines, scrubbed. */
  lastOutput(sessionId: string, key: string): Promise<string>;
  markDelivered(sessionId: string, message: string, receipt: Receipt): Promise<void>;
  /**
   * Asks the app about its conversation. Without a token, searches the app's listing for the conversation that the job
   * `startedBy` began. Returns null if the boot has ended.
   */
  probe(sandbox: SandboxRef, about: { token: ResumeToken | null; startedBy: string }): Promise<Probe | null>;
  /** Returns how many milliseconds to wait, so that agents that come back together do not race on a shared login. */
  reserveLaunch(sandbox: SandboxRef): Promise<number>;
  /** Puts in the store what `session:config` shows. */
  saveRedactedConfig(plan: Pick<Plan, "config" | "definition">): Promise<void>;
  takeSnapshot(sandbox: SandboxRef, request: SnapshotRequest): Promise<SnapshotResult>;
  /** Returns false if the boot ended first. */
  restoreSnapshot(sandbox: SandboxRef, request: RestoreRequest): Promise<boolean>;
  exportBranch(sandbox: SandboxRef): Promise<BranchExport>;
  hasVisitors(sandbox: SandboxRef): Promise<boolean>;
  /**
   * This is an activity because time zone rules change, while a workflow must compute the same result on every replay.
   */
  nextTime(calendar: Calendar, after: number): Promise<number>;
  record(events: SessionEvent[], awaited: Decision | Decision[] | null, seat?: SeatRecord): Promise<void>;
  /** Returns null if nothing is left of the seat. If only its sandbox is left, that sandbox's processes are ended. */
  recoverSeat(fleet: string, name: string): Promise<RecoverableSeat | null>;
}

export interface OpenedSandbox {
  /** Changes when the sandbox's files are created again. */
  identity: string;
  host: string;
  /** A token for a new conversation, if the agent lets Holdfast choose one. */
  freshToken: ResumeToken | null;
  /** Whether the sandbox's private clone is of a local repository, and what that clone lacks. */
  clone?: { isLocal: boolean; note?: string };
}

export type ConversationExistence = "present" | "gone" | "unknown";

export interface Probe {
  /** Why the pinned agent cannot run, if it cannot. */
  missing: string | null;
  /** A token that was found in the app's listing of conversations. */
  listedToken: ResumeToken | null;
  exists: ConversationExistence;
}

export interface LaunchRequest {
  resume: boolean;
  token: ResumeToken | null;
  fork?: boolean;
  /** The MCP servers that the previous launch skipped. */
  wentWithout: string[];
}

export interface Delivery {
  /** The agent's job. */
  to: string;
  /** How much of the agent's status file had been read when the workflow found the agent free to take a message. */
  offset: number;
  /** `again` has the ids of messages to type again, because a failed turn removed them from the conversation. */
  text: { message: string } | { prompt: true } | { heartbeat: true } | { literal: string } | { again: string[] };
  /** The id under which a prompt's or a heartbeat's text is kept. */
  keepAs?: string;
  notices: string[];
  /** The previous turn was interrupted or skipped, so its message may still be unanswered in the conversation. */
  followsGivenUp?: boolean;
  now: boolean;
  repeat: boolean;
}

export interface KeyPress extends Pick<Delivery, "to" | "offset"> {
  purpose: "interrupt" | "dismiss";
}

/** The exit codes of a delivery's job. */
export const DELIVERY_EXIT_CODES = { done: 0, notTyped: 10, unconfirmed: 11 } as const;

export interface Receipt {
  /** The id under which the journal records the message's outcome. A receipt of Holdfast 0.1.0 has none. */
  id?: string;
  /** The agent's job. Null for a message that was withdrawn. */
  job: string | null;
  /** The count of ended turns at which this message's turn is over. Null if the message began no turn. */
  turn: number | null;
}

/** A copy of a conversation, sealed in the store. */
export interface Snapshot {
  /** Rises within a session. */
  number: number;
  at: string;
  /** The digest of the content, so that a conversation that has not changed is not kept twice. */
  digest: string;
}

export interface SnapshotRequest {
  number: number;
  token: ResumeToken;
  /** The snapshots that stay beside the new one, oldest first. */
  keep: Snapshot[];
}

export type SnapshotResult =
  | { is: "taken"; snapshot: Snapshot }
  | { is: "unchanged" }
  /** The app no longer has the conversation, or has not saved it yet. */
  | { is: "gone" }
  /** The conversation is in a database that is open, and that the app cannot export. */
  | { is: "in-use" }
  | { is: "failed"; cause: string };

export interface RestoreRequest {
  number: number;
  token: ResumeToken;
  /** Whether the snapshot's files overwrite existing ones. */
  replace: boolean;
}

/** The number of a fork's first snapshot: the copy of its parent's conversation. It stays as long as the session. */
export const INHERITED_SNAPSHOT = 0;

/** The result of copying a seat's branch to the user's repository. */
export type BranchExport =
  /** The seat has no clone of a local repository, or no commit. */
  | { is: "nothing" }
  | { is: "unchanged"; commit: string }
  /** `kept` names the branches that now hold the commits which this branch lost. */
  | { is: "moved"; branch: string; commit: string; kept: string[] }
  /** The commit is in the user's repository, under another name than the usual one. */
  | { is: "deferred"; branch: string; commit: string; kept: string[]; isMoved: boolean; cause: string }
  | { is: "failed"; cause: string };

export interface ChangedFile {
  path: string;
  /** The file's old path, if it was renamed. */
  from: string | null;
  /** Counts of lines. Null for a binary file. */
  added: number | null;
  removed: number | null;
}

/** What a seat has changed in its clone, committed or not. */
export interface Changes {
  /** The commit that the changes are measured from. */
  base: string;
  files: ChangedFile[];
  /** As `git diff` prints it, with secrets scrubbed. */
  patch: string;
  /** The patch, or the list of files too, was too long and is cut short. */
  truncated: boolean;
}

export interface Screen {
  /** Plain text, with secrets and tokens scrubbed. */
  text: string;
  /** Whether the text is what a terminal shows now. Otherwise it is the end of what the session printed last. */
  live: boolean;
}
