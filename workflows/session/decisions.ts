// Asks a person, and applies the answer. A recovery decision puts the session in the phase `deciding`, in which nothing
// runs. A "live" decision leaves the phase alone, because the agent may still be running. A crash-loop decision is
// "on trial" while the agent is launched again to see whether the cause has passed.

import { condition } from "@temporalio/workflow";
import {
  type Answer,
  type Choice,
  type Decision,
  type DecisionResult,
  decisionId,
  describeFailureKind,
  type KeptSnapshot,
  type Reason,
  type RecoveryReason,
  type ResumeToken,
  type SessionState,
  type TurnFailure,
} from "../contract/index.ts";
import { captureToken, markHasContent, pinLatestAgent, startFresh } from "./conversation.ts";
import { upgradeToken } from "./format-1.ts";
import { enterDeciding, enterLaunching, enterStopped, pendingDecision } from "./phase.ts";
import { CRASH_WINDOW_MS, MAX_CRASHES, resetCrashCounters } from "./recovery.ts";
import { snapshotsOfConversation } from "./snapshots.ts";
import { emit } from "./state.ts";

export const TURN_REASONS: readonly Reason[] = ["turn-failed", "permission", "needs-input"];

export const RECOVERY_EXPLANATIONS: Record<RecoveryReason, string> = {
  "host-lost": "its host no longer answers",
  "resume-failed": "its agent did not come back in the same conversation",
  "crash-loop": `it crashed ${MAX_CRASHES} times in ${CRASH_WINDOW_MS / 60_000} minutes`,
  "pinned-unavailable": "the agent or backend that its conversation began with is missing",
  "launch-only": "its agent's preset declares no way to resume",
  "no-token": "no resume token was captured for its conversation",
  "token-mismatch": "its conversation belongs to another agent than the one that it now names",
  "conversation-gone": "its conversation no longer exists",
};

const MAX_RESULTS_KEPT = 20;

type DecisionFields = Omit<Decision, "id" | "fleet" | "name" | "since">;

/** Asks what to do about an agent that cannot be resumed. Nothing runs until the answer. */
export function requestRecoveryDecision(state: SessionState, reason: RecoveryReason, detail: string): void {
  endTrial(state);
  const lacksToken = reason === "no-token" || reason === "token-mismatch";
  const choices: Choice[] = [
    "fresh",
    "retry",
    "stop",
    ...(lacksToken && acceptsToken(state) ? ["token" as const] : []),
  ];
  const snapshot = reason === "conversation-gone" || reason === "resume-failed" ? snapshotToOffer(state) : undefined;
  if (snapshot) choices.push("restore");
  const message = `${RECOVERY_EXPLANATIONS[reason]}, so nothing was started.${detail && `\n${detail}`}`;
  enterDeciding(state, newDecision(state, { reason, message, choices, snapshotAt: snapshot?.at }));
  state.decisions.live = null;
  state.note = null;
}

/**
 * Asks about a lost host. The seat keeps its phase: its agent may still be working, and is adopted if the host returns.
 */
export function requestHostLost(state: SessionState): void {
  const { name: host } = state.host;
  const message =
    `${RECOVERY_EXPLANATIONS["host-lost"]}, so nothing was started.\n` +
    `Its agent may still be running on ${host}. If ${host} returns first, the seat goes on and this is withdrawn.\n` +
    `fresh starts over on another host, and leaves the workspace and the conversation behind on ${host}.`;
  requestLiveDecision(state, { reason: "host-lost", message, choices: ["fresh", "retry", "stop"] });
  state.note = null;
}

export function requestTurnFailed(state: SessionState, failure: TurnFailure, consequence: string): void {
  const isLongWait = failure.kind === "limit" || failure.kind === "unavailable";
  requestLiveDecision(state, {
    reason: "turn-failed",
    message: `${describeFailureKind(failure)}${isLongWait ? " for too long to wait out" : ""}, so ${consequence}.\n${failure.message}`,
    choices: ["retry", "skip", "stop"],
    failure: failure.kind,
  });
}

