import { existsSync, lstatSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "@temporalio/client";
import { seatWorkflowId } from "../../workflows/contract/names.ts";
import { type SessionView, VIEW_MEMO } from "../../workflows/contract/session.ts";
import { namesIn } from "../host/folder.ts";
import type { Home } from "../host/home.ts";
import type { Host } from "../host/host.ts";
import { openWorkflow } from "../host/open-workflow.ts";
import { signalProcess } from "../host/process-identity.ts";
import { waitUntil } from "../host/wait-until.ts";
import { bootClaim, bootPid, isBootAlive } from "../sandbox/boot-pipe.ts";
import { hasClone } from "../sandbox/git/private-clone.ts";
import { destroySandbox } from "../sandbox/sandbox.ts";
import { type SessionPaths, sessionPaths } from "../sandbox/session-paths.ts";
import { listJournals } from "../store/journal.ts";
import { removeMessages } from "../store/messages.ts";
import { removeSnapshots } from "../store/snapshots.ts";
import type { Garbage } from "./garbage.ts";
import { DAY_MS, runOfSession } from "./retention.ts";
import type { Survey } from "./survey.ts";

/** Temporal's list lags by milliseconds, and a new seat's journal by seconds. */
const NEWBORN_MS = 10 * 60_000;

const changedAt = (home: Home, name: string): number =>
  lstatSync(join(home.sessions, name), { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY;

/** No attempt of an activity is a day late. */
export function oldTombstones(home: Home, { sessionFiles }: Survey, now: number): Garbage[] {
  return sessionFiles
    .filter((name) => name.endsWith(".ended") && changedAt(home, name) < now - DAY_MS)
    .map((name) => ({ name, remove: () => rm(join(home.sessions, name), { force: true }) }));
}

/** This home's sandboxes whose workflow is gone, as after someone has terminated it. */
export async function orphans(
  host: Host,
  client: Client,
  { sessionFiles, sessions, runs }: Survey,
  { now, seats }: { now: number; seats: boolean },
): Promise<Garbage[]> {
  const owners = new Set([...sessions.map(({ sessionId }) => sessionId), ...runs.map((run) => run.live && run.runId)]);
  const found: Garbage[] = [];
  for (const id of sessionFiles.filter((name) => !name.includes("."))) {
    const run = runOfSession(id);
    if (owners.has(run ?? id) || (!run && !(seats && (await isSeatGone(host, client, id, now))))) continue;
    found.push({ name: id, remove: () => removeSandbox(host, id) });
  }
  // A session may have ended, and taken its sandbox along, since the survey began.
  return found.filter(({ name }) => existsSync(sessionPaths(host.home, name).root));
}

/** A seat's private clone may hold work that is nowhere else, and without its workflow nothing can ask git. */
export function cloneOf(home: Home, sessionId: string): string | undefined {
  const paths = sessionPaths(home, sessionId);
  return !runOfSession(sessionId) && hasClone(paths) ? paths.workspace : undefined;
}

/** The list can miss a seat that is new or is rolling over, so its workflow is asked. */
async function isSeatGone({ home, store }: Host, client: Client, id: string, now: number): Promise<boolean> {
  for (const fleet of await store.list("events")) {
    const name = (await listJournals(store, fleet)).find((journal) => journal.endsWith(`/${id}`))?.split("/")[2];
    if (name === undefined) continue;
    const seat = await openWorkflow(client, seatWorkflowId(fleet, name));
    return !seat || ((seat.memo?.[VIEW_MEMO] as SessionView | undefined)?.sessionId ?? id) !== id;
  }
  return changedAt(home, id) < now - NEWBORN_MS;
}

async function removeSandbox(host: Host, id: string): Promise<void> {
  const paths = sessionPaths(host.home, id);
  await stopSandbox(paths);
  await destroySandbox(paths);
  await removeMessages(host, id);
  await removeSnapshots(host, id);
}

export async function stopSandbox(paths: SessionPaths): Promise<void> {
  if (!(await waitUntil(() => endBoots(paths), 30_000)))
    throw new Error(`The processes of ${paths.root} have not ended`);
}

/** A boot's runner ends its jobs when the outermost process dies. Says whether none lives. */
function endBoots(paths: SessionPaths): boolean {
  const alive = namesIn(paths.jobs).filter((name) => /^boot-\d+$/.test(name) && isBootAlive(paths, name));
  for (const boot of alive) {
    const pid = bootPid(paths, boot);
    if (pid) signalProcess(pid, bootClaim(paths, boot), "SIGKILL");
  }
  return alive.length === 0;
}
