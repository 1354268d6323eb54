import type { ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import type { ScanTarget } from "../../workflows/contract/scans.ts";
import { loadFindings, type RepoScope } from "../findings/repo-findings.ts";
import { isGitRepository } from "../repos/current-commit.ts";
import { gitFor } from "../repos/git.ts";
import type { Repo } from "../repos/repo-names.ts";
import { isUrl } from "../repos/repo-url.ts";
import type { Store } from "../store/store.ts";

/** The repository at a gate's ref. One on this machine is asked, so `HEAD~1` and a short commit id work there too. */
export async function atGateRef(repo: Repo, target: ScanTarget, config: ScanConfig): Promise<Repo> {
  const ref = target.atBase ? target.repo.gate?.base : target.repo.gate?.ref;
  if (ref === undefined) return repo;
  if (isUrl(repo.url) || !isGitRepository(repo.url)) return { ...repo, ref };
  const question = ["rev-list", "--max-count=1", "--ignore-missing", "--end-of-options", `${ref}^{commit}`, "--"];
  const commit = (await gitFor(repo.url, config)(repo.url, question)).trim();
  if (commit) return { ...repo, ref: commit };
  throw new HoldfastError("repository-failed", `${repo.url} has no commit named "${ref}". Fetch it, or give another.`);
}

/** The commit that the gate's base was scanned at, since the name that it was given by means nothing in a sandbox. */
export async function baseVariable(
  gateStore: Store,
  scope: RepoScope,
  { repo, atBase }: ScanTarget,
  commit: string | null,
): Promise<Record<string, string>> {
  if (repo.gate?.base === undefined) return {};
  const base = atBase ? commit : (await loadFindings(gateStore, scope))?.commit;
  return { HOLDFAST_BASE: base ?? repo.gate.base };
}
