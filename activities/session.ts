// The activities that a session's workflow runs on its host. `SessionActivities` documents each, and sessions/ and
// clones/ do the work. Temporal may run any of them twice, so each starts the job with a given key or adopts it.

import { hostname } from "node:os";
import { hasEnded, type JobReport, type SandboxRef, type SessionActivities } from "../workflows/contract/index.ts";
import { describeClone, exportBranch, refreshSourceMirror } from "./clones/index.ts";
import { requireOpenRun, requireOpenRunOfSeat, saveSeatBeforeActing } from "./fence.ts";
import { readMember, sessionPaths } from "./home/index.ts";
import { announceEvents } from "./notify.ts";
import { requireNextTime } from "./platform/index.ts";
import {
  awaitJob,
  cleanUpJobs,
  type JobSpec,
  lastOutput,
  refuseJobUnlessClaimed,
  sendBootOrder,
  startBoot,
  startJob,
} from "./sandbox/index.ts";
import {
  answerPermission,
  buildCheckJob,
  buildDeliveryJob,
  buildKeyPressJob,
  buildLaunchJob,
  buildStepJob,
  captureScreen,
  chooseResumeToken,
  createApprovalDelay,
  createLaunchPacer,
  endBootAndReport,
  hasVisitors,
  loadSession,
  prepareSandbox,
  probeAgent,
  readSkippedServers,
  readTurns,
  recoverSeat,
  reportJob,
  requireStep,
  restoreSnapshot,
  rethrowCopyError,
  type SessionContext,
  saveCheckFailure,
  saveRedactedConfig,
  startCallback,
  takeSnapshot,
  tearDownSession,
} from "./sessions/index.ts";
import {
  appendEvents,
  dequeueMessage,
  type Host,
  loadSnapshot,
  readReceipt,
  recordWithdrawals,
  saveReceipt,
} from "./store/index.ts";

/** Has the current activity's workflow signalled whenever the job changes. For a boot's key, watches the guards. */
export type WatchJob = (sessionId: string, key: string) => Promise<void>;

/** An activity waits this long for a job that is usually quick. If the job ends by then, no signal is needed. */
const SHORT_JOB_MS = 500;
/** A decision carries the screen, and every listing of the seat carries its decision, so the screen must stay small. */
const MAX_SCREEN_LENGTH = 8000;

