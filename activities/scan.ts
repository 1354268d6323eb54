// The activities of the `scan` workflow, which scans one repository. They add to the activities of any session.

import type { FinishedJob, RepoEnding, ScanActivities, ScanTarget } from "../workflows/contract/index.ts";
import { announceIfLate } from "./notify/index.ts";
import { notifyContextOf } from "./notify.ts";
import { checkOutRepo, createRepoListCache, finishRepo, recordResult, saveUsage } from "./scans/index.ts";
import { loadScrubber } from "./secrets/index.ts";
import type { Host } from "./store/index.ts";

/** May have an activity's report read in another process. Such a process cannot announce anything: it has no client. */
export type OffloadReport = <Job extends ScanTarget & FinishedJob, Ending extends RepoEnding>(
  inline: (job: Job) => Promise<Ending>,
) => (job: Job) => Promise<Ending>;

export function scanActivities(host: Host, offload: OffloadReport = (inline) => inline): ScanActivities {
  const readRepoList = createRepoListCache(host);
  const finish: ScanActivities["keepFindings"] = offload((job) => finishRepo(host, readRepoList, job));

  return {
    checkOut: (target) => checkOutRepo(host, readRepoList, target),

    async keepFindings(job) {
      const ending = await finish(job);
      await announceIfLate(notifyContextOf(host), job.repo);
      return ending;
    },

    recordUsage: ({ repo, sessionId, usage }) => saveUsage(host.store, repo, sessionId, usage),

    async recordOutcome({ outcome, error, waiting, pausesRun, ...target }) {
      const scrubbed = error && (await loadScrubber(host, target.sessionId))(error);
      await recordResult(host, target, { outcome, waiting, pausesRun, error: scrubbed });
      if (target.repo.fix) await announceIfLate(notifyContextOf(host), target.repo);
    },
  };
}
