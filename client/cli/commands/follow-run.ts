// What `scan` and `fix` share: showing a run's progress, and leaving the run before it has ended.

import { once } from "node:events";
import { warn } from "../output/print.ts";
import type { RunProgress } from "../views/run-progress.ts";
import { EXIT } from "./action.ts";

/** The shell's exit code for Ctrl-C. It is not zero, because a gate that was not watched to its end must not pass. */
const EXIT_INTERRUPTED = 130;

/** Starts a run and shows its progress. Returns the finished run or, after Ctrl-C, the run as it was last seen. */
export async function followRun<Run extends RunProgress>(
  start: (onProgress: (run: Run) => void) => Promise<Run>,
): Promise<Run | undefined> {
  const { createRunProgress } = await import("../views/run-progress.ts");
  const progress = createRunProgress();
  const controller = new AbortController();
  let seen: Run | undefined;
  const onProgress = (run: Run): void => {
    if (controller.signal.aborted) return;
    seen = run;
    progress.show(run);
  };
  try {
    const interrupted = once(process, "SIGINT", { signal: controller.signal }).then(() => seen);
    return await Promise.race([start(onProgress), interrupted]);
  } finally {
    controller.abort();
    progress.clear();
  }
}

export function reportPaused({ runId }: RunProgress): number {
  warn(
    `The run is paused, and goes on once its decision is made.\n  Decide: holdfast decisions\n  See it: holdfast runs ${runId}`,
  );
  return EXIT.decision;
}

export function reportDetached(run: RunProgress | undefined): number {
  warn(
    run
      ? `Detached. The run goes on.\n  See it:    holdfast runs ${run.runId}\n  Cancel it: holdfast cancel ${run.runId}`
      : "Interrupted. To see whether the run had started: holdfast runs",
  );
  return EXIT_INTERRUPTED;
}
