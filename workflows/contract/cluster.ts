// What only a cluster needs: placing sessions on hosts, noticing that a host is down, and querying a remote host.

import type { Changes, Screen } from "./activities.ts";
import type { JobReport } from "./jobs.ts";
import type { SandboxRef } from "./session.ts";

/** Tells a session that its host has stopped answering. The payload is the host's queue. */
export const HOST_OUTAGE_SIGNAL = "silence";

/** Makes a host's workflow start a new `stayAlive`. The payload is its heartbeat timeout, in milliseconds. */
export const RENEW_SIGNAL = "renew";

/** The shortest silence after which a host counts as not answering. */
export const MIN_SILENCE_MS = 6000;

export const DEFAULT_HOST_TIMEOUT_MS = 5 * 60_000;

export type SessionKind = "seat" | "scan";

/** What a host reports about itself in each heartbeat. */
export interface HostInfo {
  name: string;
  labels: readonly string[];
  queue: string;
  cores: number;
  /** How many sessions have their files on the host. */
  load: Record<SessionKind, number>;
}

/** An instruction that a session leaves in the store for a host that it cannot reach. */
export interface Supersession {
  /** `stop` ends the session's processes. `leave` also refuses their results, and `discard` also deletes the files. */
  do: "stop" | "leave" | "discard";
  /** The id of the history that left the instruction. A history leaves only one, so a late attempt cannot repeat it. */
  from: string;
}

/** Any worker can run these activities. */
export interface ClusterActivities {
  /** Returns null while no suitable host is up. */
  place(session: {
    sessionId: string;
    kind: SessionKind;
    pin?: string;
    parentWorkflowId?: string;
  }): Promise<HostInfo | null>;
  /** Signals the host's sessions that do not yet know of its outage. Returns how many sessions the host has. */
  raiseAlarm(hostQueue: string): Promise<number>;
  supersede(hostQueue: string, sessionId: string, instruction: Supersession): Promise<void>;
}

export interface PresenceActivities {
  /** Returns as soon as the host's worker receives the call. */
  answer(): Promise<void>;
  /** Heartbeats for as long as the host's worker lives, or until a newer one has taken over. */
  stayAlive(): Promise<void>;
}

/** What a client on another machine can ask about a host's files. */
export interface Inquiries {
  /** Returns the next piece of a log for this reader. A reader that the host does not know starts after `shown`. */
  readLog(request: { sessionId: string; reader: string; shown: string; follow: boolean }): Promise<string>;
  readScreen(sandbox: SandboxRef, job: string | null): Promise<Screen>;
  reportJob(sessionId: string, key: string): Promise<JobReport>;
  readChanges(sandbox: SandboxRef): Promise<Changes>;
  unsavedWork(sandbox: SandboxRef): Promise<string | null>;
}

/** The argument of the `inquire` workflow. */
export interface Inquiry {
  hostQueue: string;
  about: keyof Inquiries | "answer";
  args: unknown[];
}
