// Teams in the workflow layer. Agents and sandboxes are fake, while messages and spending go through the real
// activities and a real store.
import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect } from "vitest";
import {
  findMessage,
  type Host,
  openHost,
  readQueue,
  readReceipt,
  removeMessages,
  saveReceipt,
  saveReply,
  saveSeat,
} from "../../activities/store/index.ts";
import { teamActivities } from "../../activities/team.ts";
import { storeMessage } from "../../activities/teams/post.ts";
import { composeTask } from "../../activities/teams/texts.ts";
import {
  type SeatStart,
  type SessionActivities,
  SIGNALS,
  type TeamActivities,
  type TeamConfig,
  type ToolResult,
  turnId,
} from "../../workflows/contract/index.ts";
import type { FakeSession, Script } from "./fake-host.ts";
import { eventually } from "./fleet.ts";
import { type Layer, type PlanKeys, type Seat, soon } from "./workflow-layer.ts";

export const team = (keys: Partial<TeamConfig> = {}): TeamConfig => ({
  spawn: [],
  message: [],
  maxChildren: 4,
  ...keys,
});

export type Member = Seat & {
  /** Calls a tool, as the host's watcher does. */
  call(tool: string, args?: object, id?: string): Promise<ToolResult>;
  /** The whole text of each message that the agent has been given. */
  heard(): Promise<string[]>;
  /** Waits until the agent has been given exactly this many messages, and returns them. */
  hears(count: number): Promise<string[]>;
};

/** Call it outside any test. Returns a function that makes a fleet, in which each role has these keys and this script. */
export function teamLayer({ startSeat }: Layer) {
  const folder = mkdtempSync(join(tmpdir(), "holdfast-team-"));
  let host: Host;
  beforeAll(async () => {
    host = await openHost({ home: join(folder, "home") }, {});
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  return (roles: Record<string, [PlanKeys?, Script?]> = {}) => {
    const fleet = randomUUID();
    const seats = new Map<string, Promise<Member>>();
    const results = new Map<string, ToolResult>();

    const spawnChild: TeamActivities["spawnChild"] = async (parent, { child, parentage, prompt }) => {
      await saveSeat(host, parent.record);
      if (!seats.has(child.name)) {
        const envelope = { label: "task", from: { kind: "request" as const, ...parentage.parent } };
        const text = composeTask(parentage, child.name, prompt, false);
        const task = await storeMessage(host, child.sessionId, envelope, { text });
        const [keys, script] = roles[parentage.role] ?? [];
        void start(
          child.name,
          keys,
          { ...script },
          { sessionId: child.sessionId, child: { parentage, task, host: null } },
        );
      }
      const isOwn = (await seats.get(child.name))?.sessionId === child.sessionId;
      return isOwn ? { is: "started", remark: "" } : { is: "name-taken" };
    };

    function useRealStore(session: FakeSession, sessionId: string): void {
      const fake = { ...session.activities };
      const real: Partial<SessionActivities & TeamActivities> = {
        ...teamActivities(host),
        spawnChild,
        answerToolCall: async (_, call, result) => void results.set(call, result),
        async markDelivered(_, message, receipt) {
          await saveReceipt(host, sessionId, message, receipt);
          await fake.markDelivered(sessionId, message, receipt);
        },
        async deliver(sandbox, key, delivery) {
          const isDone = "message" in delivery.text && (await readReceipt(host, sessionId, delivery.text.message));
          return isDone ? null : fake.deliver(sandbox, key, delivery);
        },
        async readTurns(_, job, from, upTo) {
          const ends = session.launches
            .find((each) => each.job.key === job)
            ?.job.lines.filter(({ event }) => event === "turn-end");
          for (const [index, { reply = "" }] of (ends ?? []).entries())
            await saveReply(host, sessionId, turnId(job, index + 1), { text: String(reply), truncated: false });
          return fake.readTurns(sessionId, job, from, upTo);
        },
        async destroySandbox(...args) {
          await fake.destroySandbox(...args);
          await removeMessages(host, sessionId);
        },
        async record(events, awaited, record) {
          await saveSeat(host, record);
          await fake.record(events, awaited, record);
        },
        async recoverSeat(...args) {
          const found = await fake.recoverSeat(...args);
          return found && { ...found, queue: [...found.queue, ...(await readQueue(host.store, sessionId))] };
        },
      };
      Object.assign(session.activities, real, session.script.activities);
    }

    async function create(name: string, keys: PlanKeys, script: Script, sessionId: string, child: SeatStart["child"]) {
      const inputOf = (input: SeatStart, session: FakeSession): SeatStart => {
        useRealStore(session, sessionId);
        return { ...input, child };
      };
      const seat = await startSeat(keys, script, inputOf, { fleet, name, sessionId });
      // A person's messages in this layer have no stored text.
      const heard = () =>
        Promise.all(seat.texts().map(async (key) => (await findMessage(host, sessionId, key))?.text ?? key));
      return Object.assign(seat, {
        heard,
        async hears(count: number) {
          await soon(() => expect(seat.typed).toHaveLength(count));
          return heard();
        },
        async call(tool: string, args: object = {}, id: string = randomUUID()) {
          await seat.handle.signal(SIGNALS.toolCall, { sessionId, call: { id, tool, ...args } });
          return soon(() => results.get(id) ?? expect.unreachable(`${tool} has no result.`));
        },
      });
    }

    function start(
      name: string,
      keys: PlanKeys = {},
      script: Script = {},
      { sessionId = randomUUID(), child }: { sessionId?: string; child?: SeatStart["child"] } = {},
    ): Promise<Member> {
      const seat = create(name, keys, script, sessionId, child);
      seats.set(name, seat);
      return seat;
    }

    return {
      start,
      names: (): string[] => [...seats.keys()],
      seat: (name: string): Promise<Member> =>
        eventually(() => seats.get(name) ?? expect.unreachable(`No ${name}.`), 25),
    };
  };
}
