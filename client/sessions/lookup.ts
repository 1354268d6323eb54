// Finds a session by the name or id that the user gave, and signals or queries its workflow.

import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isGrpcServiceError, ServiceError, WorkflowNotFoundError } from "@temporalio/client";
import type { LiveSession } from "../../activities/cluster/index.ts";
import { type Home, sessionPaths } from "../../activities/home/index.ts";
import { HoldfastError, runOfSession } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { listSessionsWithLost, readSeat, readSession } from "../engine/list-sessions.ts";

/** gRPC's DEADLINE_EXCEEDED and FAILED_PRECONDITION: no worker answered in time, or there was no worker. */
const NO_WORKER_CODES = [4, 9];
const QUERY_RETRY_DELAY_MS = 250;

export async function getSeat(link: Link, fleet: string | undefined, name: string): Promise<LiveSession> {
  const session = await getSession(link, fleet, name);
  if (session.kind === "seat") return session;
  if (!isFixSession(session)) throw new HoldfastError("usage", `${name} is a scan's session, not a seat.`);
  const lines = [`${name} is a fix's session, not a seat.`, `See it:    holdfast fixes ${fixIdOfSession(session)}`];
  if (session.decision) lines.push("Answer it: holdfast decisions");
  // A session that has asked a decision may have outlived its run.
  else if (session.lastDecision === null) lines.push(`Cancel it: holdfast cancel ${runOfSession(session.sessionId)}`);
  throw new HoldfastError("usage", lines.join("\n  "));
}

/** Whether the session is a fixer's, or one of the checks that verify its patch. */
const isFixSession = ({ workflowId }: LiveSession): boolean => workflowId.startsWith("fix/");

/** A check's session has its fix's id, followed by a suffix. */
const fixIdOfSession = ({ sessionId }: Pick<LiveSession, "sessionId">): string =>
  sessionId.split("-").slice(0, 3).join("-");

export async function getSession(link: Link, fleet: string | undefined, name: string): Promise<LiveSession> {
  const session = await findSession(link, fleet, name);
  if (session) return session;
  const fix = name.includes("/") ? await findSession(link, fleet, `${name}@fix`) : undefined;
  if (!fix) throw sessionNotFoundError(fleet, name);
  throw new HoldfastError("not-found", `There is no session named ${name}. The session of its fix is: ${fix.name}`);
}

/** Finds the open session or lost seat with this name or session id. */
export async function findSession(
  link: Link,
  fleet: string | undefined,
  name: string,
): Promise<LiveSession | undefined> {
  const seat = fleet === undefined ? undefined : await readSeat(link, fleet, name);
  if (seat) return seat;
  const matches = (await listSessionsWithLost(link)).filter(
    (session) => session.sessionId === name || (session.name === name && (fleet ?? session.fleet) === session.fleet),
  );
  if (matches.length > 1) {
    const fleets = [...new Set(matches.map((session) => session.fleet))];
    const ids = matches.map(({ sessionId }) => sessionId).join(", ");
    throw new HoldfastError(
      "usage",
      fleets.length > 1
        ? `${name} is in several fleets: ${fleets.join(", ")}. Choose one with --fleet.`
        : `Several runs have a session named ${name}. Choose one by its id: ${ids}`,
    );
  }
  const [match] = matches;
  return !match || match.lost ? match : readSession(link, match.workflowId);
}

/** Returns the current state of the same session. Throws if the session has ended. */
export async function rereadSession(
  link: Link,
  { workflowId, sessionId, fleet, name }: LiveSession,
): Promise<LiveSession> {
  const session = (await readSession(link, workflowId)) ?? (await readSeat(link, fleet, name));
  if (session?.sessionId !== sessionId) throw sessionNotFoundError(fleet, name);
  requireWorkflow(session);
  return session;
}

export async function signalSession(link: Link, session: LiveSession, signal: string, payload: object): Promise<void> {
  requireWorkflow(session);
  try {
    await link.use((client) => client.workflow.getHandle(session.workflowId).signal(signal, payload));
  } catch (error) {
    throw error instanceof WorkflowNotFoundError ? sessionNotFoundError(session.fleet, session.name) : error;
  }
}

/** Queries a session's workflow. Only a worker can answer, so this waits for one, as `up` and `down` do. */
export async function querySession<Result>(
  context: Context,
  session: LiveSession,
  queryName: string,
  ...args: unknown[]
): Promise<Result> {
  requireWorkflow(session);
  const { name, workflowId } = session;
  const link = await context.link();
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await link.use((client) =>
        client.workflow.getHandle(workflowId).query<Result, unknown[]>(queryName, ...args),
      );
    } catch (error) {
      if (!(error instanceof ServiceError && isGrpcServiceError(error.cause))) throw error;
      if (!NO_WORKER_CODES.includes(error.cause.code)) {
        const message = `The server would not ask ${name}'s workflow: ${error.cause.details}\n  Run: holdfast doctor`;
        throw new HoldfastError("server-unreachable", message, { cause: error });
      }
    }
    if (isFirst)
      context.onProgress?.(`Waiting for a worker to answer for ${name}. If this lasts, run: holdfast doctor`);
    await sleep(QUERY_RETRY_DELAY_MS);
  }
}

/**
 * Throws if the seat has lost both its workflow and its record. The record is enough for a command that needs only the
 * sandbox and its configuration.
 */
export function requireSeatRecord(session: LiveSession): void {
  if (!session.lost?.state) requireWorkflow(session);
}

/** Throws for a fix whose sandbox has been deleted, as happens once its patch is verified. */
export function requireSandbox(home: Home, session: LiveSession): void {
  if (!isFixSession(session)) return;
  if (session.decision?.reason !== "publish" && !existsSync(sessionPaths(home, session.sessionId).tombstone)) return;
  const hint = `See its patch: holdfast fixes ${fixIdOfSession(session)} --patch`;
  throw new HoldfastError("not-running", `${session.name} has done its work, and its sandbox is deleted.\n  ${hint}`);
}

export function requireWorkflow({ lost, name }: LiveSession): void {
  if (!lost) return;
  const hint = `To go on in the same session, run: holdfast up ${name}`;
  throw new HoldfastError("not-running", `${name}'s workflow is gone, so it takes no request.\n  ${hint}`);
}

export function sessionNotFoundError(fleet: string | undefined, name: string): HoldfastError {
  const where = fleet === undefined ? "" : ` in the fleet ${fleet}`;
  return new HoldfastError("not-found", `There is no session named ${name}${where}. To list them, run: holdfast ps`);
}

/** Returns the fleet of these workflows if they all have the same one. Listing one fleet is cheaper than all. */
export function findCommonFleet(workflowIds: readonly string[]): string | undefined {
  const [fleet, ...others] = new Set(workflowIds.map((workflowId) => workflowId.split("/")[1]));
  return others.length === 0 ? fleet : undefined;
}
