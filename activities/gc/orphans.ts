// What sessions leave in a home: the sandboxes of workflows that are gone, as after a termination, and tombstones.

import { existsSync, lstatSync, readdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Client } from "@temporalio/client";
import { runOfSession, type SessionView, seatWorkflowId, VIEW_MEMO } from "../../workflows/contract/index.ts";
import { hasClone } from "../clones/index.ts";
import { describeOpenWorkflow, type Home, type SessionPaths, sessionPaths } from "../home/index.ts";
import { DAY_MS } from "../platform/index.ts";
import { destroySandbox, stopSandbox } from "../sandbox/index.ts";
import { type LostSeat, listLostSeats } from "../sessions/index.ts";
import {
  type Host,
  listJournals,
  parseJournalKey,
  removeMessages,
  removeSnapshots,
  storeKeys,
} from "../store/index.ts";
import type { Garbage, Inventory } from "./inventory.ts";

/**
 * A sandbox with no journal is spared for this long. Temporal's list lags by milliseconds, and a journal by seconds.
 */
const NEW_SEAT_GRACE_MS = 10 * 60_000;

export interface Orphans {
  garbage: Garbage[];
  /** The seats whose workflow is gone. They are left as they are, for `up` or `rm`. */
  lostSeats: Pick<LostSeat, "fleet" | "name" | "sessionId">[];
  /** The sandboxes that no seat owns, but that may hold a conversation or work. */
  kept: SessionPaths[];
}

export async function findOrphans(
  host: Host,
  client: Client,
  { sessionFiles, sessions, runs }: Inventory,
  { now, seats }: { now: number; seats: boolean },
): Promise<Orphans> {
  const lost = seats ? await listLostSeats(host, client, sessions) : [];
  const owners = new Set([...sessions, ...lost].map(({ sessionId }) => sessionId));
  for (const { live, runId } of runs) if (live) owners.add(runId);
  const unowned: string[] = [];
  for (const id of sessionFiles.filter((name) => !name.includes("."))) {
    const runId = runOfSession(id);
    if (!owners.has(runId ?? id) && (runId || (seats && (await isSeatGone(host, client, id, now))))) unowned.push(id);
  }

  // A session may have ended, and removed its own sandbox, since the inventory was taken.
  const present = unowned.filter((id) => existsSync(sessionPaths(host.home, id).root));
  const kept = present.filter((id) => !runOfSession(id) && mayHoldWork(sessionPaths(host.home, id)));
  return {
    garbage: present
      .filter((id) => !kept.includes(id))
      .map((id) => ({ name: id, remove: () => removeSandbox(host, id) })),
    lostSeats: lost.map(({ fleet, name, sessionId }) => ({ fleet, name, sessionId })),
    kept: kept.map((id) => sessionPaths(host.home, id)),
  };
}

/**
 * A tombstone keeps a late attempt of an activity from reviving an ended session, and no attempt arrives a day late.
 */
export function findOldTombstones(home: Home, { sessionFiles }: Inventory, now: number): Garbage[] {
  return sessionFiles
    .filter((name) => name.endsWith(".ended") && modifiedAt(home, name) < now - DAY_MS)
    .map((name) => ({ name, remove: () => rm(join(home.sessions, name), { force: true }) }));
}

/** A child may write what it has spent after the top of its tree was removed, and with it the tree's other records. */
export async function findOrphanedSpending(
  host: Host,
  client: Client,
  { sessions }: Inventory,
  { lostSeats }: Orphans,
  now: number,
): Promise<Garbage[]> {
  const inUse = new Set([
    ...sessions.map(({ sessionId, team }) => team?.parentage?.rootSessionId ?? sessionId),
    ...lostSeats.map(({ sessionId }) => sessionId),
  ]);
  const garbage: Garbage[] = [];
  for (const id of await host.store.list(storeKeys.spending())) {
    if (inUse.has(id) || !(await isSeatGone(host, client, id, now))) continue;
    garbage.push({ name: id, remove: () => host.store.remove(storeKeys.spending(id)) });
  }
  return garbage;
}

/** Stops a session's sandbox, and deletes its files, its messages, its snapshots and what its team has spent. */
export async function removeSandbox(host: Host, sessionId: string): Promise<void> {
  const paths = sessionPaths(host.home, sessionId);
  await stopSandbox(paths);
  await destroySandbox(paths);
  await removeMessages(host, sessionId);
  await removeSnapshots(host, sessionId);
  await host.store.remove(storeKeys.spending(sessionId));
}

/**
 * Temporal's list can miss a seat that is new or is rolling over. So this finds the seat's name, and asks its workflow.
 */
async function isSeatGone({ home, store }: Host, client: Client, sessionId: string, now: number): Promise<boolean> {
  for (const fleet of await store.list(storeKeys.journal())) {
    const journal = (await listJournals(store, fleet)).map(parseJournalKey).find((key) => key.sessionId === sessionId);
    if (!journal) continue;
    const seat = await describeOpenWorkflow(client, seatWorkflowId(fleet, journal.encodedName));
    const view = seat?.memo?.[VIEW_MEMO] as SessionView | undefined;
    return !seat || (view?.sessionId ?? sessionId) !== sessionId;
  }
  return modifiedAt(home, sessionId) < now - NEW_SEAT_GRACE_MS;
}

const mayHoldWork = (paths: SessionPaths): boolean =>
  hasClone(paths) || (existsSync(paths.home) && readdirSync(paths.home).length > 0);

const modifiedAt = (home: Home, name: string): number =>
  lstatSync(join(home.sessions, name), { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY;
