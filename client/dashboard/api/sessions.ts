import { Hono } from "hono";
import * as z from "zod";
import { CHOICES } from "../../../workflows/contract/decisions.ts";
import { HoldfastError } from "../../../workflows/contract/errors.ts";
import type { Decision, Holdfast, SessionEvent, SessionStatus } from "../../index.ts";
import { type Counts, countBy, listQuery, type Page, pageOf, search } from "./paging.ts";
import { recent } from "./recent.ts";
import { bodyOf, queryOf } from "./request.ts";

const DECISIONS_A_PAGE = 10;
const EVENTS_SHOWN = 100;

export interface Overview {
  fleet: string | null;
  decisions: number;
  seats: number;
  /** The embedded engine lacks one of its processes, so what is asked for may have to wait. */
  degraded: boolean;
}

export type Waiting = Decision & Pick<SessionStatus, "sessionId" | "kind" | "agent">;
export type SeatPage = Page<SessionStatus> & { states: Counts };

const seatQuery = listQuery.extend({ state: z.string().optional() });
const answer = z.object({ choice: z.enum(CHOICES), note: z.string().optional(), token: z.string().optional() });
const message = z.object({ text: z.string(), id: z.string().min(1), now: z.boolean().optional() });

export function sessionRoutes(holdfast: Holdfast, fleet: string | undefined): Hono {
  const sessions = recent(() => holdfast.ps());
  const seats = async (): Promise<SessionStatus[]> => (await sessions.get()).filter(({ kind }) => kind === "seat");
  const waiting = async (): Promise<Waiting[]> =>
    (await sessions.get())
      .flatMap(({ decision, sessionId, kind, agent }) => (decision ? [{ ...decision, sessionId, kind, agent }] : []))
      .sort((a, b) => a.since.localeCompare(b.since));

  async function sessionOf(id: string): Promise<SessionStatus> {
    const session = (await sessions.get()).find(({ sessionId }) => sessionId === id);
    if (!session) throw new HoldfastError("not-found", "This session has ended, or never was.");
    return session;
  }

  /** The library finds a fleet's seat by its name in one call, but anything by its id only in a list of all. */
  async function nameOf(id: string): Promise<string> {
    const { kind, name } = await sessionOf(id);
    return kind === "seat" && fleet !== undefined ? name : id;
  }

  const screens = recent(async (id) => holdfast.screen(await nameOf(id)));
  const timelines = recent(async (id) => {
    const events: SessionEvent[] = [];
    for await (const event of holdfast.events({ name: await nameOf(id) })) events.push({ ...event, config: undefined });
    return events.slice(-EVENTS_SHOWN).reverse();
  });

  return new Hono()
    .get("/overview", async (c) => {
      const [decisions, all, engine] = await Promise.all([waiting(), seats(), holdfast.engine.status()]);
      const degraded = (engine.supervisorPid ?? engine.serverPid) !== null && !engine.running;
      return c.json<Overview>({ fleet: fleet ?? null, decisions: decisions.length, seats: all.length, degraded });
    })
    .post("/engine/start", async (c) => c.json(await holdfast.engine.start()))
    .get("/decisions", async (c) => c.json(pageOf(await waiting(), queryOf(c, listQuery).page, DECISIONS_A_PAGE)))
    .post("/decisions/:id", async (c) => {
      const options = { decision: c.req.param("id"), ...(await bodyOf(c, answer)) };
      return c.json(await holdfast.decide(options).finally(sessions.forget));
    })
    .get("/seats", async (c) => {
      const { page, q, state } = queryOf(c, seatQuery);
      const found = search(await seats(), q, (seat) => [
        seat.name,
        seat.agent,
        seat.activity,
        fleet ? null : seat.fleet,
      ]);
      const shown = found.filter((seat) => seat.state === (state ?? seat.state));
      return c.json<SeatPage>({ ...pageOf(shown, page), states: countBy(found, (seat) => seat.state) });
    })
    .get("/sessions/:id", async (c) => c.json(await sessionOf(c.req.param("id"))))
    .get("/sessions/:id/screen", async (c) => c.json(await screens.get(c.req.param("id"))))
    .get("/sessions/:id/events", async (c) => c.json<object>(await timelines.get(c.req.param("id"))))
    .post("/sessions/:id/messages", async (c) => {
      const { text, ...options } = await bodyOf(c, message);
      return c.json(await holdfast.send(await nameOf(c.req.param("id")), text, options));
    });
}
