// Serves the calls of the built-in MCP server, one at a time, so that no two calls can pass the same bound together.

import { condition, workflowInfo } from "@temporalio/workflow";
import {
  limitsOf,
  type PeerStatus,
  type SessionState,
  type ToolCall,
  type ToolCallSignal,
  type ToolResult,
  type WaitActivities,
} from "../contract/index.ts";
import { proxyHostActivities, rethrowIfUnexpected } from "../runtime/activities.ts";
import { exportSeatBranch } from "../session/boot.ts";
import { isAtRest } from "../session/phase.ts";
import { emit } from "../session/state.ts";
import { teamOf } from "../session/team.ts";
import { describeChildren, spawn, stop } from "./children.ts";
import { offerBranch } from "./letters.ts";
import type { Member } from "./member.ts";
import { askHuman } from "./questions.ts";
import { remind } from "./reminders.ts";
import { describeReplyDuty, listOtherPeers, nextAllowedAt, Refusal, requirePeer } from "./rules.ts";

const MAX_DONE_KEPT = 32;
/** The host sends one call at a time, and a further one only after a timeout. The state has to fit a payload. */
const MAX_WAITING_CALLS = 3;
const COUNTED_TOOLS: readonly ToolCall["tool"][] = ["spawn", "send", "remind"];

/** Handles the `toolCall` signal. A new worker sends an unanswered call again. */
export function acceptToolCall(state: SessionState, signal: Partial<ToolCallSignal> | undefined): void {
  if (signal?.sessionId !== state.sessionId || !signal.call || state.sandbox.isEnding) return;
  const { waiting, done } = teamOf(state).calls;
  const { id } = signal.call;
  const isKnown = done.includes(id) || waiting.some((call) => call.id === id);
  if (!isKnown && waiting.length < MAX_WAITING_CALLS) waiting.push(signal.call);
}

/** Background task: carries out each call, and answers it. */
export async function serveToolCalls(member: Member): Promise<never> {
  const { state, team, activities } = member;
  const { calls } = team;
  for (;;) {
    await condition(() => calls.waiting.length > 0);
    const [call] = calls.waiting;
    if (!call) continue;
    // A new history must not carry the call out again, or the agent would be told that it has repeated itself.
    calls.result ??= await resultOf(member, call);
    await activities.answerToolCall(state.sessionId, call.id, calls.result).catch(rethrowIfUnexpected);
    calls.waiting.shift();
    calls.result = undefined;
    calls.done = [...calls.done, call.id].slice(-MAX_DONE_KEPT);
  }
}

async function resultOf(member: Member, call: ToolCall): Promise<ToolResult> {
  const { state, team } = member;
  const { calls } = team;
  const isCounted = COUNTED_TOOLS.includes(call.tool);
  try {
    // A spawn that a new history has taken over has passed its checks, and its child may exist.
    if (!team.children.some(({ startedBy }) => startedBy === call.id)) {
      if (!state.plan.team) throw new Refusal("This seat has no team.");
      if (isAtRest(state) || team.isLeaving) throw new Refusal("This seat is stopped, so nothing was done.");
      if (isCounted) await checkRate(member);
    }
    const text = await carryOut(member, call);
    if (isCounted) calls.sentAt = [...calls.sentAt, Date.now()].slice(-limitsOf(state.plan).messagesPerHour);
    return { text, isError: false };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    emit(state, "tool:refused", { tool: call.tool, error: error.message });
    return { text: error.message, isError: true };
  }
}

function carryOut(member: Member, call: ToolCall): Promise<string> | string {
  switch (call.tool) {
    case "spawn":
      return spawn(member, call);
    case "send":
      return send(member, call);
    case "list":
      return list(member);
    case "stop":
      return stop(member, call);
    case "ask_human":
      return askHuman(member, call);
    case "note":
      return note(member, call);
    case "remind":
      return remind(member, call);
  }
}

