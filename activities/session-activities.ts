import { existsSync } from "node:fs";
import { hostname } from "node:os";
import type { SessionActivities } from "../workflows/contract/activities.ts";
import { hasEnded, type JobReport } from "../workflows/contract/jobs.ts";
import { answerPermission, keysJob } from "./agents/agent-input.ts";
import { checkJob, saveCheckFailure } from "./agents/check-job.ts";
import { deliveryJob } from "./agents/delivery-job.ts";
import { lastLeftOut } from "./agents/hand-briefing.ts";
import { launchJob } from "./agents/launch-job.ts";
import { launchPacer } from "./agents/launch-pacer.ts";
import { probe } from "./agents/probe.ts";
import { closeLaunches } from "./agents/shared-home.ts";
import { readMember } from "./cluster/member.ts";
import type { Host } from "./host/host.ts";
import { nextTime } from "./host/next-time.ts";
import { announceEvents } from "./notify/announce.ts";
import { startCallback } from "./plugins/callback-job.ts";
import { endBoot, startBoot } from "./sandbox/boot.ts";
import { tellBoot } from "./sandbox/boot-pipe.ts";
import { ensurePrivateClone } from "./sandbox/git/private-clone.ts";
import { readClaim } from "./sandbox/jobs/job-state.ts";
import { lastOutput } from "./sandbox/jobs/output.ts";
import { reportJob } from "./sandbox/jobs/report-job.ts";
import { awaitJob, type JobSpec, startJob } from "./sandbox/jobs/start-job.ts";
import { tidyJobs } from "./sandbox/jobs/tidy.ts";
import { readTurns } from "./sandbox/jobs/turns.ts";
import { createSandbox, destroySandbox, loadSandbox, type Sandbox } from "./sandbox/sandbox.ts";
import { captureScreen } from "./sandbox/screen.ts";
import { logReader } from "./sandbox/session-log.ts";
import { sessionPaths } from "./sandbox/session-paths.ts";
import { hasVisitors } from "./sandbox/visitors.ts";
import { saveRedactedConfig } from "./setup/save-redacted-config.ts";
import { stepJob, stepNamed } from "./setup/step-job.ts";
import { explainFault } from "./snapshots/explain-fault.ts";
import { restoreSnapshot } from "./snapshots/restore-snapshot.ts";
import { takeSnapshot } from "./snapshots/take-snapshot.ts";
import { appendEvents, journalKey } from "./store/journal.ts";
import { logKey } from "./store/logs.ts";
import { noteWithdrawals, readReceipt, removeMessages, saveReceipt } from "./store/messages.ts";
import { removeSnapshots } from "./store/snapshots.ts";
import { putRecord } from "./store/store.ts";

/** Has the workflow of the current activity signalled, from now on, whenever this job has news. */
export type WatchJob = (sessionId: string, key: string) => Promise<void>;

/** A job that ends within this time costs no signal. */
const SHORT_JOB_MS = 500;
/** In characters. A decision carries the screen, and every listing of the seat carries its decision. */
const LONGEST_SCREEN = 8000;

