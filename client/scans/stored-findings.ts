// Turns stored findings into the `Finding`s that users see. Suppressions and `ignore` rules are applied on each read
// and never written into the stored findings, so a change to either takes effect without a scan.

import {
  createRuleTextReader,
  createSinceResolver,
  createSuppressor,
  type FindingStatus,
  type LastScan,
  type Level,
  listRepoScopes,
  listUnlistedKeys,
  loadFindings,
  loadSuppressions,
  loadUnchangedMark,
  type RepoFindings,
  type RepoScope,
  type RuleText,
  type Severity,
  type StoredFinding,
  type Suppressor,
  type Tool,
} from "../../activities/findings/index.ts";
import { linePageUrl } from "../../activities/git/index.ts";
import { mapConcurrently } from "../../activities/platform/index.ts";
import { loadPullRequests } from "../../activities/publishing/index.ts";
import { type Store, storeKeys } from "../../activities/store/index.ts";
import type { IgnoreRule } from "../../workflows/contract/index.ts";

const MAX_CONCURRENT_READS = 32;

export interface Finding extends RuleText {
  id: string;
  scan: string;
  repo: string;
  rule: string;
  level: Level;
  severity: Severity;
  message: string;
  /** Relative to the repository's root, if the file is inside the repository. */
  path: string | null;
  line: number | null;
  column: number | null;
  status: FindingStatus;
  /** When the finding appeared, was fixed or was suppressed, or when its suppression lapsed. */
  since: string;
  /** The name of the program that reported the finding. */
  tool: string | null;
  /** The commit that `line` refers to. */
  commit: string | null;
  /** A link to the line, if the repository has a web address. */
  url: string | null;
  /** The URL of the newest pull request that fixes the finding. */
  pullRequest: string | null;
  /** Why the finding was suppressed. */
  reason?: string;
  /** Where the suppression is: in the store (`suppress`), the scan's `ignore`, or a comment or scanner setting. */
  suppressedIn?: "store" | "fleet-file" | "repository";
  /** Who suppressed the finding. */
  by?: string;
  /** When the suppression lapses. */
  until?: string;
}

/** One repository of one scan. */
export interface ReportedRepo {
  scan: string;
  name: string;
  /** The commit that was last scanned. */
  commit: string | null;
  /** The programs that wrote the repository's last reports. */
  tools: Tool[];
  findings: Finding[];
}

export interface StoredRepo extends ReportedRepo {
  scope: RepoScope;
  /** Whether the scan still lists this repository. */
  listed: boolean;
}

/** Where findings are read from and how they get their statuses: the fleet as it is now, or as one run saw it. */
export interface FindingSource {
  store: Store;
  fleet: string;
  /** Returns a scan's `ignore` rules. */
  ignoreOf(scan: string): Promise<readonly IgnoreRule[] | undefined>;
  /**
   * Returns the findings with their statuses before suppression. `isMarked` is true if a later run found the repository
   * unchanged.
   */
  statusesOf(kept: RepoFindings, scope: RepoScope, isMarked: boolean): Promise<readonly StoredFinding[]>;
}

export interface RepoQuery {
  scan?: string;
  /** Selects the findings to return with each repository. By default none are returned. */
  wanted?(finding: Finding): boolean;
  /** Called for every finding, wanted or not, in both its public and its stored form. */
  onFinding?(finding: Finding, kept: StoredFinding, scope: RepoScope): void;
  /** Called for each listed repository whose findings are damaged. */
  onLost?(scope: RepoScope): void;
}

/**
 * Loads every repository for which the fleet, or one of its scans, has stored findings, each with its `wanted`
 * findings.
 */
export async function loadStoredRepos(source: FindingSource, query: RepoQuery): Promise<StoredRepo[]> {
  const { scan, onLost } = query;
  const { store, fleet } = source;
  const scopes = (await listRepoScopes(store, fleet)).filter((scope) => scope.scan === (scan ?? scope.scan));
  const [unlisted, withPulls] = [new Set<string>(), new Set<string>()];
  for (const name of new Set(scopes.map((scope) => scope.scan))) {
    for (const key of await listUnlistedKeys(store, { fleet, scan: name })) unlisted.add(`${name}/${key}`);
    for (const key of await store.list(storeKeys.pulls(fleet, name))) withPulls.add(`${name}/${key}`);
  }

  const repos: StoredRepo[] = [];
  const readRuleText = createRuleTextReader(store);
  await mapConcurrently(MAX_CONCURRENT_READS, scopes, async (scope) => {
    const mayHavePulls = withPulls.has(`${scope.scan}/${scope.key}`);
    const repo = await loadReportedRepo(source, scope, query, { readRuleText, mayHavePulls });
    const listed = !unlisted.has(`${scope.scan}/${scope.key}`);
    if (repo) repos.push({ ...repo, scope, listed });
    else if (listed) onLost?.(scope);
  });
  const { compare } = new Intl.Collator("en");
  return repos.sort((a, b) => compare(a.scan, b.scan) || compare(a.name, b.name) || compare(a.scope.key, b.scope.key));
}

