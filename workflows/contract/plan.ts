// The plan: the small part of a configuration that a workflow carries, and the workflows' own limits.

import type { ConfigRef, Heartbeat, SessionConfig, SetupStep, TeamConfig } from "./config.ts";

/** The small part of a configuration that a workflow decides by. The rest stays in the store. */
export interface Plan extends Pick<SessionConfig, "emitConfig" | "whenUnresumable" | "decisionTimeoutMs"> {
  config: ConfigRef;
  /** Changes with the fleet file, and not with the shell that `up` ran in. */
  definition: string;
  agent: AgentTraits;
  steps: readonly StepPlan[];
  hasPrompt: boolean;
  placement?: Placement;
  suspendAfterMs?: number;
  turnTimeoutMs?: number;
  /** A scan's `timeout`. A plan of Holdfast 0.1.0 has none. */
  timeoutMs?: number;
  /** A scan's limit for the decision `turn-failed`. */
  turnDecisionTimeoutMs?: number;
  heartbeat?: { when: Heartbeat["when"]; command: boolean };
  team?: TeamConfig;
  /** A seat's `budget_usd`. */
  budgetUsd?: number;
  restart: "on-failure" | "always" | "never";
  limits?: Partial<WorkflowLimits>;
  /** A scan's `fix`. */
  fix?: { fixer: Plan; verifier?: Plan; attempts: number; afterScan: boolean };
}

/** What a workflow must know of an agent in order to decide for it. */
export interface AgentTraits {
  /** The agent's or scanner's name. A plain command has none. */
  name: string | null;
  conversation: "none" | "launch-only" | "resumable";
  /** The agent's conversations can be listed, which is the last resort for capturing a token. */
  lists: boolean;
  /** The agent has `files` or a `transfer`, so its conversation can be copied. */
  snapshots?: boolean;
  /** The agent can continue in a copy of a conversation, under a new id. */
  forks?: boolean;
  reportsReady: boolean;
  reportsConversation: boolean;
  reportsTurns: boolean;
  /** The agent's `usage` lines name a cost, so a budget can be enforced. */
  reportsCost: boolean;
}

export interface StepPlan
  extends Pick<SetupStep, "name" | "required" | "once" | "retryInterrupted" | "timeoutMs" | "background" | "needs"> {
  isCallback: boolean;
  /** Changes when the step is edited. */
  digest: string;
}

/** Where a session may run, and how long it waits for a host that does not answer. Only a cluster's plans have one. */
export interface Placement {
  /** A host's name or label. */
  pin?: string;
  timeoutMs: number;
}

/** The workflows' own limits. No fleet file sets them, but a test's plan may shorten them. */
export const WORKFLOW_LIMITS = {
  /** A new worker replays each seat's history before it can act, so a seat rolls over after this many events. */
  historyEvents: 1000,
  /** After this long, a note says that the agent has not reported that it is ready. */
  readyOverdueMs: 60_000,
  /** After this long, a note says that the agent has not taken its message. */
  deliveryOverdueMs: 15_000,
  /** After a provider's limit with no known reset, the delay doubles from the minimum to the maximum. */
  minProviderDelayMs: 30_000,
  maxProviderDelayMs: 15 * 60_000,
  /** A longer wait for the provider becomes a decision. */
  maxProviderWaitMs: 24 * 3_600_000,
  /** How long after a reset the agent is told to continue. */
  afterResetMs: 5000,
  /** A message that has begun no turn in this long, with no dialog open, has failed. */
  turnStartMs: 60_000,
  /** A dialog that stays open for this long becomes a decision. */
  dialogMs: 60_000,
  /** An agent that has not ended its turn this long after an interrupt is restarted. */
  interruptMs: 10_000,
  /** How long a run pauses when only one repository reports that the provider refuses it. */
  singleRefusalPauseMs: 2 * 60_000,
  /** A person is notified of a wait that lasts this long. */
  stuckMs: 5 * 60_000,
  /**
   * How long a scan or a run still waits for a stalled activity once it is cancelled, or another call has timed out.
   */
  finalCallTimeoutMs: 3000,
  /** How long a patch that a person has approved waits for its forge, if the scan's `timeout` is shorter. */
  approvedPublishMs: 6 * 3_600_000,
  /** A scan whose sandbox has ended this often has failed. */
  maxLostBoots: 30,
  /** The shortest delay before an agent that keeps crashing is tried again. */
  minTrialDelayMs: 30_000,
  /** The first delay before a failed copy of a branch to the user's repository is retried. */
  minExportDelayMs: 5000,
  /** An agent is out of its crash loop once it has been ready for this long. */
  trialMs: 60_000,
  /** How often an agent may call `spawn`, `send` and `remind`, all together. */
  messagesPerHour: 100,
};

export const DEFAULT_SCAN_TIMEOUT_MS = 30 * 60_000;

export type WorkflowLimits = typeof WORKFLOW_LIMITS;

export const limitsOf = (plan: Plan): WorkflowLimits => ({ ...WORKFLOW_LIMITS, ...plan.limits });

export const scanTimeoutOf = (plan: Plan): number => plan.timeoutMs ?? DEFAULT_SCAN_TIMEOUT_MS;

/**
 * How long a workflow task is delayed when its worker dies. A shorter timeout would recover sooner, but a loaded
 * machine that cannot replay a history within the timeout would retry forever.
 */
export const WORKFLOW_TASK_TIMEOUT = "10s";
