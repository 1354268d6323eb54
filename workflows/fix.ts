//   choose findings ──► check the base ──► run the fixer ──► take its patch ──► check the patch ──► ask ──► publish
//                                               ▲                  │                  │
//                                               └──── rejected, with attempts left ───┘
//
// The fixer runs in this workflow's session, which resumes and waits as an agent's scan does. Each check is a child
// workflow with a clean sandbox.

import { CancellationScope } from "@temporalio/workflow";
import {
  type FixInput,
  fixSessionName,
  type RepoEnding,
  type ScanResult,
  type SessionState,
} from "./contract/index.ts";
import { runChecks } from "./fix/checks.ts";
import { publishOrKeep } from "./fix/publish.ts";
import { assertSealed } from "./runtime/sealed.ts";
import type { HostMove } from "./scan/lost-host.ts";
import { type RepoSession, recordFailure, runRepoSession, runToEnd } from "./scan/repo-session.ts";
import { enterLaunching } from "./session/phase.ts";
import { resetCrashCounters } from "./session/recovery.ts";
import { clearSetback } from "./session/turns.ts";

/** One repository in one fix run. */
export async function fix(input: FixInput, move?: HostMove): Promise<ScanResult> {
  assertSealed(input);
  const role = { sessionId: input.sessionId, name: fixSessionName(input.scan, input.repo.name) };
  return runRepoSession(input, role, move, async (self) => {
    const opened = await self.activities.openFix(self.target);
    if ("outcome" in opened) return opened;
    if ("env" in opened) {
      self.session.state.sandbox.env = opened.env;
      const ending = await makeVerifiedPatch(self, input, opened);
      if (ending) return ending;
    }
    return publishOrKeep(self, input);
  });
}

/** Returns nothing once a patch is verified, and otherwise the ending that has been recorded. */
async function makeVerifiedPatch(
  self: RepoSession,
  input: FixInput,
  { hasPatch }: { hasPatch?: boolean },
): Promise<RepoEnding | undefined> {
  const { session, activities, target } = self;
  const base = await runChecks(self, input, "base");
  if (base.outcome !== "verified") {
    return recordFailure(
      self,
      `No patch could be verified, so the fixer was not started. Without any patch:\n${base.error}`,
    );
  }

  if (hasPatch) {
    const verdict = await runChecks(self, input, "patch");
    if (verdict.outcome === "verified") return undefined;
    if (verdict.outcome === "failed") return recordFailure(self, verdict.error ?? "");
  }

  let rejection: string | undefined;
  for (let attempt = 1; attempt <= input.attempts; attempt++) {
    const ending = await activities.briefFixer({ ...target, attempt, rejection });
    if (ending) return ending;
    // With no record of the last exit, the next launch resumes the conversation.
    resetCrashCounters(session.state.crashes);
    clearSetback(session.state);
    enterLaunching(session.state);
    const finished = await runToEnd(self);
    if ("outcome" in finished) return hasTimedOut(session.state) ? refuse(self, finished) : finished;

    let verdict = await activities.takePatch({ ...target, ...finished, attempt });
    if (verdict.outcome === "verified") verdict = await runChecks(self, input, "patch");
    if (verdict.outcome === "verified") return undefined;
    if (verdict.outcome === "failed") return recordFailure(self, verdict.error ?? "");
    rejection = verdict.error ?? "";
  }
  return refuse(self, { outcome: "rejected", error: rejection ?? null });
}

const hasTimedOut = ({ crashes: { ending } }: SessionState): boolean => ending?.by === "itself" && ending.timedOut;

const refuse = ({ activities, target }: RepoSession, ending: RepoEnding): Promise<RepoEnding> =>
  CancellationScope.nonCancellable(() => activities.recordRefusal({ ...target, ...ending }));
