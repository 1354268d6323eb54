import { readFile, rm } from "node:fs/promises";
import { WorkflowNotFoundError } from "@temporalio/client";
import { findApp } from "../../activities/agents/apps/apps.ts";
import { createFile } from "../../activities/host/atomic-file.ts";
import { namesIn } from "../../activities/host/folder.ts";
import { decodeRecord, encodeRecord } from "../../activities/host/record.ts";
import { jobFile, jobKeys, readClaim } from "../../activities/sandbox/jobs/job-state.ts";
import { sessionPaths } from "../../activities/sandbox/session-paths.ts";
import type { Link } from "../../client/engine/link.ts";
import { listSessions } from "../../client/sessions/list.ts";
import { type JobNews, type RollOverRequest, SIGNALS } from "../../workflows/contract/session.ts";
import { watchJob } from "./watch-job.ts";

/** Signals workflows about their long jobs, so that no activity has to run while they do. */
export interface Watcher {
  watch(sessionId: string, key: string, workflowId: string): Promise<void>;
  /** Takes up every job whose end an earlier worker had yet to tell. */
  reconcile(): Promise<void>;
}

export function createWatcher(link: Link): Watcher {
  const { host } = link;
  const watched = new Set<string>();

  function follow(sessionId: string, key: string, workflowId: string): void {
    const note = jobFile(sessionPaths(host.home, sessionId), key, "watch");
    if (watched.has(note)) return;
    watched.add(note);
    void watchJob(host, sessionId, key, (report) =>
      signal(workflowId, SIGNALS.job, { sessionId, report } satisfies JobNews),
    )
      .then(() => rm(note, { force: true }))
      .finally(() => watched.delete(note));
  }

  /** Says whether the workflow is still there. */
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
      await createFile(jobFile(sessionPaths(host.home, sessionId), key, "watch"), encodeRecord({ workflowId }));
      follow(sessionId, key, workflowId);
    },

    async reconcile() {
      for (const sessionId of namesIn(host.home.sessions)) {
        const paths = sessionPaths(host.home, sessionId);
        for (const key of jobKeys(paths, "watch")) {
          const note = jobFile(paths, key, "watch");
          follow(sessionId, key, decodeRecord<{ workflowId: string }>(await readFile(note), note).workflowId);
        }
      }
      for (const { sessionId, job, state, workflowId, reach, kind, format, agent, sandbox } of await listSessions(
        link,
      )) {
        // A seat of an older release begins a new history, so that the code which replays its old one can go one day.
        if (kind === "seat" && format === undefined) {
          const request: RollOverRequest = { sessionId, bootWithOldHooks: findApp(agent ?? "") && sandbox.boot };
          await signal(workflowId, SIGNALS.rollOver, request);
        }
        // A session whose files someone has deleted has no note either, and would wait for good.
        const isOrphan =
          reach === "here" && state === "running" && job && !readClaim(sessionPaths(host.home, sessionId), job);
        if (isOrphan) follow(sessionId, job, workflowId);
      }
    },
  };
}
