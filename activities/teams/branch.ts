// A child runs on its parent's host, until one of them starts over after a lost host. They may then be on different
// hosts, or on the same one with a clone that no `spawn` call has prepared.

import type { OfferedBranch, SeatRef } from "../../workflows/contract/index.ts";
import { adoptChildClone, describeDistantBranch, offerBranch, readChildRecord } from "../clones/index.ts";
import { loadSession, type SessionContext } from "../sessions/index.ts";
import { type FleetLink, findPeer } from "./peers.ts";

export async function offerBranchToParent(
  link: FleetLink,
  child: SessionContext,
  parent: SeatRef,
): Promise<OfferedBranch | null> {
  if (!link.host.inCluster) return offerBranch(child, parent);
  const [own, theirs] = await Promise.all([findPeer(link, child.ref), findPeer(link, parent)]);
  if (own?.host && theirs?.hostQueue && own.hostQueue !== theirs.hostQueue)
    return describeDistantBranch(child, own.host);
  if (theirs?.sandbox && !readChildRecord(child.paths))
    await adoptChildClone(await loadSession(link.host, theirs.sandbox), child);
  return offerBranch(child, parent);
}
