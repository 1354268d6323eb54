import type { LeftOut } from "./briefing.ts";
import type { Calendar } from "./config.ts";
import type { Decision } from "./decisions.ts";
import type { SessionEvent } from "./events.ts";
import type { JobReport } from "./jobs.ts";
import type { Plan } from "./plan.ts";
import type { SandboxRef } from "./session.ts";
import type { RestoreRequest, SnapshotRequest, SnapshotResult } from "./snapshots.ts";

export interface OpenSandbox {
  /** Changes when the sandbox's files are made anew. */
  identity: string;
  host: string;
  /** A token for a new conversation, where the agent lets Holdfast choose one. */
  freshToken: string | null;
}

export type Existence = "present" | "gone" | "unknown";

export interface Probe {
  /** What keeps the pinned agent from running. */
  missing: string | null;
  /** A token that the app's listing gave. */
  listed: string | null;
  exists: Existence;
}

export interface LaunchOrder {
  resume: boolean;
  token: string | null;
  fork?: boolean;
  /** The MCP servers that the launch before it went without. */
  wentWithout: string[];
}

export interface Delivery {
  /** The agent's job. */
  to: string;
  /** How much of the agent's status file was known when it was judged free to take a message. */
  offset: number;
  text: { message: string } | { prompt: true } | { heartbeat: true } | { literal: string };
  notices: string[];
  now: boolean;
  repeat: boolean;
}

/** How a delivery's job exits. */
export const DELIVERY = { done: 0, notTyped: 10, unconfirmed: 11 } as const;

/** What a session asks of its host. Each may run twice, also beside itself. */
export interface SessionActivities {
  /** Creates the sandbox where it is absent, and starts or adopts the boot. Null where that boot has ended. */
  openSandbox(sandbox: SandboxRef): Promise<OpenSandbox | null>;
  /** Ends the boot and all in it, also one that has yet to start. Gives the last report of `job`. */
  endBoot(sandbox: SandboxRef, job: string | null): Promise<JobReport | null>;
  /** Keeps the logs, deletes the sandbox and leaves a tombstone. */
  destroySandbox(sandbox: SandboxRef, fleet: string): Promise<void>;

  // Each of these starts or adopts a job. Where it still runs on return, the watcher signals what follows.
  runStep(sandbox: SandboxRef, key: string, step: string): Promise<JobReport>;
  launch(sandbox: SandboxRef, key: string, how: LaunchOrder): Promise<JobReport & { leftOut: LeftOut[] }>;
  /** Null where the message was delivered before. */
  deliver(sandbox: SandboxRef, key: string, delivery: Delivery): Promise<JobReport | null>;

  reportJob(sessionId: string, key: string): Promise<JobReport>;
  /** A job's last lines, scrubbed. */
  lastOutput(sessionId: string, key: string): Promise<string>;
  markDelivered(sessionId: string, message: string, receipt: Receipt): Promise<void>;
  /**
   * Asks the app about its conversation. Without a token, looks in its listing for the one that the job `startedBy`
   * began. Null where the boot has ended.
   */
  probe(sandbox: SandboxRef, about: { token: string | null; startedBy: string }): Promise<Probe | null>;
  /** How long to wait, so that agents that come back together do not race on a shared login. */
  reserveLaunch(sandbox: SandboxRef): Promise<number>;
  /** Puts in the store what `session:config` shows. */
  saveRedactedConfig(plan: Pick<Plan, "config" | "definition">): Promise<void>;
  takeSnapshot(sandbox: SandboxRef, request: SnapshotRequest): Promise<SnapshotResult>;
  /** False where the boot ended first. */
  restoreSnapshot(sandbox: SandboxRef, request: RestoreRequest): Promise<boolean>;
  hasVisitors(sandbox: SandboxRef): Promise<boolean>;
  /** An activity, since the rules of time zones change and a workflow's answers may not. */
  nextTime(calendar: Calendar, after: number): Promise<number>;
  record(events: SessionEvent[], awaited: Decision | null): Promise<void>;
}

export interface Receipt {
  job: string;
  /** The count of ended turns at which this message's turn is over. Null where it began none. */
  turn: number | null;
}
