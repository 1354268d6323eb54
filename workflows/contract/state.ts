// A session's state, and the input that a seat begins from. Both are stored: in Temporal's histories, and in a seat's
// record. So no field may be renamed without a new `STATE_FORMAT` and a migration like session/format-1.ts.

import type { Snapshot } from "./activities.ts";
import type { ConfigRef, SkippedServer } from "./config.ts";
import type { Choice, Decision, DecisionResult, SessionEvent } from "./events.ts";
import type { InterruptResult, JobReport, TurnCursor, TurnFailure, Usage } from "./jobs.ts";
import type { AgentTraits, Plan } from "./plan.ts";
import type { ResumeToken } from "./resume-token.ts";
import type { LaunchKind, Lineage, MessageRef, Order, Timing, Wait } from "./session.ts";
import type { TeamState } from "./team-state.ts";

/** The format of a stored state, and of a seat's input. Those of Holdfast 0.1.0 have none: see session/format-1.ts. */
export const STATE_FORMAT = 2;

/**
 * All that a session knows. It is plain data, and is carried whole when the workflow continues as new. Each part is
 * changed mainly by the file of its subject in session/ or seat/.
 */
export interface SessionState {
  readonly format: typeof STATE_FORMAT;
  readonly sessionId: string;
  readonly fleet: string;
  readonly name: string;
  readonly kind: "seat" | "scan";
  plan: Plan;
  /** Numbers the keys of boots and jobs, and the decisions. */
  counter: number;
  /** Only session/phase.ts replaces the phase. */
  readonly phase: Phase;
  note: StatusNote | null;
  /** What holds the session up. */
  wait?: TrackedWait;
  /** The revision of the last record that was made for the store. Only a seat has one. */
  revision?: number;
  /** Holdfast 0.1.0 began the present history, so the workflow must take no step that 0.1.0 would not have taken. */
  beganInFormat1?: boolean;

  readonly host: SessionHost;
  readonly sandbox: SandboxState;
  readonly setup: SetupState;
  readonly conversations: ConversationState;
  readonly crashes: CrashState;
  readonly snapshots: SnapshotState;
  readonly decisions: DecisionState;
  readonly messages: MessageState;
  readonly turns: TurnState;
  readonly questions: QuestionState;
  readonly interrupts: InterruptState;
  readonly notices: NoticeState;
  readonly orders: OrderState;
  readonly timings: TimingState;
  readonly journal: JournalState;
  /** Only a seat that has a team or a budget, or has had a message from another seat, has this. */
  team?: TeamState;
}

/** Where a session stands. `launch` is its agent's latest job, which outside `running` is planned or has ended. */
export type Phase = Readonly<
  | { is: "launching"; launch: AgentLaunch | null }
  | { is: "running"; launch: AgentLaunch }
  /** None of the session's processes run until a person has answered. */
  | { is: "deciding"; launch: AgentLaunch | null; decision: Decision }
  | { is: "suspended"; launch: AgentLaunch | null }
  | { is: "stopped"; launch: AgentLaunch | null }
  | { is: "failed"; launch: AgentLaunch | null; error: string }
>;

/** One job of the agent. */
export interface AgentLaunch {
  resume: boolean;
  /** For a fork, `token` is the parent's. */
  fork?: boolean;
  token: ResumeToken | null;
  report: JobReport;
  ready: boolean;
  /** The agent should report that it is ready, and is long overdue. */
  readyOverdue: boolean;
  resumedWrongConversation: boolean;
  /** Set from the launch's first report on. */
  watch?: TurnWatch;
  /** The turn that is being interrupted. */
  interrupt?: { by: "person" | "timeout"; turn: number };
  /** The workflow that the watcher reported this job to is gone, so the job must be watched again. */
  isUnwatched?: boolean;
  /** The job's end has been counted and emitted. */
  closed: boolean;
}

/** What is known about one launch's turns, in addition to its report. */
export interface TurnWatch {
  /** The turns whose outcomes have been read. */
  read: TurnCursor;
  /** When the latest turn began. */
  beganAt?: number;
  /** When the agent began its present activity, or opened its present dialog. */
  since: number;
  /** How long the present turn had worked before that. */
  workedMs: number;
}

/** Why a session is in its state, if that is not obvious. `ps` shows it. */
export type StatusNote =
  | { is: "awaiting-host"; pin?: string }
  | { is: "awaiting-secret"; cause: string }
  | { is: "awaiting-forge"; cause: string }
  | { is: "awaiting-ready" }
  | { is: "awaiting-delivery" }
  | { is: "undelivered"; cause: string }
  | { is: "awaiting-check" }
  | { is: "remark"; text: string };

/** The wait that a workflow shows. */
export interface TrackedWait extends Wait {
  subject?: string;
  /** A person has been notified of the wait. */
  isTold?: boolean;
}

