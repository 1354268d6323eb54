import type { Denial } from "./network.ts";
import type { PermissionRequest, TurnFailure } from "./turns.ts";
import type { Usage } from "./usage.ts";

export type JobState =
  | { is: "absent" }
  | { is: "running" }
  /** `excess`: like one that timed out it was ended by Holdfast, but for going over this other limit. */
  | { is: "exited"; code: number; timedOut: boolean; excess?: string }
  /** It was cut off, and left no exit status. `alone`: its boot lived on, so it was probably its own doing. */
  | { is: "lost"; alone?: true }
  /** It never ran and never will, because its boot ended first. */
  | { is: "refused" };

/** `limited`: its turn has failed, and it waits for its provider. That is the workflow's word, and never an app's. */
export type Activity = "idle" | "working" | "needs-input" | "limited" | "unknown";

/** All that an app has written to its status file, folded into one value. */
export interface AgentStatus {
  ready: boolean;
  activity: Activity;
  firstConversation: string | null;
  conversation: string | null;
  /** Whether a turn has touched the conversation that was reported last. */
  conversationHasTurns: boolean;
  turnsStarted: number;
  turnsEnded: number;
  usage: Usage | null;
  /** What the app said went wrong, unless another turn has begun since. */
  error: string | null;
  errorCause?: Omit<TurnFailure, "message">;

  // A report that Holdfast 0.1.0 made has none of the rest.
  /** A turn has started, and not ended. */
  inTurn?: boolean;
  /** What has been used since the last turn's end. */
  turnUsage?: Usage | null;
  /** How many dialogs have opened. */
  dialogs?: number;
  /** The open requests, oldest first. */
  permissions?: PermissionRequest[];
}

export const NO_STATUS: AgentStatus = {
  ready: false,
  activity: "unknown",
  firstConversation: null,
  conversation: null,
  conversationHasTurns: false,
  turnsStarted: 0,
  turnsEnded: 0,
  usage: null,
  error: null,
  inTurn: false,
  turnUsage: null,
  dialogs: 0,
  permissions: [],
};

/** A job's whole state. Reports may repeat and overtake each other, and `isNewer` sorts that out. */
export interface JobReport {
  key: string;
  state: JobState;
  /** How much of the status file is folded into `status`. */
  offset: number;
  status: AgentStatus;
  /** The latest connections that the proxy refused the session, whichever of its jobs made them. */
  denials?: Denial[];
}

export const hasEnded = ({ is }: JobState): boolean => is !== "absent" && is !== "running";

export function isNewer(report: JobReport, known: JobReport): boolean {
  if (hasEnded(report.state) !== hasEnded(known.state)) return hasEnded(report.state);
  return report.offset >= known.offset;
}
