import { isFlooding } from "../../activities/findings/report-files.ts";
import { tellBoot } from "../../activities/sandbox/boot-pipe.ts";
import { readClaim } from "../../activities/sandbox/jobs/job-state.ts";
import type { SessionPaths } from "../../activities/sandbox/session-paths.ts";
import { messageOf } from "../../workflows/contract/errors.ts";

const LOOK_EVERY_MS = 1000;

/** Kills a scanner that prints more than would ever be read. Left until its time is up, it could fill the disk. */
export function stopFlood(paths: SessionPaths, key: string): NodeJS.Timeout | undefined {
  if (!key.startsWith("agent-")) return undefined;
  const timer = setInterval(() => {
    try {
      const claim = readClaim(paths, key);
      // A seat has no deadline, and prints to its terminal.
      if (claim?.deadline === undefined) clearInterval(timer);
      else if (isFlooding(paths, key)) tellBoot(paths, claim.boot, `kill ${key}`);
    } catch (error) {
      console.error(`The output of job ${key} will be looked at again: ${messageOf(error)}`);
    }
  }, LOOK_EVERY_MS);
  return timer;
}
