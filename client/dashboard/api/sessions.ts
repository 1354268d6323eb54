import { Hono } from "hono";
import * as z from "zod";
import { shellQuoteIfNeeded } from "../../../activities/platform/index.ts";
import { HoldfastError, openDecisionsOf, type SessionEvent } from "../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../engine/session-status.ts";
import { arrangeTree } from "../../sessions/team-tree.ts";
import type { Holdfast } from "../../types/holdfast.ts";
import { createCache } from "./cache.ts";
import { needsPerson } from "./needs-person.ts";
import { type Counts, countBy, listQuery, type Page, paginate, searchRows } from "./paging.ts";
import { parseQuery } from "./request.ts";

const MAX_EVENTS = 100;
const MAX_DIFF_BYTES = 300_000;

export interface Overview {
  fleet: string | null;
  decisions: number;
  seats: number;
  /** How many sessions need a person, how many of those are seats, and how many have no decision. */
  needing: { sessions: number; seats: number; withoutDecision: number };
  /** Whether one of the embedded engine's processes is down, so that requests may have to wait. */
  degraded: boolean;
}

export type SeatPage = Page<SessionStatus> & { groups: Counts; all: number };

export interface Relatives {
  /** The session of the seat that has spawned this one. */
  parentId: string | null;
  descendants: SessionStatus[];
}

const seatQuery = listQuery.extend({ state: z.string().optional() });
const isSeat = ({ kind }: SessionStatus): boolean => kind === "seat";

/** Returns the tabs that list a seat: the tab of its state, and at most one more. */
function tabsOfSeat(seat: SessionStatus): string[] {
  if (needsPerson(seat)) return ["needs-you", seat.state];
  return seat.activity === "limited" ? ["limited", seat.state] : [seat.state];
}

/** Puts each child below its parent. A seat that needs a person comes first, and its ancestors move up with it. */
export function sortSeats(seats: readonly SessionStatus[]): SessionStatus[] {
  const tree = arrangeTree(seats).map(({ seat, descendants }) => ({
    seat,
    isUrgent: [seat, ...descendants].some(needsPerson),
  }));
  const urgentFirst = tree.sort((a, b) => Number(b.isUrgent) - Number(a.isUrgent)).map(({ seat }) => seat);
  return arrangeTree(urgentFirst).map(({ seat }) => seat);
}

export function sessionRoutes(holdfast: Holdfast, sessions: SessionList): Hono {
  const { fleet } = sessions;
  const screens = createCache(async (id) => holdfast.screen(await sessions.nameOf(id)));
  const changes = createCache(async (id) => holdfast.diff(await sessions.nameOf(id), { maxBytes: MAX_DIFF_BYTES }));
  const timelines = createCache(async (id) => {
    const events: SessionEvent[] = [];
    // What a choice means depends on what was asked, which only the request records.
    const reasons = new Map<unknown, SessionEvent["reason"]>();
    for await (const event of holdfast.events({ name: await sessions.nameOf(id) })) {
      if (event.type === "decision:requested") reasons.set(event.decision, event.reason);
      events.push({ reason: reasons.get(event.decision), ...event, config: undefined });
    }
    return events.slice(-MAX_EVENTS).reverse();
  });

  async function start(id: string): Promise<void> {
    const { name, fleet: seatFleet } = await sessions.get(id);
    if (fleet === undefined) {
      const hint = `Run: holdfast --fleet ${seatFleet} up ${shellQuoteIfNeeded(name)}`;
      throw new HoldfastError("usage", `This dashboard has no fleet file, so ${name} was not started. ${hint}`);
    }
    // Do not wait, because a setup may take an hour. The page follows the seat's state instead.
    await holdfast.up({ seats: [name], wait: false, renewSecrets: false });
  }

  return new Hono()
    .get("/overview", async (c) => {
      const [all, engine] = await Promise.all([sessions.all(), holdfast.engine.status()]);
      const needing = all.filter(needsPerson);
      return c.json<Overview>({
        fleet: fleet ?? null,
        decisions: all.flatMap(openDecisionsOf).length,
        seats: all.filter(isSeat).length,
        needing: {
          sessions: needing.length,
          seats: needing.filter(isSeat).length,
          withoutDecision: needing.filter(({ decision }) => !decision).length,
        },
        degraded: (engine.supervisorPid ?? engine.serverPid) !== null && !engine.running,
      });
    })
    .post("/engine/start", async (c) => c.json(await holdfast.engine.start()))
    .get("/seats", async (c) => {
      const { page, q, state } = parseQuery(c, seatQuery);
      const found = searchRows((await sessions.all()).filter(isSeat), q, (seat) => [
        seat.name,
        seat.agent,
        seat.activity,
        seat.role,
        seat.role && seat.parent,
        fleet ? null : seat.fleet,
      ]);
      const shown = sortSeats(found.filter((seat) => state === undefined || tabsOfSeat(seat).includes(state)));
      const groups = countBy(found.flatMap(tabsOfSeat), (group) => group);
      return c.json<SeatPage>({ ...paginate(shown, page), groups, all: found.length });
    })
    .get("/sessions/:id", async (c) => c.json(await sessions.get(c.req.param("id"))))
    .get("/sessions/:id/relatives", async (c) => {
      const tree = arrangeTree(await sessions.all());
      const isThis = ({ sessionId }: SessionStatus): boolean => sessionId === c.req.param("id");
      return c.json<Relatives>({
        parentId: tree.findLast(({ descendants }) => descendants.some(isThis))?.seat.sessionId ?? null,
        descendants: sortSeats(tree.find(({ seat }) => isThis(seat))?.descendants ?? []),
      });
    })
    .get("/sessions/:id/screen", async (c) => c.json(await screens.get(c.req.param("id"))))
    .get("/sessions/:id/changes", async (c) => c.json(await changes.get(c.req.param("id"))))
    .get("/sessions/:id/events", async (c) => c.json<object>(await timelines.get(c.req.param("id"))))
    .post("/sessions/:id/start", async (c) => {
      await start(c.req.param("id")).finally(sessions.clear);
      return c.json({});
    })
    .post("/sessions/:id/stop", async (c) => {
      await holdfast.down([await sessions.nameOf(c.req.param("id"))]).finally(sessions.clear);
      return c.json({});
    })
    .post("/sessions/:id/interrupt", async (c) =>
      c.json(await holdfast.interrupt(await sessions.nameOf(c.req.param("id"))).finally(sessions.clear)),
    );
}

/** The cached result of `ps`, which all routes share. */
export interface SessionList {
  /** With no fleet, the list has the sessions of every fleet. */
  fleet: string | undefined;
  all(): Promise<SessionStatus[]>;
  get(id: string): Promise<SessionStatus>;
  /**
   * Returns the name to pass to the library, which finds a seat by name in one call but must list all sessions to find
   * an id.
   */
  nameOf(id: string): Promise<string>;
  /** Call this after a change, so that the next response shows it. */
  clear(): void;
}

export function createSessionList(holdfast: Holdfast, fleet: string | undefined): SessionList {
  const sessions = createCache(() => holdfast.ps());
  const find = async (id: string): Promise<SessionStatus | undefined> =>
    (await sessions.get()).find(({ sessionId }) => sessionId === id);
  return {
    fleet,
    all: () => sessions.get(),
    async get(id) {
      const session = await find(id);
      if (!session) throw new HoldfastError("not-found", "This session has ended, or never was.");
      return session;
    },
    async nameOf(id) {
      const session = await find(id);
      return session?.kind === "seat" && fleet !== undefined ? session.name : id;
    },
    clear: sessions.clear,
  };
}
