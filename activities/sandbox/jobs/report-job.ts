import type { JobReport } from "../../../workflows/contract/jobs.ts";
import type { Host } from "../../host/host.ts";
import { latestDenials, scrubDenials } from "../../network/denials.ts";
import { rememberSensitive, scrubber } from "../../secrets/scrubber.ts";
import { runFile, sessionPaths } from "../session-paths.ts";
import { readClaim, settleJob } from "./job-state.ts";
import { readable } from "./output.ts";
import { type Folded, foldStatusFile } from "./status-file.ts";

/** So that an app that reports a flood of ids cannot make the host write a flood of files. */
const IDS_REMEMBERED = 50;
const LONGEST_ERROR = 1000;

/** The state of a job that was started. Where even its claim is gone, it is lost. */
export async function reportJob(host: Host, sessionId: string, key: string, known?: Folded): Promise<JobReport> {
  const paths = sessionPaths(host.home, sessionId);
  // The state comes first, so that the report of an ended job has all that the job wrote.
  const state = await settleJob(paths, key);
  const { offset, status, ids } = foldStatusFile(
    runFile(paths, key, "status"),
    readClaim(paths, key)?.idPattern,
    known,
  );
  await rememberSensitive(host, sessionId, ids.slice(-IDS_REMEMBERED));
  // A provider's refusal may quote the key that it was given, and a report goes to Temporal.
  const error = status.error && readable(status.error, await scrubber(host, sessionId)).slice(0, LONGEST_ERROR);
  const denials = latestDenials(paths);
  const report: JobReport = {
    key,
    state: state.is === "absent" ? { is: "lost" } : state,
    offset,
    status: { ...status, error },
  };
  return denials.length === 0 ? report : { ...report, denials: scrubDenials(denials, await scrubber(host, sessionId)) };
}