export function sessionActivities(host: Host, watch: WatchJob): SessionActivities {
  const reserveLaunch = launchPacer();
  const hostName = readMember(host.home)?.name ?? hostname();

  async function run(sandbox: Sandbox, key: string, job: () => Promise<JobSpec>, patienceMs = 0): Promise<JobReport> {
    const { sessionId } = sandbox.ref;
    await startJob(sandbox, key, job);
    await awaitJob(sandbox.paths, key, patienceMs);
    const report = await reportJob(host, sessionId, key);
    if (!hasEnded(report.state)) await watch(sessionId, key);
    return report;
  }

  return {
    async openSandbox(ref) {
      const sandbox = await loadSandbox(host, ref);
      await ensurePrivateClone(sandbox);
      const identity = await createSandbox(sandbox);
      if (ref.boot === null || !(await startBoot(sandbox, ref.boot))) return null;
      return { identity, host: hostName, freshToken: sandbox.agent.newToken?.() ?? null };
    },

    async endBoot(ref, job) {
      const sandbox = await loadSandbox(host, ref);
      if (ref.boot !== null) await endBoot(sandbox, ref.boot);
      tidyJobs(sandbox.paths);
      if (job === null) return null;
      const report = await reportJob(host, ref.sessionId, job);
      const neverRan = !readClaim(sandbox.paths, job) && existsSync(sandbox.paths.sandbox);
      return neverRan ? { ...report, state: { is: "refused" } } : report;
    },

    async destroySandbox(ref, fleet) {
      const { sessionId, name } = ref;
      const paths = sessionPaths(host.home, sessionId);
      if (!existsSync(paths.tombstone)) {
        const sandbox = await loadSandbox(host, ref);
        if (ref.boot !== null) await endBoot(sandbox, ref.boot);
        await closeLaunches(sandbox);
        const text = await logReader(host, sessionId)(true);
        if (text) await putRecord(host.store, logKey(journalKey({ fleet, name, sessionId })), { text });
      }
      await destroySandbox(paths);
      await removeMessages(host, sessionId);
      await removeSnapshots(host, sessionId);
    },

    async runStep(ref, key, name) {
      const sandbox = await loadSandbox(host, ref);
      const step = stepNamed(sandbox, name);
      // Its key is then claimed, so what follows only adopts it.
      if (step.callback) await startCallback(sandbox, key, step);
      return run(sandbox, key, () => stepJob(sandbox, step), SHORT_JOB_MS);
    },

    async launch(ref, key, how) {
      const sandbox = await loadSandbox(host, ref);
      tidyJobs(sandbox.paths);
      const report = await run(sandbox, key, () => launchJob(sandbox, key, how));
      return { ...report, leftOut: await lastLeftOut(sandbox) };
    },

    async deliver(ref, key, delivery) {
      if ("message" in delivery.text && (await readReceipt(host, ref.sessionId, delivery.text.message))) return null;
      const sandbox = await loadSandbox(host, ref);
      return run(sandbox, key, () => deliveryJob(sandbox, key, delivery), SHORT_JOB_MS);
    },

    async pressKeys(ref, key, press) {
      const sandbox = await loadSandbox(host, ref);
      return run(sandbox, key, () => keysJob(sandbox, press), SHORT_JOB_MS);
    },

    async runCheck(ref, key, check) {
      const sandbox = await loadSandbox(host, ref);
      return run(sandbox, key, () => checkJob(sandbox, check), SHORT_JOB_MS);
    },

    async killJob({ sessionId, boot }, key) {
      if (boot !== null) tellBoot(sessionPaths(host.home, sessionId), boot, `kill ${key}`);
    },

    async showScreen(ref, job) {
      const screen = await captureScreen(await loadSandbox(host, ref), job);
      return screen?.slice(-LONGEST_SCREEN) ?? "Its screen could not be read.";
    },

    readTurns: (sessionId, job, from, upTo) => readTurns(host, sessionId, job, from, upTo),
    saveCheckFailure: (sessionId, check) => saveCheckFailure(host, sessionId, check),
    answerPermission: async (sessionId, answer) => answerPermission(sessionPaths(host.home, sessionId), answer),
    reportJob: (sessionId, key) => reportJob(host, sessionId, key),
    lastOutput: (sessionId, key) => lastOutput(host, sessionId, key),
    markDelivered: (sessionId, message, receipt) => saveReceipt(host, sessionId, message, receipt),
    probe: async (ref, about) => probe(await loadSandbox(host, ref), about),
    reserveLaunch: async (ref) => reserveLaunch((await loadSandbox(host, ref)).config),
    saveRedactedConfig: (plan) => saveRedactedConfig(host, plan),
    takeSnapshot: async (ref, request) => takeSnapshot(await loadSandbox(host, ref), request).catch(explainFault),
    restoreSnapshot: async (ref, request) => restoreSnapshot(await loadSandbox(host, ref), request).catch(explainFault),
    hasVisitors: async (ref) => hasVisitors(await loadSandbox(host, ref)),
    nextTime: async (calendar, after) => nextTime(calendar, after),

    async record(events, awaited) {
      await noteWithdrawals(host, events);
      await appendEvents(host.store, events);
      await announceEvents(host, events, awaited);
    },
  };
}