export function sessionActivities(host: Host, watch: WatchJob): SessionActivities {
  const reserveLaunch = createLaunchPacer();
  const delayAfterApproval = createApprovalDelay();
  const hostName = readMember(host.home)?.name ?? hostname();

  /** Saves the seat's record first, so that nothing is started that the record does not know of. */
  async function saveAndLoadSession({ record, ...ref }: SandboxRef): Promise<SessionContext> {
    await saveSeatBeforeActing(host, record);
    return loadSession(host, ref);
  }

  /** Starts or adopts a job, and waits up to `waitMs` for its end. `buildJob` is not called for an adopted job. */
  async function runJob(
    session: SessionContext,
    key: string,
    buildJob: () => Promise<JobSpec>,
    waitMs = 0,
  ): Promise<JobReport> {
    await startJob(session.sandbox, key, buildJob);
    await awaitJob(session.paths, key, waitMs);
    return reportAndWatch(session.ref.sessionId, key);
  }

  async function reportAndWatch(sessionId: string, key: string): Promise<JobReport> {
    const report = await reportJob(host, sessionId, key);
    if (!hasEnded(report.state)) await watch(sessionId, key);
    return report;
  }

  return {
    async openSandbox(ref) {
      const session = await saveAndLoadSession(ref);
      const identity = await prepareSandbox(session);
      if (ref.boot === null || !(await startBoot(session.sandbox, ref.boot))) return null;
      await watch(ref.sessionId, ref.boot);
      return { identity, host: hostName, freshToken: chooseResumeToken(session.agent), clone: describeClone(session) };
    },

    async endBoot(ref, job) {
      await requireOpenRunOfSeat(ref);
      return endBootAndReport(host, ref, job);
    },

    destroySandbox: (ref, fleet) => tearDownSession(host, ref, fleet, () => requireOpenRunOfSeat(ref)),

    async runStep(ref, key, name) {
      const session = await saveAndLoadSession(ref);
      const step = requireStep(session, name);
      return delayAfterApproval(session, step, async () => {
        // A callback claims the job's key, so `runJob` then only adopts it.
        if (step.callback) await startCallback(session, key, step);
        return runJob(session, key, () => buildStepJob(session, step), SHORT_JOB_MS);
      });
    },

    async launch(ref, key, request) {
      const session = await saveAndLoadSession(ref);
      cleanUpJobs(session.paths);
      const report = await runJob(session, key, () => buildLaunchJob(session, key, request));
      return { ...report, leftOut: await readSkippedServers(session) };
    },

    async deliver(ref, key, delivery) {
      const { text } = delivery;
      if ("message" in text && (await readReceipt(host, ref.sessionId, text.message))) {
        await dequeueMessage(host.store, ref.sessionId, text.message);
        return null;
      }
      const session = await saveAndLoadSession(ref);
      await refreshSourceMirror(session);
      return runJob(session, key, () => buildDeliveryJob(session, key, delivery), SHORT_JOB_MS);
    },

    async pressKeys(ref, key, press) {
      await requireOpenRun();
      const session = await loadSession(host, ref);
      return runJob(session, key, () => buildKeyPressJob(session, press), SHORT_JOB_MS);
    },

    async runCheck(ref, key, check) {
      const session = await saveAndLoadSession(ref);
      return runJob(session, key, () => buildCheckJob(session, check), SHORT_JOB_MS);
    },

    async killJob(ref, key) {
      await requireOpenRunOfSeat(ref);
      if (ref.boot !== null) sendBootOrder(sessionPaths(host.home, ref.sessionId), ref.boot, `kill ${key}`);
    },

    async watchJob(sessionId, key) {
      await refuseJobUnlessClaimed(sessionPaths(host.home, sessionId), key);
      return reportAndWatch(sessionId, key);
    },

    async showScreen(ref, job) {
      const screen = await captureScreen(await loadSession(host, ref), job);
      return screen?.slice(-MAX_SCREEN_LENGTH) ?? "Its screen could not be read.";
    },

    readTurns: (sessionId, job, from, upTo) => readTurns(host, sessionId, job, from, upTo),
    saveCheckFailure: (sessionId, check) => saveCheckFailure(host, sessionId, check),
    answerPermission: async (sessionId, answer) => answerPermission(sessionPaths(host.home, sessionId), answer),
    reportJob: (sessionId, key) => reportJob(host, sessionId, key),
    lastOutput: (sessionId, key) => lastOutput(host, sessionId, key),
    markDelivered: (sessionId, message, receipt) => saveReceipt(host, sessionId, message, receipt),
    probe: async (ref, about) => probeAgent(await loadSession(host, ref), about),
    reserveLaunch: async (ref) => reserveLaunch((await loadSession(host, ref)).config),
    saveRedactedConfig: (plan) => saveRedactedConfig(host, plan),
    takeSnapshot: async (ref, request) => takeSnapshot(await loadSession(host, ref), request).catch(rethrowCopyError),
    async restoreSnapshot(ref, request) {
      const session = await loadSession(host, ref);
      const copy = await loadSnapshot(host, ref.sessionId, request.number).catch(rethrowCopyError);
      // Checked after the download, which can outlast the workflow.
      await requireOpenRun();
      return restoreSnapshot(session, copy, request).catch(rethrowCopyError);
    },
    exportBranch: async (ref) => exportBranch(await loadSession(host, ref)),
    hasVisitors: async (ref) => hasVisitors(await loadSession(host, ref)),
    nextTime: async (calendar, after) => requireNextTime(calendar, after),
    recoverSeat: (fleet, name) => recoverSeat(host, fleet, name),

    async record(events, awaited, seat) {
      // The record is saved first. If the journal were ahead of it, a recovered seat would reuse an event's number.
      await saveSeatBeforeActing(host, seat);
      await recordWithdrawals(host, events);
      await appendEvents(host.store, events);
      await announceEvents(host, events, [awaited ?? []].flat());
    },
  };
}
