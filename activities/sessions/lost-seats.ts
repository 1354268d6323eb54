// Finds lost seats. A seat is lost if its record or its sandbox is still there, but its workflow was terminated or
// vanished with Temporal's database. recovery.ts brings such a seat back. This file is apart from that one because `ps`
// loads it, and must not load the sandbox's code.

import type { Client } from "@temporalio/client";
import { runOfSession, type SessionState, seatWorkflowId } from "../../workflows/contract/index.ts";
import { describeOpenWorkflow } from "../home/index.ts";
import { listFolderNames } from "../platform/index.ts";
import { type Host, listJournals, loadSeat, parseJournalKey, storeKeys } from "../store/index.ts";

interface SeatName {
  fleet: string;
  name: string;
}

export interface LostSeat extends SeatName {
  sessionId: string;
  /** Absent if the record is damaged, or the seat was lost under Holdfast 0.1.0. Then only its sandbox is left. */
  state?: SessionState;
}

/** Lists the lost seats of one fleet, or of all fleets. The sessions that are known to be `live` are skipped. */
export async function listLostSeats(
  host: Host,
  client: Client,
  live: readonly (SeatName & { sessionId: string })[],
  onlyFleet?: string,
): Promise<LostSeat[]> {
  const { store } = host;
  const liveIds = new Set(live.map(({ sessionId }) => sessionId));
  const liveNames = new Set(live.map(({ fleet, name }) => `${fleet}/${name}`));
  const sandboxes = listSeatSandboxes(host).filter((id) => !liveIds.has(id));
  // Lists the names of the fleets, or of one fleet's sessions.
  const listNames = async (fleet?: string): Promise<Set<string>> =>
    new Set([
      ...(await store.list(storeKeys.seat(fleet))),
      ...(sandboxes.length > 0 ? await store.list(storeKeys.journal(fleet)) : []),
    ]);

  const lost: LostSeat[] = [];
  for (const fleet of onlyFleet === undefined ? await listNames() : [onlyFleet]) {
    for (const name of await listNames(fleet)) {
      // The journals of a scan's repositories have an encoded slash in their names.
      if (name.includes("%") || liveNames.has(`${fleet}/${name}`)) continue;
      const seat = await findLostSeat(host, client, { fleet, name }, sandboxes);
      if (seat) lost.push(seat);
    }
  }
  return lost;
}

/** Returns the seat of this name if it is lost. */
export async function findLostSeat(
  host: Host,
  client: Client,
  seat: SeatName,
  sandboxes?: readonly string[],
): Promise<LostSeat | undefined> {
  if (!(await findSeatRemains(host, seat, sandboxes))) return undefined;
  if (await describeOpenWorkflow(client, seatWorkflowId(seat.fleet, seat.name))) return undefined;
  // Look again. A seat that was being removed has deleted its files before its workflow ended, and is not lost.
  return findSeatRemains(host, seat);
}

/** Finds the seat of this name by its record, or else by its sandbox, whether or not it has a workflow. */
export async function findSeatRemains(
  host: Host,
  { fleet, name }: SeatName,
  sandboxes: readonly string[] = listSeatSandboxes(host),
): Promise<LostSeat | undefined> {
  const state = await loadSeat(host, fleet, name);
  if (state) return { fleet, name, sessionId: state.sessionId, state };
  const journals = sandboxes.length > 0 ? await listJournals(host.store, fleet, name) : [];
  const sessionId = sandboxes.find((id) => journals.some((journal) => parseJournalKey(journal).sessionId === id));
  return sessionId === undefined ? undefined : { fleet, name, sessionId };
}

/** Lists the ids of the seats with a sandbox in this home. In a cluster, only a seat's record says where it is. */
function listSeatSandboxes({ home, inCluster }: Host): string[] {
  const names = inCluster ? [] : listFolderNames(home.sessions);
  return names.filter((id) => !id.includes(".") && !runOfSession(id) && !names.includes(`${id}.ended`));
}