/** The machine that holds a session's files. */
export interface SessionHost {
  /** The host's task queue. In a cluster, the shared one until the session is placed. */
  queue: string;
  name: string | null;
  outage: HostOutage | null;
}

/** A cluster's host has stopped answering. */
export interface HostOutage {
  since: number;
  /**
   * Once set, the session abandons its work on the host, even if the host returns. `obey` means to apply a waiting
   * order.
   */
  verdict?: { do: "fresh" | "stop" | "obey" | "remove"; by: string | null };
}

export interface SandboxState {
  /** Changes when the sandbox's files are created again. */
  identity: string | null;
  /**
   * `hasOldHooks`: the boot's built-in agent cannot report how a turn ends, so it is restarted before it gets a
   * message.
   */
  boot: { key: string; announced: boolean; hasOldHooks?: boolean } | null;
  clone?: CloneState;
  /** Variables for every job. */
  env: Record<string, string>;
  /** The session has begun to end, so its background tasks stop. */
  isEnding: boolean;
}

export interface CloneState {
  isLocal: boolean;
  /** What the clone lacks. */
  note?: string;
  /** Why the branch could not be copied to the user's repository. */
  fault?: string;
}

/** What has become of each setup step in this sandbox. */
export interface SetupState {
  steps: { name: string; record: StepRecord }[];
}

export interface StepRecord {
  digest: string;
  boot: string;
  /** Recorded before the job starts, and separately from the outcome. */
  job: string;
  interruptions: number;
  outcome: "done" | "failed" | null;
  startedAt?: number;
  /** The boot in which a background step was scheduled, and whether the step was cut off there. */
  beside?: { boot: string; cutOff: boolean };
  /** The job of a failed step that this step needs. Once that step runs again, so does this one. */
  blockedBy?: string;
  /** Why a required step failed. */
  failure?: string;
}

export interface ConversationState {
  /** The configuration whose agent and backend the current conversation began with. */
  pinned: { config: ConfigRef; agent: AgentTraits };
  current: Conversation | null;
  /** The parent conversation that a fork starts from, and whether it is copied or is in a shared home. */
  origin: { token: ResumeToken; copied: boolean } | null;
  lineage: Lineage | null;
  lastLaunch: LaunchKind | null;
  /** How the launch of the next new conversation will be reported. */
  nextLaunch: "started" | "fresh";
  /** How many more times to look for a token in the app's listing. */
  listingsLeft: number;
}

export interface Conversation {
  /** The key of the job that began the conversation. */
  startedBy: string;
  token: ResumeToken | null;
  /**
   * `switched`: the app moved to this conversation, as with /clear, and has had no turn since. It may have older
   * content.
   */
  content: "none" | "switched" | "some";
  /** The snapshot that a person chose, until it has been restored. */
  restore?: KeptSnapshot;
  /** The number of the snapshot that was restored, until the agent has resumed it. */
  restored?: number;
}

/** How the agent's launches have ended. */
export interface CrashState {
  /** How the agent last ended, until it is ready again or a person has answered a decision about it. */
  ending: AgentEnding | null;
  recent: { at: number; crash: boolean }[];
  failedResumes: number;
  restarts: number;
  /** The time before which the next launch does not begin. */
  notBefore: number;
  /** How many boots were lost: for a seat since its agent was last ready, and for a scan in total. */
  lostBoots?: number;
}

export type AgentEnding = { by: "itself"; code: number; timedOut: boolean } | { by: "loss" };

export interface SnapshotState {
  /** The oldest first. */
  kept: KeptSnapshot[];
  /** A snapshot is due while fewer are `served` than were `asked` for. */
  asked: number;
  served: number;
  fault: string | null;
}

export interface KeptSnapshot extends Snapshot {
  token: ResumeToken;
}

export interface DecisionState {
  /**
   * A decision that is open while the agent may be running. A decision for which nothing runs is in the phase
   * `deciding`.
   */
  live: Decision | null;
  /** The answer to a live decision, until the code that asked has acted on it. */
  answered: { decision: string; choice: Choice } | null;
  verdicts: DecisionResult[];
  /** The crash-loop decision, while the agent is being tried again. It is reopened if the agent crashes again. */
  onTrial?: Decision;
  /** The open decisions that hold up no turn, and so keep no other from being asked. */
  standing?: Decision[];
}

export interface MessageState {
  /** What Holdfast itself has to say to the agent, ahead of the queue. */
  opening: ({ kind: "prompt" | "continue" } & DeliveryAttempts) | null;
  queue: QueuedMessage[];
  delivery: DeliveryInFlight | null;
  nextBeat: number | null;
  /** Why the next heartbeat's time could not be computed. */
  beatFault?: string;
}

export interface QueuedMessage extends Omit<MessageRef, "maxTurns">, DeliveryAttempts {
  heartbeat?: boolean;
  check?: PendingCheck;
}

