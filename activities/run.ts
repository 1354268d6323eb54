// The activities of the `run` workflow, which makes one pass over a scan's list of repositories.

import { getClient, log } from "@temporalio/activity";
import { messageOf, type RunActivities } from "../workflows/contract/index.ts";
import { openFixRun, skipWithoutFindings } from "./fixes/index.ts";
import { collectGarbageIfDue } from "./gc/index.ts";
import { saveAndAnnounceRun } from "./notify/index.ts";
import { notifyContextOf } from "./notify.ts";
import {
  awaitFreeSlot,
  createRepoListCache,
  finishRun,
  openRun,
  recordBrokenSession,
  skipIfOverBudget,
  skipIfParked,
  skipUnchanged,
} from "./scans/index.ts";
import type { Host } from "./store/index.ts";

export function runActivities(host: Host): RunActivities {
  const readRepoList = createRepoListCache(host);

  return {
    openRun: (run) => (run.fix ? openFixRun : openRun)(host, run),
    skipUnchanged: ({ fix, ...batch }) =>
      fix ? skipWithoutFindings(host, readRepoList, { ...batch, fix }) : skipUnchanged(host, readRepoList, batch),
    noteIfParked: (target) => skipIfParked(host, target),
    noteIfOverBudget: (target) => skipIfOverBudget(host, target),
    recordBreak: ({ repo, ...ending }) => recordBrokenSession(host.store, repo, ending),
    awaitFreeSlot: (sessions) => awaitFreeSlot(host.store, getClient(), sessions),

    async closeRun(run) {
      const { record, results } = await finishRun(host, run);
      await saveAndAnnounceRun(notifyContextOf(host), record, results);
    },

    // An error is only logged: retries would hold the run open, and its schedule would skip every tick meanwhile.
    applyRetention: () =>
      collectGarbageIfDue(host, getClient()).catch((error) =>
        log.warn(`Old runs were not removed: ${messageOf(error)}`),
      ),
  };
}
