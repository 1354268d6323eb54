// What a fix run does differently from a scan's run. The rest is in scans/run-lifecycle.ts.

import { availableParallelism } from "node:os";
import type {
  FixRequest,
  RepoRef,
  RunHeader,
  RunInput,
  RunProgress,
  RunTarget,
} from "../../workflows/contract/index.ts";
import { throwIfDamaged } from "../home/index.ts";
import { refreshPullRequests } from "../publishing/index.ts";
import { beginRun, type ReadRepoList, saveResult, unscannedResult } from "../scans/index.ts";
import { type Host, loadConfig } from "../store/index.ts";
import { type FixableScan, selectFindings } from "./select.ts";

export async function openFixRun(
  host: Host,
  run: RunHeader & Pick<RunInput, "only">,
): Promise<Pick<RunProgress, "total" | "window">> {
  const config = await loadConfig<FixableScan>(host, run.config);
  const repos = await beginRun(host, run, async (all) => {
    if (config.fix.publish !== "never") await refreshPullRequests(host, config, all);
  });
  return { total: repos.length, window: config.fix.fixer.concurrency ?? availableParallelism() };
}

/** Records a result for each repository of a batch that has no selected finding. Returns the others. */
export async function skipWithoutFindings(
  host: Host,
  readRepoList: ReadRepoList,
  { runId, indexes, fix, ...batch }: RunTarget & { indexes: number[]; fix: FixRequest },
): Promise<RepoRef[]> {
  const config = await loadConfig<FixableScan>(host, batch.config);
  const repos = throwIfDamaged(await readRepoList(runId));
  const due: RepoRef[] = [];
  for (const index of indexes) {
    const repo = repos[index];
    if (!repo) continue;
    const { findings, note } = await selectFindings(host.store, config, repo, fix);
    if (findings.length > 0) due.push({ runId, index, name: repo.name, key: repo.key, fix });
    else await saveResult(host.store, { runId, index }, { ...unscannedResult("nothing-to-fix"), note });
  }
  return due;
}
