import { Hono } from "hono";
import * as z from "zod";
import { FINDING_STATUSES, isAtLeast, LEVELS } from "../../../activities/findings/finding.ts";
import type { Finding, Holdfast } from "../../index.ts";
import { type Counts, countBy, listQuery, type Page, pageOf, search } from "./paging.ts";
import { recent } from "./recent.ts";
import { bodyOf, queryOf } from "./request.ts";

export type FindingPage = Page<Finding> & { statuses: Counts; scans: string[]; lost: string[] };

const findingQuery = listQuery.extend({
  scan: z.string().optional(),
  repo: z.string().optional(),
  level: z.enum(LEVELS).default("note"),
  /** Without it, `new` and `open`. */
  status: z.enum(FINDING_STATUSES).optional(),
});
const suppression = z.union([z.object({ reason: z.string() }), z.object({ undo: z.literal(true) })]);

const urgency = ({ level, status }: Finding): number => 2 * LEVELS.indexOf(level) + Number(status === "new");

export function findingRoutes(holdfast: Holdfast): Hono {
  const trend = recent(() => holdfast.trend());
  const findings = recent(async () => {
    const lost: string[] = [];
    const all = await holdfast.findings({ statuses: FINDING_STATUSES, onLost: (warning) => lost.push(warning) });
    const scans = [...new Set(all.map(({ scan }) => scan))];
    return { scans, lost, all: all.sort((a, b) => urgency(b) - urgency(a)) };
  });

  return new Hono()
    .get("/trend", async (c) => c.json(await trend.get()))
    .get("/findings", async (c) => {
      const { page, q, scan, repo, level, status } = queryOf(c, findingQuery);
      const { all, scans, lost } = await findings.get();
      const inScope = all.filter(
        (one) => one.scan === (scan ?? one.scan) && one.repo === (repo ?? one.repo) && isAtLeast(one.level, level),
      );
      const found = search(inScope, q, (one) => [one.message, one.path, one.rule, one.repo, one.id]);
      const wanted = status ? [status] : ["new", "open"];
      const shown = found.filter((one) => wanted.includes(one.status));
      return c.json<FindingPage>({
        ...pageOf(shown, page),
        statuses: countBy(found, (one) => one.status),
        scans,
        lost,
      });
    })
    .post("/findings/:id/suppression", async (c) =>
      c.json(await holdfast.suppress(c.req.param("id"), await bodyOf(c, suppression)).finally(findings.forget)),
    );
}
