// The beginning and the end of a session on its host: creating its files, ending a boot, and deleting it all.

import { existsSync } from "node:fs";
import { type JobReport, runOfSession, type SandboxRef } from "../../workflows/contract/index.ts";
import { ensurePrivateClone, refreshSourceMirror } from "../clones/index.ts";
import { type SessionPaths, sessionPaths } from "../home/index.ts";
import {
  cleanUpJobs,
  createSandbox,
  destroySandbox,
  endBoot,
  readJobClaim,
  releaseGuards,
  sandboxWithoutConfig,
} from "../sandbox/index.ts";
import {
  type Host,
  journalKey,
  putRecord,
  removeMessages,
  removeSeatRecords,
  removeSnapshots,
  storeKeys,
} from "../store/index.ts";
import { loadSession, type SessionContext } from "./context.ts";
import { reportJob } from "./job-report.ts";
import { createLogReader } from "./log.ts";
import { closeSharedLaunches } from "./resume-token.ts";

/** Creates the session's clone and sandbox if they are absent. Returns the sandbox's identity. */
export async function prepareSandbox(session: SessionContext): Promise<string> {
  await ensurePrivateClone(session);
  await refreshSourceMirror(session);
  return createSandbox(session.sandbox);
}

/** Ends the boot and all its processes. Returns the last report of `job`, if one is named. */
export async function endBootAndReport(host: Host, ref: SandboxRef, job: string | null): Promise<JobReport | null> {
  const paths = sessionPaths(host.home, ref.sessionId);
  await stopBoot(host, ref, paths);
  cleanUpJobs(paths);
  if (job === null) return null;
  const report = await reportJob(host, ref.sessionId, job);
  // A missing claim proves that the job never ran only while the sandbox's files are still there.
  const neverRan = !readJobClaim(paths, job) && existsSync(paths.sandbox);
  return neverRan ? { ...report, state: { is: "refused" } } : report;
}

/**
 * Saves the session's log in the store, and deletes its sandbox, its messages and its snapshots. `requireWanted` throws
 * if the session is to stay after all. It is called before its processes end, and again before anything is deleted.
 */
export async function tearDownSession(
  host: Host,
  ref: SandboxRef,
  fleet: string,
  requireWanted: () => Promise<void>,
): Promise<void> {
  const { sessionId, name } = ref;
  const paths = sessionPaths(host.home, sessionId);
  if (!existsSync(paths.tombstone)) {
    await requireWanted();
    await stopBoot(host, ref, paths);
    await closeSharedLaunches(host.home, sessionId);
    const text = await createLogReader(host, sessionId)(true);
    if (text) await putRecord(host.store, storeKeys.log(journalKey({ fleet, name, sessionId })), { text });
    await requireWanted();
    if (!runOfSession(sessionId)) await removeSeatRecords(host.store, fleet, name);
  }
  await destroySandbox(paths);
  await removeMessages(host, sessionId);
  await removeSnapshots(host, sessionId);
  if (!runOfSession(sessionId)) await host.store.remove(storeKeys.spending(sessionId));
}

/** Works even if the session's configuration can no longer be loaded. */
async function stopBoot(host: Host, ref: SandboxRef, paths: SessionPaths): Promise<void> {
  if (ref.boot === null) return;
  const session = await loadSession(host, ref).catch(() => undefined);
  await endBoot(session?.sandbox ?? sandboxWithoutConfig(paths), ref.boot);
  await releaseGuards(host.home, { sessionId: ref.sessionId, key: ref.boot });
}
