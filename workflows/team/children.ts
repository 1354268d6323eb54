// `spawn` and `stop`, and how children follow their parent when it stops, starts again or is removed.

import { condition, uuid4 } from "@temporalio/workflow";
import type { Child, PeerStatus, SeatRef, SessionState, ToolCall } from "../contract/index.ts";
import { ignoreDeadlineExceeded, type StalledCall } from "../runtime/activities.ts";
import { isAtRest } from "../session/phase.ts";
import { emit, newKey, sandboxRefWithRecord } from "../session/state.ts";
import type { Member } from "./member.ts";
import { checkRoom, checkSpawn, describeReplyDuty, parentageFor, Refusal, requireChild } from "./rules.ts";

type SpawnCall = ToolCall & { tool: "spawn" };

const refOf = ({ name, sessionId }: SeatRef): SeatRef => ({ name, sessionId });

/** Asks after the seat's children, and forgets those that have been removed. */
export async function describeChildren({ team, self, activities }: Member): Promise<PeerStatus[]> {
  if (team.children.length === 0) return [];
  const found = await activities.describePeers(self, team.children.map(refOf));
  const exists = ({ sessionId }: Child): boolean => found.some((each) => each.sessionId === sessionId);
  team.children = team.children.filter((child) => child.startedBy || exists(child));
  return found;
}

export async function spawn(member: Member, call: SpawnCall): Promise<string> {
  const { state, team } = member;
  const { role, name } = call;
  const unfinished = team.children.find(({ startedBy }) => startedBy === call.id);
  if (unfinished) return startChild(member, unfinished, call);

  checkSpawn(state, call);
  const children = await describeChildren(member);
  const earlier = team.children.find((child) => child.name === name);
  if (earlier) return describeRepeat(earlier, role, children);
  checkRoom(state, children);
  const child: Child = { name, sessionId: uuid4(), role, startedBy: call.id, ordered: "resume" };
  team.children.push(child);
  return startChild(member, child, call);
}

function describeRepeat({ name, role }: Child, wantedRole: string, children: PeerStatus[]): string {
  if (role !== wantedRole) throw new Refusal(`You have a child named ${name} already, a ${role}. Choose another name.`);
  const { state } = children.find((child) => child.name === name) ?? {};
  const repeat = `You have started ${name} already, so no second child was started and this prompt was not sent.`;
  if (state === "stopped" || state === "failed")
    throw new Refusal(`${repeat} Its state is ${state}. For a new child, choose another name.`);
  return `${repeat} Its reply to its first prompt comes once, as a message. To tell it more, use send.`;
}

async function startChild(member: Member, child: Child, call: SpawnCall): Promise<string> {
  const { state, team, activities } = member;
  const { name, sessionId, role } = child;
  const request = {
    child: refOf(child),
    parentage: parentageFor(state, role),
    prompt: call.prompt,
    host: { queue: state.host.queue, name: state.host.name },
  };
  const result = await activities.spawnChild(sandboxRefWithRecord(state), request).catch(ignoreDeadlineExceeded);
  if (!result) {
    // The child may exist, and so stays in the list, and gets its parent's orders, until it is found not to.
    child.startedBy = undefined;
    throw new Refusal(`This seat was stopped while ${name} was being started. Call spawn again.`);
  }
  if (result.is !== "started") {
    team.children = team.children.filter((each) => each !== child);
    throw new Refusal(
      result.is === "name-taken"
        ? `The name ${name} belongs to another seat of the fleet, so no child was started. Choose another name.`
        : `No child was started. ${result.cause}`,
    );
  }
  child.startedBy = undefined;
  emit(state, "child:spawned", { child: name, childSessionId: sessionId, role });
  const started = `${name} is starting as a ${role}. Its reply will arrive as a message, so do not wait or poll for it.`;
  return [started, result.remark, describeReplyDuty(state)].filter(Boolean).join(" ");
}

/**
 * A spawn that keeps failing must not keep its seat from being stopped or removed. One that is only slow is waited for,
 * since its child could otherwise begin after the order had been passed on.
 */
export const isSpawnInTheWay = ({ orders }: SessionState, { call, subject }: StalledCall): boolean =>
  call.startsWith("spawnChild") &&
  subject !== undefined &&
  orders.waiting.some((order) => order.do === "down" || order.do === "rm");

export async function stop({ state, self, activities }: Member, call: ToolCall & { tool: "stop" }): Promise<string> {
  const child = requireChild(state, call.seat);
  const status = await activities.stopChild(self, refOf(child), `stop-${call.id}`);
  if (!status) return `${child.name} has been removed already.`;
  if (status.state === "lost")
    throw new Refusal(`${child.name} has lost its workflow, and takes no orders until a person has recovered it.`);
  emit(state, "child:stopped", { child: child.name });
  const outcome = status.state === "stopped" ? "is stopped" : "has been told to stop, and is doing so";
  return `${child.name} ${outcome}. Its files are kept, and it replies to what it had left unfinished only if a person starts it again.`;
}

/** Background task: stops the children when the seat has stopped or failed, and starts them again with it. */
export async function stopAndResumeChildren({ state, team, self, activities }: Member): Promise<never> {
  const wanted = (): Child["ordered"] => (isAtRest(state) ? "down" : "resume");
  // While an order is being applied, the phase is only a step on the way.
  const due = (): Child[] =>
    state.orders.waiting.length > 0 || team.isLeaving
      ? []
      : team.children.filter(({ startedBy, ordered }) => !startedBy && ordered !== wanted());
  for (;;) {
    await condition(() => due().length > 0);
    const [children, order] = [due(), wanted()];
    if (children.length === 0) continue;
    const id = `${state.sessionId}.${newKey(state, order)}`;
    await activities.orderSeats(
      self,
      children.map(refOf),
      order === "down" ? { id, do: "down", reason: "parent" } : { id, do: "resume" },
    );
    for (const child of children) child.ordered = order;
  }
}

export async function removeChildren({ state, team, self, activities }: Member): Promise<void> {
  if (team.children.length === 0) return;
  await activities.orderSeats(self, team.children.map(refOf), {
    id: `${state.sessionId}.rm`,
    do: "rm",
    reason: "parent",
  });
}
