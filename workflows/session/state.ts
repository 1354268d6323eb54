import type { LeftOut } from "../contract/briefing.ts";
import type { ConfigRef } from "../contract/config.ts";
import type { Decision, Verdict } from "../contract/decisions.ts";
import type { EventDetails, EventType, SessionEvent } from "../contract/events.ts";
import { hasEnded, type JobReport } from "../contract/jobs.ts";
import type { AgentTraits, Plan } from "../contract/plan.ts";
import type { LaunchKind, MessageRef, SandboxRef, SessionIdentity, Timing } from "../contract/session.ts";
import type { Lineage, Snapshot } from "../contract/snapshots.ts";

export type Phase = "launching" | "running" | "deciding" | "suspended" | "stopped" | "failed";

export interface StepRecord {
  digest: string;
  boot: string;
  /** Recorded before the job starts, and apart from the outcome. */
  job: string;
  interruptions: number;
  outcome: "done" | "failed" | null;
  startedAt?: number;
  /** A background step was set going in this boot. */
  beside?: { boot: string; cutOff: boolean };
  /** The job of a step that it needs, and that failed. Once that step runs again, so does this. */
  blockedBy?: string;
  /** Why a required step failed. */
  failure?: string;
}

/** One job of the agent. */
export interface Launch {
  resume: boolean;
  /** Its token is the parent's. */
  fork?: boolean;
  token: string | null;
  report: JobReport;
  ready: boolean;
  /** It declares `ready`, and is long overdue with it. */
  silent: boolean;
  /** It was to resume, and reported another conversation. */
  strayed: boolean;
  /** Its end has been counted and announced. */
  closed: boolean;
}

export interface Conversation {
  /** The key of the job that began it. */
  startedBy: string;
  token: string | null;
  /** `switched`: the app moved here, as with /clear, and has had no turn since. It may have been here before. */
  content: "none" | "switched" | "some";
  /** The snapshot that a person chose, until it is back in place. */
  restore?: KeptSnapshot;
  /** The number of the snapshot that was put back, until the agent has resumed it. */
  restored?: number;
}

export interface KeptSnapshot extends Snapshot {
  token: string;
}

export type Ending = { by: "itself"; code: number; timedOut: boolean } | { by: "loss" };

/** What is known of earlier tries to deliver something. */
export interface Doubt {
  repeat?: boolean;
  /** How often the agent died before it had confirmed it. */
  deaths?: number;
}

export interface QueuedMessage extends MessageRef, Doubt {
  heartbeat?: boolean;
}

/** A cluster's host that has stopped answering. */
export interface Silence {
  since: number;
  /** The session gives up what it has running there, even if the host now returns. `obey` is for an order that waits. */
  verdict?: { do: "fresh" | "stop" | "obey" | "remove"; by: string | null };
}

/** All that a session knows. It is plain data, and is carried whole when the workflow continues as new. */
export interface SessionState extends SessionIdentity {
  kind: "seat" | "scan";
  phase: Phase;
  note: string | null;
  plan: Plan;
  pinned: { config: ConfigRef; agent: AgentTraits };
  env: Record<string, string>;
  /** Numbers the keys of boots and jobs, and the decisions. */
  counter: number;

  host: string | null;
  silence?: Silence;
  sandbox: string | null;
  boot: { key: string; announced: boolean } | null;
  steps: { name: string; record: StepRecord }[];

  launch: Launch | null;
  conversation: Conversation | null;
  lastLaunch: LaunchKind | null;
  /** What the next new conversation will be called. */
  nextLaunch: "started" | "fresh";
  /** How many more times to look for a token in the app's listing. */
  listings: number;
  /** `kept` has the oldest first. One is due while fewer are `served` than were `asked` for. */
  snapshots: { kept: KeptSnapshot[]; asked: number; served: number; fault: string | null };
  lineage: Lineage | null;
  /** The conversation that a fork's own begins from, and whether it comes as a copy or lies in a shared home. */
  origin: { token: string; copied: boolean } | null;

  /** How the agent last ended, until it runs again or a person has answered for it. */
  ending: Ending | null;
  recentEndings: { at: number; crash: boolean }[];
  failedResumes: number;
  restarts: number;
  notBefore: number;

  decision: Decision | null;
  verdicts: Verdict[];

  /** What Holdfast itself has to say to the agent, ahead of the queue. */
  opening: ({ kind: "prompt" | "continue" } & Doubt) | null;
  queue: QueuedMessage[];
  delivery: { job: string; message: string | null; turnsBefore: number; notices: number } | null;
  notices: string[];
  /** The MCP servers that the last launch went without. */
  leftOut: LeftOut[];
  nextBeat: number | null;
  /** Someone has come to attach since the agent became idle. */
  visited: boolean;

  /** Times the launch that is under way. */
  stopwatch: { lapAt: number; laps: Timing[] } | null;
  /** Of the last launch that became ready. */
  timings: Timing[];
  /** The definitions that have had their `session:config`. */
  announced: string[];
  /** Its end has begun, so what runs beside it has nothing more to do or say. */
  over: boolean;

  /** The time of the last refused connection that has its event. */
  lastDenial?: number;
  obeyed: string[];
  seq: number;
  unrecorded: SessionEvent[];
}

export function newSession(kind: "seat" | "scan", identity: SessionIdentity, plan: Plan): SessionState {
  const state: SessionState = {
    ...identity,
    kind,
    phase: "launching",
    note: null,
    plan,
    pinned: { config: plan.config, agent: plan.agent },
    env: {},
    counter: 0,
    host: null,
    sandbox: null,
    boot: null,
    steps: [],
    launch: null,
    conversation: null,
    lastLaunch: null,
    nextLaunch: "started",
    listings: 0,
    snapshots: { kept: [], asked: 0, served: 0, fault: null },
    lineage: null,
    origin: null,
    ending: null,
    recentEndings: [],
    failedResumes: 0,
    restarts: 0,
    notBefore: 0,
    decision: null,
    verdicts: [],
    opening: null,
    queue: [],
    delivery: null,
    notices: [],
    leftOut: [],
    nextBeat: null,
    visited: false,
    stopwatch: null,
    timings: [],
    announced: [],
    over: false,
    obeyed: [],
    seq: 0,
    unrecorded: [],
  };
  emit(state, "session:start", { kind, agent: plan.agent.name });
  return state;
}

/** Numbers an event here and now. The publisher writes it to the journal. */
export function emit(state: SessionState, type: EventType, details: EventDetails = {}): void {
  const { sessionId, fleet, name } = state;
  state.unrecorded.push({ seq: ++state.seq, at: new Date().toISOString(), sessionId, fleet, name, type, ...details });
}

export const newKey = (state: SessionState, kind: string): string => `${kind}-${++state.counter}`;

export function sandboxOf({ sessionId, name, plan, pinned, boot, env }: SessionState): SandboxRef {
  return { sessionId, name, config: plan.config, pinned: pinned.config, boot: boot?.key ?? null, env };
}

/** The agent runs, and in the conversation that it should. */
export function isAgentUp({ launch }: SessionState): boolean {
  return launch !== null && !launch.strayed && !hasEnded(launch.report.state);
}

/** A person has looked at the trouble so far, so none of it counts against the next launch. */
export function forgive(state: SessionState): void {
  Object.assign(state, { ending: null, recentEndings: [], failedResumes: 0, notBefore: 0, note: null });
}

export const snapshotsOfConversation = ({ snapshots, conversation }: SessionState): KeptSnapshot[] =>
  snapshots.kept.filter(({ token }) => token === conversation?.token);
