import type { FindingStatus, KeptFinding } from "../../activities/findings/finding.ts";
import { listScopes, loadFindings, type RepoScope } from "../../activities/findings/repo-findings.ts";
import { loadSuppressions, type Suppression } from "../../activities/findings/suppressions.ts";
import { unlistedKeys } from "../../activities/findings/unlisted.ts";
import { eachAtOnce } from "../../activities/host/each-at-once.ts";
import type { Store } from "../../activities/store/store.ts";

const READS_AT_ONCE = 32;

export interface Finding extends Omit<KeptFinding, "status"> {
  scan: string;
  repo: string;
  status: FindingStatus;
  /** Why it was suppressed. */
  reason?: string;
}

export interface KeptRepo {
  scope: RepoScope;
  name: string;
  /** Whether its scan still lists it. */
  listed: boolean;
  findings: Finding[];
}

/** Every repository that the fleet, or one scan of it, keeps findings for. Of those it gives the `wanted`. */
export async function keptRepos(
  store: Store,
  { fleet, scan, onLost }: { fleet: string; scan?: string; onLost?(scope: RepoScope): void },
  wanted: (finding: Finding) => boolean,
): Promise<KeptRepo[]> {
  const scopes = (await listScopes(store, fleet)).filter((scope) => scope.scan === (scan ?? scope.scan));
  const unlisted = new Set<string>();
  for (const name of new Set(scopes.map((scope) => scope.scan))) {
    for (const key of await unlistedKeys(store, { fleet, scan: name })) unlisted.add(`${name}/${key}`);
  }

  const repos: KeptRepo[] = [];
  await eachAtOnce(READS_AT_ONCE, scopes, async (scope) => {
    const repo = await loadRepoFindings(store, scope);
    const listed = !unlisted.has(`${scope.scan}/${scope.key}`);
    if (repo) repos.push({ scope, name: repo.name, listed, findings: repo.findings.filter(wanted) });
    else if (listed) onLost?.(scope);
  });
  const { compare } = new Intl.Collator("en");
  return repos.sort(
    (a, b) => compare(a.scope.scan, b.scope.scan) || compare(a.name, b.name) || compare(a.scope.key, b.scope.key),
  );
}

/** One repository's findings, with people's suppressions laid over what its scans have kept. */
export async function loadRepoFindings(
  store: Store,
  scope: RepoScope,
): Promise<Pick<KeptRepo, "name" | "findings"> | undefined> {
  const [kept, suppressions] = await Promise.all([loadFindings(store, scope), loadSuppressions(store, scope)]);
  if (!kept) return undefined;
  const findings = kept.findings.map((finding) => shown(finding, scope.scan, kept.repo, suppressions.get(finding.id)));
  return { name: kept.repo, findings };
}

function shown(kept: KeptFinding, scan: string, repo: string, suppression?: Suppression): Finding {
  const { id, rule, level, message, path, line, column, status, since } = kept;
  const finding = { id, scan, repo, rule, level, message, path, line, column, status, since };
  if (!suppression) return finding;
  return status === "fixed"
    ? { ...finding, reason: suppression.reason }
    : { ...finding, status: "suppressed", ...suppression };
}
