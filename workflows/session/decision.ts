import { type Answer, type Choice, decisionId, type Reason } from "../contract/decisions.ts";
import { goFresh, holdToken } from "./conversation.ts";
import { CRASH_LIMIT, CRASH_WINDOW_MS } from "./recovery.ts";
import { emit, forgive, type KeptSnapshot, type SessionState, snapshotsOfConversation } from "./state.ts";

const VERDICTS_KEPT = 20;

export const EXPLANATIONS: Record<Reason, string> = {
  "host-lost": "its host no longer answers",
  "resume-failed": "its agent did not come back in the same conversation",
  "crash-loop": `it crashed ${CRASH_LIMIT} times in ${CRASH_WINDOW_MS / 60_000} minutes`,
  "pinned-unavailable": "the agent or backend that its conversation began with is missing",
  "launch-only": "its agent's preset declares no way to resume",
  "no-token": "no resume token was captured for its conversation",
  "token-mismatch": "its conversation belongs to another agent than the one that it now names",
  "conversation-gone": "its conversation no longer exists",
};

export function requestDecision(state: SessionState, reason: Reason, detail: string): void {
  const lacksToken = reason === "no-token" || reason === "token-mismatch";
  const choices: Choice[] = ["fresh", "retry", "stop", ...(lacksToken && takesToken(state) ? ["token" as const] : [])];
  const snapshot = reason === "conversation-gone" || reason === "resume-failed" ? snapshotToOffer(state) : undefined;
  if (snapshot) choices.push("restore");
  const id = decisionId(state.sessionId, ++state.counter);
  const message = `${state.name}: ${EXPLANATIONS[reason]}, so nothing was started.${detail && `\n${detail}`}`;
  const { fleet, name } = state;
  state.decision = {
    id,
    fleet,
    name,
    reason,
    message,
    choices,
    since: new Date().toISOString(),
    snapshotAt: snapshot?.at,
  };
  state.phase = "deciding";
  state.note = null;
  emit(state, "decision:requested", { decision: id, reason });
}

/** The seat keeps its phase: its agent may well be at work, and is adopted if the host returns first. */
export function requestHostLost(state: SessionState): void {
  const { phase, host } = state;
  requestDecision(
    state,
    "host-lost",
    `Its agent may still be running on ${host}. If ${host} returns first, the seat goes on and this is withdrawn.\n` +
      `fresh starts over on another host, and leaves the workspace and the conversation behind on ${host}.`,
  );
  state.phase = phase;
}

export function withdrawHostLost(state: SessionState): void {
  const { phase } = state;
  if (state.decision?.reason === "host-lost") withdrawDecision(state);
  state.phase = phase;
}

/** The newest. After one that did not help, the one before it, and after the oldest the newest again. */
function snapshotToOffer(state: SessionState): KeptSnapshot | undefined {
  const snapshots = snapshotsOfConversation(state);
  return snapshots.findLast(({ number }) => number < (state.conversation?.restored ?? 0)) ?? snapshots.at(-1);
}

/** Applies the first valid answer to the open decision. Any other changes nothing. */
export function takeAnswer(state: SessionState, answer: Partial<Answer>): void {
  const { decision } = state;
  const { choice, token } = answer;
  if (!decision || answer.decision !== decision.id || !choice) return;
  if (
    choice === "token" && decision.reason !== "host-lost"
      ? typeof token !== "string" || !takesToken(state)
      : !decision.choices.includes(choice)
  )
    return;

  const by = shortText(answer.by);
  close(state, choice, shortText(answer.request));
  emit(state, "decision:made", { decision: decision.id, choice, by, note: shortText(answer.note) });
  if (decision.reason === "host-lost") {
    state.silence =
      choice === "fresh" || choice === "stop" ? { since: 0, verdict: { do: choice, by } } : { since: Date.now() };
    return;
  }
  forgive(state);
  state.phase = choice === "stop" ? "stopped" : "launching";
  if (choice === "stop") emit(state, "session:stop", { reason: "decision" });
  if (choice === "fresh") goFresh(state, { reason: decision.reason, by });
  if (state.conversation) {
    const offered = state.snapshots.kept.find(({ at }) => at === decision.snapshotAt);
    state.conversation.restore = choice === "restore" ? offered : undefined;
  }
  if (choice === "token" && token && state.conversation) {
    state.pinned = { config: state.plan.config, agent: state.plan.agent };
    state.conversation.content = "some";
    holdToken(state, token, "given");
  }
}

export function withdrawDecision(state: SessionState): void {
  if (!state.decision) return;
  emit(state, "decision:withdrawn", { decision: state.decision.id });
  close(state, null, null);
  state.phase = "stopped";
}

function close(state: SessionState, choice: Choice | null, request: string | null): void {
  if (state.decision) state.verdicts.push({ decision: state.decision.id, choice, request });
  state.verdicts = state.verdicts.slice(-VERDICTS_KEPT);
  state.decision = null;
}

const takesToken = ({ plan, conversation }: SessionState): boolean =>
  conversation !== null && plan.agent.conversation === "resumable";

const shortText = (value: unknown): string | null => (typeof value === "string" ? value.slice(0, 500) : null);
