//   place ──► check out the base or the patched commit ──► run the scanner or `verify` ──► judge ──► destroy sandbox

import type { CheckInput, ScanResult, Verdict } from "./contract/index.ts";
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

async function runCheck(self: RepoSession): Promise<Verdict> {
  const { session, activities, target } = self;
  session.state.sandbox.env = (await activities.checkOutForCheck(target)).env;
  const finished = await runToEnd(self);
  if ("outcome" in finished) {
    // A setup step that fails, or a command that hangs, may be the code's doing.
    const subject = target.check?.by === "scanner" ? "The scanner" : "The verify command";
    return { outcome: "rejected", error: `${subject} did not run to its end. ${finished.error}`, isDoubtful: true };
  }
  const verdict = await activities.judgeCheck({ ...target, ...finished });
  const failedSteps = session.state.setup.steps.filter(({ record }) => record.outcome === "failed");
  if (verdict.outcome !== "rejected" || failedSteps.length === 0) return verdict;
  const lines: string[] = [];
  for (const { name, record } of failedSteps) {
    const output = await session.host.lastOutput(target.sessionId, record.job);
    lines.push(`The setup step "${name}" failed.${output && ` Its last output:\n${output}`}`);
  }
  return { ...verdict, error: [...lines, verdict.error].join("\n"), isDoubtful: true };
}
