// How clients and workers talk to a session: its signals and queries, the view that it publishes, and its record.

import type { ConfigRef } from "./config.ts";
import type { Decision, SessionEvent } from "./events.ts";
import { KEY_ID_PREFIX } from "./ids.ts";
import type { AgentActivity, InterruptResult, JobReport, Usage } from "./jobs.ts";
import type { Plan } from "./plan.ts";
import type { ResumeToken } from "./resume-token.ts";
import type { MessageOrigin, StopCause, TeamRemains, TeamView } from "./team.ts";

export const SIGNALS = {
  order: "order",
  message: "message",
  decide: "decide",
  job: "job",
  visit: "visit",
  withdraw: "withdraw",
  interrupt: "interrupt",
  rollOver: "rollOver",
  toolCall: "toolCall",
  spending: "spending",
  leftStopped: "leftStopped",
} as const;

export const QUERIES = { verdict: "verdict", forkPoint: "forkPoint", mailbox: "mailbox", order: "order" } as const;

/** The answer to the `forkPoint` query. */
export interface ForkPoint {
  token: ResumeToken | null;
  hostQueue: string;
}

/** The memo under which a session publishes its `SessionView`. */
export const VIEW_MEMO = "session";

export interface SessionIdentity {
  sessionId: string;
  fleet: string;
  name: string;
  /** The task queue of the host that holds the session's files. In a cluster, the shared one until it is placed. */
  hostQueue: string;
}

export interface UpOrder {
  id: string;
  do: "up";
  /** Set only for a child. Such an order is for that one session, and never begins another. */
  sessionId?: string;
  /** Used only if this order begins the session. */
  identity: SessionIdentity;
  plan: Plan;
  restart: boolean;
  rerunSetup: boolean;
}

/** A person's command to a seat. Its `id` appears in the view once it is applied, and makes a repeat harmless. */
export type Order = UpOrder | (OtherOrder & { id: string; sessionId?: string });

/** With a `sessionId`, a later session of the same name ignores the order. */
type OtherOrder =
  | { do: "down"; reason?: StopCause | "fleet" }
  /** Starts a child again if it stopped with its parent. Any other seat stays as it is. */
  | { do: "resume" }
  | { do: "rm"; reason?: "parent" };

/** A view lists this many of the most recently applied orders. */
export const MAX_ORDERS_SHOWN = 64;

/** The answer to the `order` query, for an order that later ones may have pushed out of the view. */
export interface OrderProgress {
  isWaiting: boolean;
  lastDone: string;
}

/** A message for a seat. Its text is in the store. */
export interface MessageRef {
  /** The message's key in the store: a digest of `label`. */
  id: string;
  /** The id that its sender knows, and that events show. */
  label?: string;
  /** Set by `send --until`: a command checks each of the message's turns, up to this many. */
  maxTurns?: number;
  now?: boolean;
  /** The message is a command for the app. A notice in front of it would turn it into plain text. */
  command?: boolean;
  /**
   * The session that the message is for. If set, the store also notes that it is queued. Holdfast 0.1.0 did not set it.
   */
  sessionId?: string;
  from?: MessageOrigin;
}

export const displayIdOf = ({ id, label }: MessageRef): string => label ?? `${KEY_ID_PREFIX}${id}`;

export type MessageKind = "message" | "prompt" | "heartbeat" | "check" | MessageOrigin["kind"];

/** The answer to the `mailbox` query: what the journal does not have yet. */
export interface Mailbox {
  /** In the order of their delivery. */
  queue: { id: string; kind: MessageKind; from?: string }[];
  unrecorded: SessionEvent[];
  /** The number of the last event that is in the store. */
  recordedSeq?: number;
}

/** Agents take `/` for their own commands and `!` for the shell's. Neither starts a turn. */
export const isAppCommand = (text: string): boolean => /^[/!]/.test(text);

/**
 * The argument of the `job` signal. It names the session, because a later session reuses the workflow id and job keys.
 */
export interface JobUpdate {
  sessionId: string;
  report: JobReport;
}

/** The argument of the `rollOver` signal, which a worker sends to each seat of an older release. */
export interface RollOverRequest {
  sessionId: string;
  /** The key of a boot in which that release launched a built-in agent. */
  bootWithOldHooks?: string | null;
}

