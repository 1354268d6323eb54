// The activities of the `fix` and `check` workflows. They add to the activities of a scan's session.

import type { FixActivities, ScanTarget } from "../workflows/contract/index.ts";
import {
  briefFixer,
  checkOutForCheck,
  type FixContext,
  judgeCheck,
  loadFixContext,
  openFix,
  planPublishing,
  publishFix,
  recordApproval,
  recordRefusal,
  takePatch,
} from "./fixes/index.ts";
import { announceIfLate } from "./notify/index.ts";
import { notifyContextOf } from "./notify.ts";
import type { OffloadReport } from "./scan.ts";
import { createRepoListCache } from "./scans/index.ts";
import type { Host } from "./store/index.ts";

export function fixActivities(host: Host, offload: OffloadReport = (inline) => inline): FixActivities {
  const readRepoList = createRepoListCache(host);
  const withContext =
    <Details, Result>(work: (context: FixContext, details: Details) => Promise<Result>) =>
    async (job: ScanTarget & Details): Promise<Result> =>
      work(await loadFixContext(host, readRepoList, job), job);
  /** A fix that has waited for a person may end after its run, whose notification then does not cover it. */
  const announcing =
    <Job extends ScanTarget, Result>(activity: (job: Job) => Promise<Result>) =>
    async (job: Job): Promise<Result> => {
      const result = await activity(job);
      await announceIfLate(notifyContextOf(host), job.repo);
      return result;
    };

  return {
    openFix: announcing(withContext(openFix)),
    briefFixer: announcing(withContext(briefFixer)),
    takePatch: withContext(takePatch),
    checkOutForCheck: withContext(checkOutForCheck),
    judgeCheck: offload(withContext(judgeCheck)),
    recordRefusal: announcing(withContext(recordRefusal)),
    planPublishing: announcing(withContext(planPublishing)),
    recordApproval: withContext(recordApproval),
    publishFix: announcing(withContext(publishFix)),
  };
}
