// Every change of a session's phase goes through this file.
//
//   launching ─► running     the agent's job has started
//   launching ─► deciding    the agent cannot be resumed, or keeps crashing
//   launching ─► stopped     the agent has finished, or the restart policy keeps it down
//   launching ─► failed      a required setup step failed, or an activity failed in a way that is not retried
//   running   ─► launching   the agent has ended, or its host is lost
//   running   ─► suspended   the agent has been idle for `suspend_after`
//   suspended ─► launching   there is work, or someone attaches
//   any       ─► suspended   a fixer is not needed while its patch is checked or published
//   deciding  ─► launching   an answer other than `stop`, or a trial of an agent that kept crashing
//   deciding  ─► stopped     the answer `stop`, a timeout, or a withdrawal
//   any       ─► launching   `up`, unless it would change nothing or leaves a decision open
//   any       ─► stopped     `down`, or the session's end

import { type AgentLaunch, type Decision, hasEnded, type Phase, type SessionState } from "../contract/index.ts";

/** `launch` is a new job that is about to start. By default the last one is kept. */
export function enterLaunching(state: SessionState, launch: AgentLaunch | null = state.phase.launch): void {
  setPhase(state, { is: "launching", launch });
}

export function enterRunning(state: SessionState, launch: AgentLaunch): void {
  setPhase(state, { is: "running", launch });
}

export function enterDeciding(state: SessionState, decision: Decision): void {
  setPhase(state, { is: "deciding", launch: state.phase.launch, decision });
}

export function enterSuspended(state: SessionState): void {
  setPhase(state, { is: "suspended", launch: state.phase.launch });
}

export function enterStopped(state: SessionState): void {
  setPhase(state, { is: "stopped", launch: state.phase.launch });
}

export function enterFailed(state: SessionState, error: string): void {
  setPhase(state, { is: "failed", launch: state.phase.launch, error });
}

/** Forgets the agent's job, which was on a host that the session has abandoned. */
export function forgetLaunch(state: SessionState): void {
  const { phase } = state;
  setPhase(state, phase.is === "running" ? { is: "launching", launch: null } : { ...phase, launch: null });
}

/** Whether the agent is running, and in the right conversation. */
export function isAgentUp({ phase: { launch } }: SessionState): boolean {
  return launch !== null && !launch.resumedWrongConversation && !hasEnded(launch.report.state);
}

export const liveLaunch = (state: SessionState): AgentLaunch | undefined =>
  state.phase.is === "running" && isAgentUp(state) ? state.phase.launch : undefined;

export const pendingDecision = ({ phase, decisions }: SessionState): Decision | null =>
  phase.is === "deciding" ? phase.decision : decisions.live;

/** Every open decision, the most urgent first. */
export const openDecisions = (state: SessionState): Decision[] =>
  [pendingDecision(state) ?? [], state.decisions.standing ?? []].flat();

/** Whether the seat is stopped or has failed, and no order is about to change that. */
export const isAtRest = ({ phase, orders }: SessionState): boolean =>
  (phase.is === "stopped" || phase.is === "failed") && orders.waiting.length === 0;

function setPhase(state: { phase: Phase }, phase: Phase): void {
  state.phase = phase;
}