/** The queue is carried whole through a roll-over, and this keeps it inside one payload. */
export const MAX_QUEUE_LENGTH = 1000;

/** `lost` means that a seat's workflow is gone. Only the client sets that, never a workflow. */
export type SessionStateName =
  | ("starting" | "running" | "restarting" | "awaiting-decision" | "suspended" | "stopped" | "failed")
  | ("unknown" | "lost");

export type LaunchKind = "started" | "resumed" | "fresh" | "forked";

/** How long one phase of a launch took. */
export interface Timing {
  phase: string;
  ms: number;
}

/** What a session publishes about itself. The client checks the view against the host before showing it. */
export interface SessionView {
  /** The format of the session's state. A view that Holdfast 0.1.0 published has none. */
  format?: number;
  sessionId: string;
  fleet: string;
  name: string;
  kind: "seat" | "scan";
  state: SessionStateName;
  activity: AgentActivity;
  /** When the turn that is `working`, the dialog or the wait began. */
  since?: string;
  /** When a `limited` agent is told to continue. */
  until?: string;
  usage?: Usage;
  /** The results of the most recent interrupt requests. */
  interrupts?: { id: string; result: InterruptResult }[];
  agent: string | null;
  host: string | null;
  hostQueue: string;
  hostIsSilent: boolean;
  resumeDeclared: boolean;
  resumeTokenPresent: boolean;
  lastLaunch: LaunchKind | null;
  lineage: Lineage | null;
  /** When the newest snapshot of its conversation was taken. */
  lastSnapshot: string | null;
  suspends: boolean;
  restarts: number;
  queued: number;
  decision: Decision | null;
  /** The decisions that are open beside `decision`. A question or a budget does not keep another from being asked. */
  otherDecisions?: Decision[];
  lastDecision: string | null;
  team?: TeamView;
  /** Why the session is in this state, if that is not obvious. */
  note: string | null;
  /** What holds the session up. */
  wait?: Wait;
  failedSteps: string[];
  timings: Timing[];
  definition: string;
  /** The newest configuration that the session was given. */
  config: ConfigRef;
  sandbox: SandboxRef;
  /** The agent's job. */
  job: string | null;
  turnsEnded: number;
  /** The ids of the most recently applied orders. */
  obeyed: string[];
}

/** Lists a session's open decisions, the most urgent first. */
export const openDecisionsOf = (view: Pick<SessionView, "decision" | "otherDecisions">): Decision[] => [
  ...(view.decision ? [view.decision] : []),
  ...(view.otherDecisions ?? []),
];

/** All that a host needs in order to find a session's sandbox and run a job in it. */
export interface SandboxRef {
  sessionId: string;
  name: string;
  config: ConfigRef;
  /** The configuration whose agent and backend the conversation began with. */
  pinned: ConfigRef;
  boot: string | null;
  /** Variables for every job. */
  env: Record<string, string>;
  /** A seat passes its record to each activity that starts something, and the activity saves it first. */
  record?: SeatRecord;
}

/** What the store keeps of a seat, so that it outlives its workflow. */
export interface SeatRecord<State = unknown> {
  sessionId: string;
  fleet: string;
  name: string;
  /** The highest revision wins. It also rises from one session of this name to the next. */
  revision: number;
  /** Null once the session has ended. */
  state: State | null;
}

/** What the host and the journal still know about a seat that has no record. */
export interface SeatRemains {
  sessionId: string;
  /** The highest number in any key of a boot or a job. */
  counter: number;
  identity: string | null;
  agent: string | null;
  /** The names of the setup steps that have succeeded in its sandbox. */
  doneSteps: string[];
  /** The agent's last job, and the conversation that this job reported. */
  lastLaunch: { job: string; token: ResumeToken | null; wasMidTurn: boolean } | null;
  team?: TeamRemains;
}

/** All that is left of a seat whose workflow is gone. */
export type RecoverableSeat<State = unknown> = ({ state: State } | { remains: SeatRemains }) & {
  /** The number of the journal's last event. */
  seq: number;
  /** The messages that were accepted and never delivered, oldest first. */
  queue: MessageRef[];
};

/** Where a fork came from. */
export interface Lineage {
  parent: string;
  /** The seat of the fleet file that the fork descends from. */
  root: string;
  depth: number;
}

export interface Wait {
  cause: string;
  since: string;
}
