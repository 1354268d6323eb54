import { randomUUID } from "node:crypto";
import { WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import { copyCloneForFork } from "../../activities/clones/index.ts";
import { removeSandbox } from "../../activities/gc/index.ts";
import {
  copyConversation,
  loadSession,
  rethrowCopyError,
  type SessionContext,
  savePlan,
} from "../../activities/sessions/index.ts";
import { packSnapshot, removeSnapshots, saveSnapshot, sharedQueue } from "../../activities/store/index.ts";
import {
  type ForkPoint,
  HoldfastError,
  INHERITED_SNAPSHOT,
  QUERIES,
  type SeatStart,
  seatStart,
  seatWorkflowId,
  unwrapToken,
  VIEW_MEMO,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import { initialView } from "../../workflows/seat/input.ts";
import { requireLocalSession } from "../cluster/remote-session.ts";
import { safeName } from "../config/schema/values.ts";
import type { Context } from "../context/context.ts";
import type { Link } from "../engine/link.ts";
import { readSeat, readSession } from "../engine/list-sessions.ts";
import { type SessionStatus, sessionStatusOf } from "../engine/session-status.ts";
import { getSeat, querySession, requireWorkflow, sessionNotFoundError } from "./lookup.ts";
import { awaitOrder, newOrderId } from "./orders.ts";
import { deriveForkConfig, ROLE_ROOT_PREFIX } from "./seat-configs.ts";

/** Starts a new seat that continues the conversation of `seat`, with a copy of its private clone if it has one. */
export async function fork(context: Context, seat: string, name: string): Promise<SessionStatus> {
  const nameError = safeName.safeParse(name).error?.issues[0]?.message;
  if (nameError) throw usageError(`${JSON.stringify(name)} cannot be a seat's name`, `Use ${nameError}.`);
  const link = await context.link();
  const parent = await getSeat(link, await context.fleet(), seat);
  requireWorkflow(parent);
  requireLocalSession(parent, `fork ${seat} ${name}`);
  const workflowId = seatWorkflowId(parent.fleet, name);
  if ((await readSeat(link, parent.fleet, name)) || (await isDeclared(context, parent.fleet, name)))
    throw nameTakenError(name);

  const session = await loadSession(link.host, parent.sandbox);
  checkCanFork(session);
  const { token, hostQueue } = await querySession<ForkPoint>(context, parent, QUERIES.forkPoint);
  if (!token) throw usageError(`${parent.name} has no resume token yet`, "Send it a message first.");
  const identity = { sessionId: randomUUID(), fleet: parent.fleet, name, hostQueue };
  const plan = await savePlan(link.host, deriveForkConfig(session.config, name));
  const copied = !session.sandbox.spec.namedHome;
  if (copied)
    await saveSnapshot(
      link.host,
      identity.sessionId,
      INHERITED_SNAPSHOT,
      await packConversation(session, unwrapToken(token)),
    );

  await copyCloneForFork(identity, session).catch(async (error: unknown) => {
    await removeSnapshots(link.host, identity.sessionId);
    throw error;
  });

  const id = newOrderId();
  const { sessionId, host, team } = parent;
  const role = team?.parentage?.role;
  const lineage = role ? { parent: parent.name, root: ROLE_ROOT_PREFIX + role, depth: 0 } : parent.lineage;
  await startForkWorkflow(link, workflowId, {
    ...seatStart({ id, identity, plan }),
    fork: {
      parent: { name: parent.name, sessionId, host, lineage },
      origin: { token, copied },
      inPlace: session.sandbox.spec.inPlace,
    },
  });
  const [child] = await awaitOrder(link, [workflowId], id);
  if (!child) throw sessionNotFoundError(parent.fleet, name);
  return sessionStatusOf(context.home, child);
}

/** Whether the fleet file declares this name. A missing or invalid file declares nothing that `up` could start. */
async function isDeclared(context: Context, fleet: string, name: string): Promise<boolean> {
  const file = await context.loadFleet().catch(() => undefined);
  return file?.name === fleet && [...file.seats, ...file.scans].some((session) => session.name === name);
}

function checkCanFork({ agent: { traits }, sandbox: { spec }, ref }: SessionContext): void {
  if (traits.conversation === "none") {
    throw usageError(`${ref.name} is a plain command, with no conversation`, "Declare a second seat instead.");
  }
  if (!traits.forks) {
    throw usageError(`${ref.name}'s agent, ${traits.name}, cannot fork`, "A preset says how with session.fork.");
  }
  if (!traits.snapshots && !spec.namedHome) {
    throw usageError(`${ref.name}'s preset does not say where its conversation is kept`, "Give it session.files.");
  }
}

async function packConversation(session: SessionContext, token: string): Promise<Buffer> {
  const { name } = session.ref;
  const copy = await copyConversation(session, token).catch(rethrowCopyError);
  if (!("is" in copy)) return packSnapshot(copy);
  if (copy.is === "gone") throw usageError(`${name} has no saved conversation`, "Send it a message first.");
  if (copy.is === "in-use") {
    throw usageError(`${name}'s conversation is in an open database`, `First run: holdfast down ${name}`);
  }
  throw new HoldfastError(
    "sandbox-failed",
    `${name}'s conversation was not copied, so no fork was made. ${copy.cause}`,
  );
}

async function startForkWorkflow(link: Link, workflowId: string, input: SeatStart): Promise<void> {
  const { sessionId, name } = input.identity;
  try {
    await link.use((client) =>
      client.workflow.start("seat", {
        workflowId,
        taskQueue: sharedQueue(link.host.sealer),
        workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
        args: [input],
        memo: { [VIEW_MEMO]: initialView(input) },
      }),
    );
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    // The workflow may be ours: the request is repeated if its response was lost.
    if ((await readSession(link, workflowId))?.sessionId === sessionId) return;
    await removeSandbox(link.host, sessionId);
    throw nameTakenError(name);
  }
}

const usageError = (cause: string, hint: string): HoldfastError =>
  new HoldfastError("usage", `${cause}, so no fork was made. ${hint}`);

const nameTakenError = (name: string): HoldfastError =>
  usageError(`There is already a seat named ${name}`, "Choose another name.");