/**
 * Filters repositories by name. A repository that has left its scan's list is included only if it is named, and no
 * listed one has taken its name.
 */
export function selectRepos(repos: readonly StoredRepo[], names: readonly string[] | undefined): StoredRepo[] {
  const listed = repos.filter((repo) => repo.listed);
  if (!names) return listed;
  const titleOf = ({ scan, name }: StoredRepo): string => `${scan}/${name}`;
  const [asked, taken] = [new Set(names), new Set(listed.map(titleOf))];
  return repos.filter((repo) => asked.has(repo.name) && (repo.listed || !taken.has(titleOf(repo))));
}

/** Loads one repository's stored findings, and applies the suppressions to them. */
export async function loadReportedRepo(
  source: FindingSource,
  scope: RepoScope,
  { wanted, onFinding }: Pick<RepoQuery, "wanted" | "onFinding">,
  { readRuleText = createRuleTextReader(source.store), mayHavePulls = true } = {},
): Promise<ReportedRepo | undefined> {
  const { store } = source;
  const kept = await loadFindings(store, scope);
  if (!kept) return undefined;
  const { scan } = scope;
  const repo: ReportedRepo = { scan, name: kept.repo, commit: kept.commit, tools: kept.tools ?? [], findings: [] };
  if (kept.findings.length === 0) return repo;

  const [records, mark] = await Promise.all([loadSuppressions(store, scope), loadUnchangedMark(store, scope, kept)]);
  const [ignore, now] = [await source.ignoreOf(scan), new Date()];
  const suppressionOf = createSuppressor(kept.repo, records, ignore, now);
  const sinceOf = createSinceResolver(kept.repo, records, ignore, now);
  const texts = new Map<string | undefined, RuleText | undefined>();
  for (const name of new Set(kept.findings.map(({ ruleText }) => ruleText))) {
    if (name) texts.set(name, await readRuleText(scope, name));
  }
  const last = { ...kept, ...mark };
  const pullRequestOf = mayHavePulls ? await loadPullRequests(store, scope) : undefined;
  for (const stored of await source.statusesOf(kept, scope, mark !== undefined)) {
    const finding = toFinding(stored, scan, last, texts.get(stored.ruleText));
    finding.pullRequest = pullRequestOf?.(stored.id) ?? null;
    applySuppression(finding, stored, suppressionOf(stored));
    if (finding.status === "new" || finding.status === "open") finding.since = sinceOf(stored);
    onFinding?.(finding, stored, scope);
    if (wanted?.(finding)) repo.findings.push(finding);
  }
  return repo;
}

/**
 * Builds the finding as one object literal. An object built by spreading gets its own hidden class in V8, which makes
 * all later work four times slower.
 */
function toFinding(kept: StoredFinding, scan: string, last: LastScan, text?: RuleText): Finding {
  const { path, line, commit = last.commit } = kept;
  return {
    id: kept.id,
    scan,
    repo: last.repo,
    rule: kept.rule,
    level: kept.level,
    severity: kept.severity,
    message: kept.message || (text?.title ?? ""),
    path,
    line,
    column: kept.column,
    status: kept.status,
    since: kept.since,
    title: text?.title ?? null,
    help: text?.help ?? null,
    helpUri: text?.helpUri ?? null,
    cwe: text?.cwe ?? [],
    tool: kept.tool ?? null,
    commit,
    url: last.web && commit && path ? linePageUrl(last.web, commit, path, line) : null,
    pullRequest: null,
  };
}

function applySuppression(finding: Finding, kept: StoredFinding, suppression: ReturnType<Suppressor>): void {
  if (kept.status === "suppressed") {
    finding.reason = kept.reason;
    finding.suppressedIn = "repository";
  } else if (suppression) {
    finding.reason = suppression.reason;
    if (kept.status === "fixed") return;
    finding.status = "suppressed";
    finding.suppressedIn = suppression.in;
    finding.since = suppression.since ?? kept.since;
    if (suppression.by) finding.by = suppression.by;
    if (suppression.until) finding.until = suppression.until;
  }
}
