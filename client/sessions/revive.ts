import { pollUntil } from "../../activities/host/wait-until.ts";
import { SIGNALS } from "../../workflows/contract/session.ts";
import type { Link } from "../engine/link.ts";
import { type LiveSession, noSuchSession, readSession } from "./list.ts";
import { isAtRest, statusOf } from "./status.ts";

/** Tells a seat that suspends that someone is coming, and waits until it runs or has come to rest otherwise. */
export async function revive(link: Link, seat: LiveSession): Promise<LiveSession> {
  const { workflowId, sessionId } = seat;
  await link.use((client) => client.workflow.getHandle(workflowId).signal(SIGNALS.visit, { sessionId }));
  return pollUntil(async () => {
    const session = await readSession(link, workflowId);
    if (session?.sessionId !== sessionId) throw noSuchSession(seat.fleet, seat.name);
    const status = statusOf(link.host.home, session);
    return isAtRest(status) && status.state !== "suspended" ? session : undefined;
  });
}
