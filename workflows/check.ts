//   place ──► check out the base or the patched commit ──► run the scanner or `verify` ──► judge ──► destroy sandbox

import type { CheckInput, RepoEnding, ScanResult } from "./contract/index.ts";
import { assertSealed } from "./runtime/sealed.ts";
import type { HostMove } from "./scan/lost-host.ts";
import { type RepoSession, runRepoSession, runToEnd } from "./scan/repo-session.ts";

/** One step of a fix's verification, in a sandbox that the fixer has never had. Its result is a `Verdict`. */
export async function check(input: CheckInput, move?: HostMove): Promise<ScanResult> {
  assertSealed(input);
  const { sessionId, scan, repo, check } = input;
  const name = `${scan}/${repo.name}@${check.by === "scanner" ? "scan" : "verify"}`;
  return runRepoSession(input, { sessionId, name, check }, move, runCheck);
}

async function runCheck(self: RepoSession): Promise<RepoEnding> {
  const { session, activities, target } = self;
  session.state.sandbox.env = (await activities.checkOutForCheck(target)).env;
  const finished = await runToEnd(self);
  if (!("outcome" in finished)) return activities.judgeCheck({ ...target, ...finished });
  // A setup step that fails, or a command that hangs, may well be the code's doing.
  const subject = target.check?.by === "scanner" ? "The scanner" : "The command `verify`";
  return { outcome: "rejected", error: `${subject} did not run to its end. ${finished.error}` };
}
