import type { Context } from "../context/context.ts";
import { listSessionsWithLost } from "../engine/list-sessions.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { markPartialCosts } from "./team-tree.ts";

/** Lists the fleet's seats and live scan sessions, or with `all` those of every fleet. */
export async function ps(context: Context, { all = false } = {}): Promise<SessionStatus[]> {
  const fleet = all ? undefined : await context.fleet();
  const views = await listSessionsWithLost(await context.link(), fleet);
  return markPartialCosts(views.map((view) => sessionStatusOf(context.home, view)));
}
