//   place ──► check out ──► launching ──► running ──► launching ──► stopped ──► keep findings ──► destroy sandbox
//
// The second `launching` decides whether the scanner or agent has finished, or must be resumed. A session may also wait
// there for its provider, or for a person in `deciding`.

import { CancellationScope } from "@temporalio/workflow";
import { isSuccess, type RepoEnding, type ScanInput, type ScanResult } from "./contract/index.ts";
import { assertSealed } from "./runtime/sealed.ts";
import type { HostMove } from "./scan/lost-host.ts";
import { type RepoSession, runRepoSession, runToEnd } from "./scan/repo-session.ts";

/** One repository in one run. A gate scans its base first, in a session of its own. */
export async function scan(input: ScanInput, move?: HostMove): Promise<ScanResult> {
  assertSealed(input);
  if (move && !move.atBase) return scanSession(input, false, move);
  if (input.repo.gate?.base !== undefined) {
    const ending = await scanSession(input, true, move);
    if (!isSuccess(ending.outcome)) return ending;
  }
  return scanSession(input, false);
}

function scanSession(input: ScanInput, atBase: boolean, move?: HostMove): Promise<ScanResult> {
  const sessionId = `${input.sessionId}${atBase ? "-base" : ""}`;
  const name = `${input.scan}/${input.repo.name}${atBase ? "@base" : ""}`;
  return runRepoSession(input, { sessionId, name, atBase }, move, scanRepository);
}

async function scanRepository(self: RepoSession): Promise<RepoEnding> {
  const { session, activities, target } = self;
  const checkout = await activities.checkOut(target);
  if ("outcome" in checkout) return checkout;
  session.state.sandbox.env = checkout.env;
  const finished = await runToEnd(self);
  if ("outcome" in finished) return finished;
  // This is not cancellable, because the findings and the outcome must be kept together or not at all.
  return CancellationScope.nonCancellable(() =>
    activities.keepFindings({ ...target, commit: checkout.commit, ...finished }),
  );
}
