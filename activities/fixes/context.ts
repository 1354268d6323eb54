// What each activity of a fix begins with: its scan, its repository, and a way to record its result.

import { HoldfastError, parseConfigRef, type RepoEnding, type ScanTarget } from "../../workflows/contract/index.ts";
import type { RepoScope } from "../findings/index.ts";
import type { Repo } from "../git/index.ts";
import { throwIfDamaged } from "../home/index.ts";
import { type ReadRepoList, type RepoResult, recordResult, repoScopeOf } from "../scans/index.ts";
import { type Host, loadConfig } from "../store/index.ts";
import type { FixableScan } from "./select.ts";

export interface FixContext {
  host: Host;
  target: ScanTarget;
  /** The scan's configuration, whichever of the fix's sessions the target is. */
  config: FixableScan;
  repo: Repo;
  scope: RepoScope;
}

export async function loadFixContext(host: Host, readRepoList: ReadRepoList, job: ScanTarget): Promise<FixContext> {
  const { sessionId, config: ref, repo: position, check } = job;
  const config = await loadConfig<FixableScan>(host, parseConfigRef(ref).stored);
  const repo = throwIfDamaged(await readRepoList(position.runId))[position.index];
  if (!repo) throw new HoldfastError("not-found", `Run ${position.runId} has been removed.`);
  return {
    host,
    target: { sessionId, config: ref, repo: position, check },
    config,
    repo,
    scope: repoScopeOf(config, repo),
  };
}

export type FixEnding = Pick<RepoResult, "outcome" | "note" | "pullRequest" | "repeated"> & Partial<RepoEnding>;

/** Records how the fix has ended, unless it has a final outcome already. Returns the outcome that stands. */
export const endFix = ({ host, target }: FixContext, ending: FixEnding): Promise<RepoEnding> =>
  recordResult(host, target, { error: null, ...ending });
