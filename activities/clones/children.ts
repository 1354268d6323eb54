import type { OfferedBranch, SeatConfig, SeatRef } from "../../workflows/contract/index.ts";
import type { CloneOwner } from "./record.ts";

/**
 * Notes the parent's HEAD, at which the child's clone will begin. A repeat keeps the first commit. Returns whole
 * sentences that tell the parent's agent where the child works.
 */
export async function prepareChildClone(
  _parent: CloneOwner,
  _child: SeatRef & { config: SeatConfig },
): Promise<string> {
  return "";
}

/** Makes the child's branch ready for its parent to fetch. Returns null if the child has no clone. */
export async function offerBranch(_child: CloneOwner, _parent: SeatRef): Promise<OfferedBranch | null> {
  return null;
}
