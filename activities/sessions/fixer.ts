// How a fixer's launch differs from a scanner's. fixes/brief.ts has written its files to the inbox by then.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Argv } from "../../workflows/contract/index.ts";
import type { SessionPaths } from "../home/index.ts";
import { installScript } from "../sandbox/index.ts";
import type { SessionContext } from "./context.ts";

export const FIXER_FILES = {
  findings: "fix-findings.json",
  /** Why the last patch was rejected. It is empty in the first attempt, and so is `followUp`. */
  rejection: "fix-rejection.txt",
  /** The prompt of a new conversation, and that of a resumed one. */
  task: "fix-task.md",
  followUp: "fix-follow-up.md",
} as const;

export const readFixerPrompt = ({ inbox }: SessionPaths, resume: boolean): string =>
  readFileSync(join(inbox, resume ? FIXER_FILES.followUp : FIXER_FILES.task), "utf8");

/** Wraps the fixer's command, so that the files are first noted as the setup steps have left them. */
export function prepareFixerJob(
  { ref, paths, sandbox: { inside } }: SessionContext,
  argv: Argv,
): { argv: Argv; env: Record<string, string> } {
  installScript(paths, "patch.sh");
  return {
    argv: ["/bin/sh", join(inside.inbox, "patch.sh"), "before", ref.env.HOLDFAST_COMMIT ?? "", ...argv],
    env: {
      HOLDFAST_FINDINGS: join(inside.inbox, FIXER_FILES.findings),
      HOLDFAST_REJECTION: join(inside.inbox, FIXER_FILES.rejection),
    },
  };
}