/** What is known about earlier attempts to deliver a message. */
export interface DeliveryAttempts {
  /** The agent may have received the message already. */
  repeat?: boolean;
  /** How often the agent died before it had confirmed the message. */
  deaths?: number;
}

export interface DeliveryInFlight {
  job: string;
  /** Null for the opening. */
  message: string | null;
  /** How many turns had started and ended, and how many dialogs had opened, when the delivery began. */
  turnsBefore: number;
  endedBefore?: number;
  dialogsBefore?: number;
  /** The id of a first prompt. */
  promptId?: string;
  /** Nothing had been said in the conversation. */
  isFirst?: boolean;
  notices: number;
}

export interface TurnState {
  setback: Setback | null;
  /** The messages that were delivered, and have no outcome yet. */
  pending: PendingMessage[];
  /** The commands of `send --until` that are due. */
  checks: PendingCheck[];
  /** The usage of the launches that have ended. */
  spent: Usage | null;
  /** What a turn had used when its agent was cut off. It counts for the turn that continues it. */
  carried: Usage | null;
  /** The first prompt was interrupted or skipped, so it is not sent again when an empty conversation is replaced. */
  isPromptGivenUp: boolean;
  /** A turn was interrupted or skipped, and the agent has had no message since. */
  hasGivenUp?: boolean;
}

/** A turn that has failed, and whose work is still to be done. */
export type Setback = Readonly<
  {
    failure: TurnFailure;
    /** The time of the first of the consecutive failures. `count` is their number. */
    since: number;
    count: number;
    /** The total wait after those failures. Time for which the seat was stopped or working does not count. */
    waitedMs: number;
    /** The reset that the provider named for the last failure, unless a person has ended that wait. */
    resetAt?: number;
  } & (
    | { is: "waiting"; until: number }
    | { is: "asking" }
    /** The agent is to be told to continue. */
    | { is: "due" }
    | { is: "retrying" }
  )
>;

export interface PendingMessage {
  id: string;
  isPrompt?: boolean;
  /** The message was typed into a running turn. */
  steers?: boolean;
  /**
   * The number of the turn, in the present launch, whose end is the message's outcome. Null until that turn is
   * continued.
   */
  turn: number | null;
  /**
   * The message is certainly in the conversation. Otherwise its turn's failure may drop it, and it is then typed again.
   */
  isSaved?: boolean;
  /** Nothing had been said in the conversation before this message. */
  isFirst?: boolean;
  check?: PendingCheck;
}

export interface PendingCheck {
  /** The id of the message that asked for the check. The command is stored with that message's text. */
  message: string;
  /** The turn that the check follows, counted from 1. */
  turn: number;
  maxTurns: number;
  /**
   * Chosen before the job starts, so that the job is adopted after an order or a roll-over. A new boot runs a new job.
   */
  job?: { key: string; boot: string | undefined };
  interruptions?: number;
}

export interface QuestionState {
  /** What the last decision was about. */
  subject: string | null;
  /** The subjects of the permission requests that have been answered, until the agent has closed them. */
  answered: string[];
  /** When the last answer went to the agent, which then has time to close its dialog. */
  answeredAt: number;
  lastPermission: { decision: string; job: string; request: string; turn: number; closedAt?: number } | null;
}

export interface InterruptState {
  /** The ids of the requests that wait. */
  waiting: string[];
  results: { id: string; result: InterruptResult }[];
}

export interface NoticeState {
  untold: Notice[];
  /** The MCP servers that the last launch skipped. */
  leftOut: SkippedServer[];
}

/** Text that the agent gets once, in front of its next message. */
export type Notice = NoticeSubject & { text: string };

export type NoticeSubject = { about: "conversation" } | { about: "step" | "mcp"; name: string };

/** What people have asked of a seat. */
export interface OrderState {
  /** The first order stays here until it has been applied. */
  waiting: SeatOrder[];
  /** The ids of the most recently applied orders. */
  done: string[];
  /** Someone has come to attach since the agent became idle. */
  visited: boolean;
}

/** A person's order, or one that the seat gives itself after a decision or an interrupt. */
export type SeatOrder =
  | Order
  | { id: string; do: "restart" }
  | { id: string; do: "down"; reason: "decision" }
  | { id: string; do: "answer"; decision: Decision; choice: Choice; by: string | null };

export interface TimingState {
  /** Times the launch that is under way. */
  stopwatch: { lapAt: number; laps: Timing[] } | null;
  /** The timings of the last launch that became ready. */
  last: Timing[];
}

export interface JournalState {
  /** The number of the last event. */
  seq: number;
  /** The events that the publisher has yet to write to the store. */
  unrecorded: SessionEvent[];
  /** The last event of the batch that was sent last. A new history resends exactly that batch, never a longer one. */
  batchEnd?: number;
  /** The definitions that have had their `session:config`. */
  announced: string[];
  /** The time of the last refused connection that has been emitted as an event. */
  lastDenial: number;
}