/** The limit ends a loop between agents, and so whatever work they were doing. A person is told, once an hour. */
async function checkRate({ state, team: { calls } }: Member): Promise<void> {
  const { messagesPerHour } = limitsOf(state.plan);
  const allowedAt = nextAllowedAt(calls.sentAt, messagesPerHour, Date.now());
  calls.refusedUntil = allowedAt;
  if (allowedAt === undefined) return;
  const { sessionId, fleet, name } = state;
  const limit = `the limit of ${messagesPerHour} messages and reminders an hour`;
  const now = new Date().toISOString();
  await proxyHostActivities<WaitActivities>(workflowInfo().taskQueue).announceStuck({
    ...{ id: `${sessionId} rate ${now.slice(0, 13)}`, fleet, name, sessionId, since: now },
    cause: `It has reached ${limit}, so its further ones are refused. It may be in a loop with another seat.`,
  });
  throw new Refusal(
    `You have reached ${limit}, so this call did nothing. Your earlier calls stand. ` +
      `The next is allowed at ${new Date(allowedAt).toISOString()}. ` +
      "Do not try again now: end your turn, or ask a person with ask_human.",
  );
}

/** Background task: ends the note about the hourly limit once that has lifted. */
export async function endRefusals({ team: { calls } }: Member): Promise<never> {
  for (;;) {
    await condition(() => calls.refusedUntil !== undefined);
    const until = calls.refusedUntil ?? 0;
    const hasChanged = await condition(() => calls.refusedUntil !== until, Math.max(1, until - Date.now()));
    if (!hasChanged) calls.refusedUntil = undefined;
  }
}

async function send(member: Member, call: ToolCall & { tool: "send" }): Promise<string> {
  const { seat, state, team, self, activities } = member;
  const { seat: name, key } = call;
  const [peer] = await activities.describePeers(self, [requirePeer(state, name)]);
  const gone = new Refusal(`${name} has not been started, or has been removed, so nothing was sent.`);
  if (!peer) throw gone;
  if (peer.stoppedBy === "tool")
    throw new Refusal(`You have stopped ${name}, so nothing was sent. To have the work done, spawn a new child.`);

  const to = { name, sessionId: peer.sessionId };
  if (to.sessionId === team.parentage?.parent.sessionId) await exportSeatBranch(seat);
  const result = await activities.sendRequest(self, to, call, await offerBranch(member, to));
  switch (result.is) {
    case "gone":
      throw gone;
    case "queue-full":
      throw new Refusal(`${name}'s queue is full, so nothing was sent. Wait for its replies first.`);
    case "no-turns":
      throw new Refusal(`${name} is no agent that can reply, so nothing was sent.`);
    case "repeat":
      if (result.isSameText)
        return `You have sent ${name} this message already, so it was not sent again. Its reply comes once.`;
      throw new Refusal(
        `You have sent ${name} another text under the key ${JSON.stringify(key)}, so this one was not sent. Use a new key.`,
      );
    case "queued": {
      emit(state, "message:sent", { to: name, message: key });
      const needsPerson = ["stopped", "failed", "lost"].includes(result.state);
      return [
        `The message is queued for ${name}. Its reply will arrive as a message, so do not wait or poll for it.`,
        needsPerson ? `Its state is ${result.state}, so it gets the message only once a person has started it.` : "",
        describeReplyDuty(state),
      ]
        .filter(Boolean)
        .join(" ");
    }
  }
}

async function list(member: Member): Promise<string> {
  const { state, team, self, activities } = member;
  const children = await describeChildren(member);
  const others = listOtherPeers(state);
  const found = others.length > 0 ? await activities.describePeers(self, others) : [];
  const describe = ({ name, state, activity, queued, waitsFor, progress, costUsd }: PeerStatus): object => ({
    ...{ name, state, activity, queued, waitsFor },
    ...{ note: progress, costUsd },
  });
  const seats = [
    ...others.map(({ name }) => {
      const status = found.find((each) => each.name === name);
      const relation = name === team.parentage?.parent.name ? "parent" : "peer";
      return { ...(status ? describe(status) : { name, state: "not-started" }), relation };
    }),
    ...children.map((status) => {
      const { role } = team.children.find(({ name }) => name === status.name) ?? {};
      return { ...describe(status), relation: "child", role };
    }),
  ];
  return JSON.stringify(seats);
}

function note({ state, team }: Member, { text }: ToolCall & { tool: "note" }): string {
  team.progress = { text, at: new Date().toISOString() };
  emit(state, "agent:note", { text });
  return "Noted.";
}
