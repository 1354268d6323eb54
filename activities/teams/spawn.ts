// Starts a child seat. The parent's workflow has chosen the child's session id, so a repeat finds the child, and a seat
// of that name with another id is somebody else's.

import { existsSync } from "node:fs";
import { WorkflowExecutionAlreadyStartedError } from "@temporalio/client";
import {
  HoldfastError,
  OWN_ID_PREFIX,
  type SeatConfig,
  type SeatStart,
  type SpawnRequest,
  type SpawnResult,
  seatStart,
  seatWorkflowId,
  VIEW_MEMO,
  WORKFLOW_TASK_TIMEOUT,
} from "../../workflows/contract/index.ts";
import { initialState, initialView } from "../../workflows/seat/input.ts";
import { prepareChildClone, readChildRecord } from "../clones/index.ts";
import { sessionPaths } from "../home/index.ts";
import { currentAbortSignal, removeTree } from "../platform/index.ts";
import { type SessionContext, savePlan } from "../sessions/index.ts";
import { removeMessages, saveSeat, sharedQueue } from "../store/index.ts";
import { deriveChildConfig } from "./child-config.ts";
import { type FleetLink, findPeer } from "./peers.ts";
import { storeMessage } from "./post.ts";
import { composeTask } from "./texts.ts";

export async function spawnChild(link: FleetLink, parent: SessionContext, request: SpawnRequest): Promise<SpawnResult> {
  const { host, fleet } = link;
  const { name, sessionId } = request.child;
  const paths = sessionPaths(host.home, sessionId);
  const holder = await findPeer(link, { name });
  if (holder?.sessionId === sessionId || existsSync(paths.tombstone))
    return { is: "started", remark: readChildRecord(paths)?.remark ?? "" };

  const refuse = async (result: SpawnResult): Promise<SpawnResult> => {
    await removeMessages(host, sessionId);
    await removeTree(paths.root);
    return result;
  };
  if (holder || (parent.config as SeatConfig).reservedNames?.includes(name)) return refuse({ is: "name-taken" });
  const prepared = await prepareChild(parent, request).catch((error: unknown) => {
    if (error instanceof HoldfastError) return error;
    throw error;
  });
  if (prepared instanceof HoldfastError) return refuse({ is: "failed", cause: prepared.message });
  currentAbortSignal()?.throwIfAborted();
  if (!(await startWorkflow(link, prepared.input))) return refuse({ is: "name-taken" });
  // Without a record, a child that lost its workflow before its first step would vanish, and its task with it.
  const state = initialState(prepared.input);
  await saveSeat(host, { sessionId, fleet, name, revision: 1, state });
  return { is: "started", remark: prepared.remark };
}

async function prepareChild(
  parent: SessionContext,
  { child, parentage, prompt, host: placement }: SpawnRequest,
): Promise<{ input: SeatStart; remark: string }> {
  const { host } = parent;
  const { role, depth } = parentage;
  const config = deriveChildConfig(parent.config as SeatConfig, child.name, { parent: parent.ref.name, role, depth });
  if (!config) throw new HoldfastError("not-found", `There is no role named ${role}.`);
  const remark = await prepareChildClone(parent, { ...child, config });
  const plan = await savePlan(host, config);
  const task = await storeMessage(
    host,
    child.sessionId,
    { label: `${OWN_ID_PREFIX}task`, from: { kind: "request", ...parentage.parent } },
    { text: composeTask(parentage, child.name, prompt, config.repo !== undefined) },
  );
  const identity = { ...child, fleet: config.fleet, hostQueue: placement.queue };
  const input = { ...seatStart({ id: "spawn", identity, plan }), child: { parentage, task, host: placement.name } };
  return { input, remark };
}

/** Returns false if another seat has taken the name meanwhile. */
async function startWorkflow(link: FleetLink, input: SeatStart): Promise<boolean> {
  try {
    await link.client.workflow.start("seat", {
      workflowId: seatWorkflowId(link.fleet, input.identity.name),
      taskQueue: sharedQueue(link.host.sealer),
      workflowTaskTimeout: WORKFLOW_TASK_TIMEOUT,
      args: [input],
      memo: { [VIEW_MEMO]: initialView(input) },
    });
    return true;
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    return (await findPeer(link, input.identity)) !== undefined;
  }
}
