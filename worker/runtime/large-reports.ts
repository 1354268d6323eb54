import { fork } from "node:child_process";
import { once } from "node:events";
import { measureReportBytes } from "../../activities/findings/index.ts";
import { type Home, sessionPaths } from "../../activities/home/index.ts";
import { packageFile } from "../../activities/platform/index.ts";
import type { OffloadReport } from "../../activities/scan.ts";
import {
  type ErrorCode,
  type FinishedJob,
  HoldfastError,
  type RepoEnding,
  type ScanActivities,
  type ScanTarget,
} from "../../workflows/contract/index.ts";

/** A report up to this size is read in the worker, since that takes less time than starting a process. */
const MAX_INLINE_BYTES = 2 * 2 ** 20;
const READER_HEAP_MIB = 2048;
const MAX_ATTEMPTS = 2;

export type ReaderRequest = Parameters<ScanActivities["keepFindings"]>[0];
export type ReaderReply = { ending: RepoEnding } | { error: string; code?: ErrorCode };

/**
 * Reads a report in a separate process if it is large. Parsing cannot be interrupted, so in the worker it
 * would hold up every heartbeat and workflow task. A thread would not do: if it ran out of memory, the worker would die
 * too.
 */
export function offloadLargeReports(home: Home): OffloadReport {
  let queue: Promise<unknown> = Promise.resolve();

  async function keepInSubprocess(report: ScanTarget & FinishedJob): Promise<RepoEnding> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const reply = await runReader(home, report);
      if (!reply) continue;
      if ("ending" in reply) return reply.ending;
      throw reply.code ? new HoldfastError(reply.code, reply.error) : new Error(reply.error);
    }
    throw new HoldfastError(
      "invalid-report",
      "There was not enough memory to read its report. No finding was changed. Have the scanner report less.",
    );
  }

  return (inline) => (report) => {
    if (measureReportBytes(sessionPaths(home, report.sessionId), report.job) <= MAX_INLINE_BYTES) {
      return inline(report);
    }
    // Readers run one at a time, so that their memory does not add up.
    const ending = queue.then(() => keepInSubprocess(report));
    queue = ending.catch(() => undefined);
    // The reader calls the same function as `inline` does.
    return ending as ReturnType<typeof inline>;
  };
}

/** Returns undefined if the reader was killed or ran out of memory. */
async function runReader(home: Home, report: ScanTarget & FinishedJob): Promise<ReaderReply | undefined> {
  const reader = fork(packageFile("dist/report-reader.js"), [home.root], {
    execArgv: [`--max-old-space-size=${READER_HEAP_MIB}`],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  let reply: ReaderReply | undefined;
  reader.once("message", (message: ReaderReply) => {
    reply = message;
    reader.kill();
  });
  reader.send(report, () => undefined);
  const [code, signal] = await once(reader, "close");
  if (!reply && !signal) throw new Error(`The reader of a large report exited ${code}.`);
  return reply;
}
