// The bounds on what an agent may do to other seats. Each refusal says what was not done, and what to do instead.

import {
  type Child,
  type OwedReply,
  type Parentage,
  type PeerStatus,
  SAFE_NAME,
  SAFE_NAME_RULE,
  type SessionState,
  TEAM_LIMITS,
} from "../contract/index.ts";

const HOUR_MS = 3_600_000;

/** The parts of a seat's state that its bounds depend on. */
type Bounded = Pick<SessionState, "name" | "sessionId" | "plan" | "team">;

/** A tool's error, which the model is shown. */
export class Refusal extends Error {
  override readonly name = "Refusal";
}

const listOrNone = (names: readonly string[]): string => names.join(", ") || "none";

/** A role's own `max_depth` can only narrow what its ancestors allow. */
export function parentageFor({ name, sessionId, plan, team }: Bounded, role: string): Parentage {
  const { depth = 0, rootSessionId = sessionId, maxDepth: inherited } = team?.parentage ?? {};
  const own = plan.team?.maxDepth ?? (inherited === undefined ? TEAM_LIMITS.maxDepth : Number.POSITIVE_INFINITY);
  const maxDepth = Math.min(depth + own, inherited ?? Number.POSITIVE_INFINITY);
  return { parent: { name, sessionId }, role, depth: depth + 1, rootSessionId, maxDepth };
}

export function checkSpawn(state: Bounded, { role, name }: { role: string; name: string }): void {
  const roles = state.plan.team?.spawn ?? [];
  if (!roles.includes(role))
    throw new Refusal(`You may not start the role ${JSON.stringify(role)}. Your roles: ${listOrNone(roles)}.`);
  const { depth, maxDepth } = parentageFor(state, role);
  if (depth > maxDepth)
    throw new Refusal(
      `A child of yours would be at depth ${depth}, and max_depth is ${maxDepth}. Do the work yourself.`,
    );
  if (!SAFE_NAME.test(name))
    throw new Refusal(`${JSON.stringify(name)} cannot be a seat's name. Use ${SAFE_NAME_RULE}.`);
}

/** A child that has stopped with its parent is about to come back, and so counts. */
export function checkRoom({ plan }: Bounded, children: readonly PeerStatus[]): void {
  const { maxChildren = 0 } = plan.team ?? {};
  const live = children.filter(({ state, stoppedBy }) =>
    state === "stopped" ? stoppedBy === "parent" : state !== "failed",
  );
  if (live.length >= maxChildren) {
    throw new Refusal(
      `max_children is ${maxChildren}, and your children are: ${listOrNone(live.map(({ name }) => name))}. No child was ` +
        "started. Give one of them the work with send, or stop one that has finished.",
    );
  }
  if (children.length >= TEAM_LIMITS.keptChildren) {
    throw new Refusal(
      `You have ${children.length} children, counting stopped ones, so no child was started. Ask a person to remove some.`,
    );
  }
}

/** The seats that the agent may name, beside its children. Only a parent's session is fixed. */
export function listOtherPeers({ name, plan, team }: Bounded): { name: string; sessionId?: string }[] {
  const parent = team?.parentage?.parent;
  const named = (plan.team?.message ?? []).filter((each) => each !== name && each !== parent?.name);
  return [...(parent ? [parent] : []), ...named.map((each) => ({ name: each }))];
}

const listPeers = (state: Bounded): { name: string; sessionId?: string }[] => [
  ...(state.team?.children ?? []),
  ...listOtherPeers(state),
];

export function requirePeer(state: Bounded, name: string): { name: string; sessionId?: string } {
  const peers = listPeers(state);
  const peer = peers.find((each) => each.name === name);
  if (peer) return { name, sessionId: peer.sessionId };
  const known = listOrNone(peers.map((each) => each.name));
  throw new Refusal(`You may not message ${JSON.stringify(name)}, so nothing was sent. You may message: ${known}.`);
}

export function requireChild({ team }: Bounded, name: string): Child {
  const children = team?.children ?? [];
  const child = children.find((each) => each.name === name);
  if (child) return child;
  const known = listOrNone(children.map((each) => each.name));
  throw new Refusal(
    `Only a child of yours can be stopped, and ${JSON.stringify(name)} is none. Your children: ${known}.`,
  );
}

/** Returns when the next message is allowed, or nothing if one is allowed now. */
export function nextAllowedAt(sentAt: readonly number[], perHour: number, now: number): number | undefined {
  const oldest = sentAt.at(-perHour);
  return oldest !== undefined && oldest + HOUR_MS > now ? oldest + HOUR_MS : undefined;
}

/** Warns an agent that puts work off while another seat waits for its own reply. */
export function describeReplyDuty(state: SessionState): string {
  const [owed] = listRepliesInHand(state);
  if (!owed) return "";
  const { name } = owed.to;
  const later = listPeers(state).some((peer) => peer.name === name)
    ? "Tell it anything later with send."
    : "You may not message it later, so tell it now all that it must know.";
  return `What you say at the end of this turn is your reply to ${name}. ${later}`;
}

/** Returns the replies that the turn under way is part of. */
export const listRepliesInHand = ({ team, turns }: SessionState): OwedReply[] =>
  team?.owed.filter(({ awaited }) => turns.pending.some(({ id }) => awaited.includes(id))) ?? [];
