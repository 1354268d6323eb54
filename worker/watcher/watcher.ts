import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { WorkflowNotFoundError } from "@temporalio/client";
import { findApp } from "../../activities/agents/index.ts";
import {
  encodeRecord,
  HOME_RECORDS,
  readRecord,
  runFile,
  type SessionPaths,
  sessionPaths,
} from "../../activities/home/index.ts";
import { createFile, listFolderNames } from "../../activities/platform/index.ts";
import { jobFile, listJobKeys, listLiveBoots } from "../../activities/sandbox/index.ts";
import { serveLaunchTools } from "../../activities/sessions/index.ts";
import type { Link } from "../../client/engine/link.ts";
import { listSessions } from "../../client/engine/list-sessions.ts";
import {
  type JobUpdate,
  messageOf,
  type RollOverRequest,
  SIGNALS,
  type ToolCallSignal,
} from "../../workflows/contract/index.ts";
import { createBootWatcher } from "./watch-boots.ts";
import { watchJob } from "./watch-job.ts";

/**
 * Signals workflows about their long jobs, so that no activity has to run while a job does. Each watched job has a
 * `watch` file that names its workflow, from which the next worker resumes. An agent's tool calls are served
 * for as long as its job is watched.
 */
export interface Watcher {
  watch(sessionId: string, key: string, workflowId: string): Promise<void>;
  /** Resumes watching every job whose end an earlier worker had not yet reported. */
  reconcile(): Promise<void>;
}

export function createWatcher(link: Link): Watcher {
  const { host } = link;
  const watched = new Set<string>();
  const watchBoot = createBootWatcher(host.home, console.error);

  function followJob(sessionId: string, key: string, workflowId: string): void {
    const watchFile = jobFile(sessionPaths(host.home, sessionId), key, "watch");
    if (watched.has(watchFile)) return;
    watched.add(watchFile);
    const jobEnded = new AbortController();
    serveLaunchTools(
      host,
      { sessionId, key },
      (call) => signal(workflowId, SIGNALS.toolCall, { sessionId, call } satisfies ToolCallSignal),
      jobEnded.signal,
    ).catch((error) => console.error(`The tools of session ${sessionId} are not served: ${messageOf(error)}`));
    void watchJob(host, sessionId, key, (report) =>
      signal(workflowId, SIGNALS.job, { sessionId, report } satisfies JobUpdate),
    )
      .finally(() => jobEnded.abort())
      .then(() => rm(watchFile, { force: true, recursive: true }))
      .finally(() => watched.delete(watchFile));
  }

  /** Returns whether the workflow still exists. */
  async function signal(workflowId: string, name: string, payload: object): Promise<boolean> {
    try {
      await link.use((client) => client.workflow.getHandle(workflowId).signal(name, payload));
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  return {
    async watch(sessionId, key, workflowId) {
      if (key.startsWith("boot-")) return watchBoot({ sessionId, key });
      await createFile(jobFile(sessionPaths(host.home, sessionId), key, "watch"), encodeRecord({ workflowId }));
      followJob(sessionId, key, workflowId);
    },

    async reconcile() {
      for (const sessionId of listFolderNames(host.home.sessions)) {
        const paths = sessionPaths(host.home, sessionId);
        for (const key of listLiveBoots(paths)) watchBoot({ sessionId, key });
        for (const key of listJobKeys(paths, "watch")) {
          const record = readRecord<{ workflowId: string }>(jobFile(paths, key, "watch"), HOME_RECORDS.watch);
          if (record) followJob(sessionId, key, record.workflowId);
        }
      }
      const sessions = await listSessions(link);
      for (const { sessionId, job, state, workflowId, reach, kind, format, agent, sandbox } of sessions) {
        // A seat of an older release starts a new history, so that the code that replays old histories can be removed
        // one day.
        if (kind === "seat" && format === undefined) {
          const request: RollOverRequest = { sessionId, bootWithOldHooks: findApp(agent ?? "") && sandbox.boot };
          await signal(workflowId, SIGNALS.rollOver, request);
        }
        // Also follow jobs whose watch file is damaged or gone, perhaps with all the session's files. Otherwise their
        // workflows would wait forever.
        if (reach !== "here") continue;
        if (state === "running" && job) followJob(sessionId, job, workflowId);
        for (const key of listStartedJobs(sessionPaths(host.home, sessionId))) followJob(sessionId, key, workflowId);
      }
    },
  };
}

/**
 * Lists the jobs that a runner has started, and whose end is not yet recorded or reported. Probes are left out, since
 * their callers wait for them.
 */
function listStartedJobs(paths: SessionPaths): string[] {
  const settled = new Set(listJobKeys(paths, "end"));
  const isStarted = (key: string): boolean => !key.startsWith("probe-") && existsSync(runFile(paths, key, "alive"));
  return [
    ...listJobKeys(paths, "watch"),
    ...listJobKeys(paths, "claim").filter((key) => !settled.has(key) && isStarted(key)),
  ];
}
