import { Hono } from "hono";
import * as z from "zod";
import {
  CHOICES,
  type Choice,
  type Decision,
  HoldfastError,
  openDecisionsOf,
  sessionOfDecision,
} from "../../../workflows/contract/index.ts";
import type { SessionStatus } from "../../engine/session-status.ts";
import type { Holdfast } from "../../types/holdfast.ts";
import { listQuery, type Page, paginate } from "./paging.ts";
import { parseBody, parseQuery } from "./request.ts";
import type { SessionList } from "./sessions.ts";

const PAGE_SIZE = 10;

export type OpenDecision = Decision & Pick<SessionStatus, "sessionId" | "kind" | "agent" | "resumeDeclared">;

/** How a decision ended. A null `choice` means that it was withdrawn. */
export interface DecisionOutcome {
  choice: Choice | null;
  by: string | null;
}

const answerBody = z.object({ choice: z.enum(CHOICES), note: z.string().optional(), token: z.string().optional() });

export function decisionRoutes(holdfast: Holdfast, sessions: SessionList): Hono {
  return new Hono()
    .get("/decisions", async (c) => {
      const waiting = (await sessions.all())
        .flatMap(({ sessionId, kind, agent, resumeDeclared, ...open }) =>
          openDecisionsOf(open).map((decision) => ({ ...decision, sessionId, kind, agent, resumeDeclared })),
        )
        .sort((a, b) => a.since.localeCompare(b.since));
      return c.json<Page<OpenDecision>>(paginate(waiting, parseQuery(c, listQuery).page, PAGE_SIZE));
    })
    .post("/decisions/:id", async (c) => {
      const options = { decision: c.req.param("id"), ...(await parseBody(c, answerBody)), renewSecrets: false };
      return c.json(await holdfast.decide(options).finally(sessions.clear));
    })
    .get("/decisions/:id/outcome", async (c) => {
      const id = c.req.param("id");
      const name = await sessions.nameOf(sessionOfDecision(id));
      for await (const { type, decision, choice = null, by = null } of holdfast.events({ name })) {
        if (decision === id && type !== "decision:requested") return c.json({ choice, by } as DecisionOutcome);
      }
      throw new HoldfastError("not-found", "This decision has no outcome on record yet.");
    });
}