export function requestLiveDecision(state: SessionState, question: DecisionFields): Decision {
  state.decisions.live = newDecision(state, question);
  return state.decisions.live;
}

/** The code that asks a standing decision also takes its answer, with `recordAnswer`, and withdraws it. */
export function requestStandingDecision(state: SessionState, question: DecisionFields): void {
  const { decisions } = state;
  const others = decisions.standing ?? [];
  const decision = newDecision(state, question);
  decisions.standing = question.reason === "budget" ? [decision, ...others] : [...others, decision];
}

function newDecision(state: SessionState, question: DecisionFields): Decision {
  const { fleet, name } = state;
  const id = decisionId(state.sessionId, ++state.counter);
  emit(state, "decision:requested", { decision: id, reason: question.reason });
  return { id, fleet, name, ...question, message: `${name}: ${question.message}`, since: new Date().toISOString() };
}

/**
 * Returns the newest snapshot or, after a restore that did not help, the one before that. After the oldest it wraps
 * around.
 */
function snapshotToOffer(state: SessionState): KeptSnapshot | undefined {
  const snapshots = snapshotsOfConversation(state);
  const restored = state.conversations.current?.restored ?? 0;
  return snapshots.findLast(({ number }) => number < restored) ?? snapshots.at(-1);
}

/** Waits until a person has answered, the decision has timed out, or `orElse` holds. */
export async function awaitDecision(state: SessionState, orElse: () => boolean = () => false): Promise<void> {
  const decision = pendingDecision(state);
  if (!decision) return;
  const { plan, kind } = state;
  const decisionTimeoutMs =
    kind === "scan" && decision.reason === "turn-failed" ? plan.turnDecisionTimeoutMs : plan.decisionTimeoutMs;
  const isOver = (): boolean => pendingDecision(state) !== decision || orElse();
  if (decisionTimeoutMs === undefined || decision.reason === "publish") return condition(isOver);

  const remainingMs = Date.parse(decision.since) + decisionTimeoutMs - Date.now();
  if (await condition(isOver, Math.max(1, remainingMs))) return;
  const choice = decision.reason === "permission" ? "deny" : "stop";
  applyAnswer(state, { decision: decision.id, choice, by: "decision_timeout" });
}

/** Applies the first valid answer to the open decision. Any other answer changes nothing. */
export function applyAnswer(state: SessionState, answer: Partial<Answer> | undefined): void {
  const decision = pendingDecision(state);
  if (!decision || answer?.decision !== decision.id || !answer.choice) return;
  const { choice } = answer;
  const token = upgradeToken(answer.token);
  const isValid =
    choice === "token" && state.phase.is === "deciding"
      ? typeof token?.resumeToken === "string" && acceptsToken(state)
      : decision.choices.includes(choice);
  if (!isValid) return;

  const by = truncateText(answer.by);
  recordAnswer(state, decision, choice, answer);
  if (decision.reason === "host-lost") {
    state.host.outage =
      choice === "fresh" || choice === "stop" ? { since: 0, verdict: { do: choice, by } } : { since: Date.now() };
  } else if (TURN_REASONS.includes(decision.reason) || decision.reason === "publish") {
    state.decisions.answered = { decision: decision.id, choice };
  } else {
    applyRecoveryChoice(state, decision, { choice, token, by });
  }
}

export function applyRecoveryChoice(
  state: SessionState,
  { reason, snapshotAt }: Pick<Decision, "reason" | "snapshotAt">,
  { choice, token, by }: { choice: Choice; token?: ResumeToken | null; by: string | null },
): void {
  resetCrashCounters(state.crashes);
  state.note = null;
  if (choice === "stop") {
    enterStopped(state);
    emit(state, "session:stop", { reason: "decision" });
  } else {
    enterLaunching(state);
  }
  if (choice === "fresh") startFresh(state, { reason, by });
  const { current } = state.conversations;
  if (!current) return;
  current.restore = choice === "restore" ? state.snapshots.kept.find(({ at }) => at === snapshotAt) : undefined;
  if (choice === "token" && token) {
    pinLatestAgent(state);
    markHasContent(state);
    captureToken(state, token, "given");
  }
}

export const decisionResultOf = ({ decisions }: SessionState, id: string): DecisionResult | null =>
  decisions.verdicts.find(({ decision }) => decision === id) ?? null;

/** Withdraws every open decision. A session that could not continue without the answer is left stopped. */
export function withdrawDecision(state: SessionState): void {
  endTrial(state);
  withdrawLiveDecision(state, ...TURN_REASONS);
  const decision = pendingDecision(state);
  if (!decision) return;
  recordWithdrawal(state, decision);
  enterStopped(state);
}

/** Withdraws a live decision that has one of these reasons. The session keeps its phase. */
export function withdrawLiveDecision(state: SessionState, ...reasons: Reason[]): void {
  const { live } = state.decisions;
  if (live && reasons.includes(live.reason)) recordWithdrawal(state, live);
}

/** Launches the agent once more. The decision keeps its id meanwhile, so that a person is not notified repeatedly. */
export function beginTrial(state: SessionState, decision: Decision): void {
  state.decisions.onTrial = decision;
  resetCrashCounters(state.crashes);
  state.crashes.restarts++;
  enterLaunching(state);
}

export const hasFailedTrial = ({ decisions, crashes }: SessionState): boolean =>
  decisions.onTrial !== undefined && (crashes.failedResumes > 0 || crashes.recent.some(({ crash }) => crash));

export function reopenDecision(state: SessionState): void {
  const { onTrial } = state.decisions;
  if (!onTrial) return;
  withdrawLiveDecision(state, ...TURN_REASONS);
  enterDeciding(state, onTrial);
  state.decisions.onTrial = undefined;
  state.note = null;
}

/** Withdraws the decision that is on trial, if there is one. */
export function endTrial(state: SessionState): void {
  const { decisions } = state;
  if (decisions.onTrial) recordWithdrawal(state, decisions.onTrial);
}

/** Records a valid answer to the decision that is on trial, and returns whether this was one. */
export function recordTrialAnswer(state: SessionState, answer: Partial<Answer> | undefined): answer is Answer {
  const { onTrial } = state.decisions;
  if (!onTrial || answer?.decision !== onTrial.id || !answer.choice || !onTrial.choices.includes(answer.choice))
    return false;
  recordAnswer(state, onTrial, answer.choice, answer);
  return true;
}

export function recordAnswer(state: SessionState, { id }: Decision, choice: Choice, answer: Partial<Answer>): void {
  closeDecision(state, { decision: id, choice, request: truncateText(answer.request) });
  emit(state, "decision:made", { decision: id, choice, by: truncateText(answer.by), note: truncateText(answer.note) });
}

export function recordWithdrawal(state: SessionState, { id }: Decision): void {
  emit(state, "decision:withdrawn", { decision: id });
  closeDecision(state, { decision: id, choice: null, request: null });
}

function closeDecision({ decisions }: SessionState, result: DecisionResult): void {
  const isClosed = ({ id }: Decision): boolean => id === result.decision;
  decisions.verdicts = [...decisions.verdicts, result].slice(-MAX_RESULTS_KEPT);
  if (decisions.onTrial?.id === result.decision) decisions.onTrial = undefined;
  else if (decisions.standing?.some(isClosed))
    decisions.standing = decisions.standing.filter((each) => !isClosed(each));
  else decisions.live = null;
}

const acceptsToken = ({ plan, conversations }: SessionState): boolean =>
  conversations.current !== null && plan.agent.conversation === "resumable";

const truncateText = (value: unknown): string | null => (typeof value === "string" ? value.slice(0, 500) : null);
