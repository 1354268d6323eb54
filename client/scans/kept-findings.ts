import {
  type FindingStatus,
  type KeptFinding,
  type Level,
  type RuleText,
  SEVERITY_OF_LEVEL,
  type Severity,
  type Tool,
} from "../../activities/findings/finding.ts";
import { type LastScan, listScopes, loadFindings, type RepoScope } from "../../activities/findings/repo-findings.ts";
import { type RuleTextReader, ruleTextReader } from "../../activities/findings/rule-texts.ts";
import { loadSuppressions, type Suppression } from "../../activities/findings/suppressions.ts";
import { unlistedKeys } from "../../activities/findings/unlisted.ts";
import { eachAtOnce } from "../../activities/host/each-at-once.ts";
import { addressOfLine } from "../../activities/repos/web-address.ts";
import type { Store } from "../../activities/store/store.ts";

const READS_AT_ONCE = 32;

export interface Finding extends RuleText {
  id: string;
  scan: string;
  repo: string;
  rule: string;
  level: Level;
  severity: Severity;
  message: string;
  /** Relative to the repository, where the file is in it. */
  path: string | null;
  line: number | null;
  column: number | null;
  status: FindingStatus;
  /** When it appeared, was fixed or was suppressed. */
  since: string;
  /** The name of the program that reported it. */
  tool: string | null;
  /** The commit that its line refers to. */
  commit: string | null;
  /** The page of its line, where the repository has a web address. */
  url: string | null;
  /** Why it was suppressed. */
  reason?: string;
  /** Who suppressed it. */
  by?: string;
  /** When its suppression lapses. */
  until?: string;
}

export interface KeptRepo {
  scope: RepoScope;
  name: string;
  /** Whether its scan still lists it. */
  listed: boolean;
  /** The programs that wrote its last reports. */
  tools: Tool[];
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
  const readRuleText = ruleTextReader(store);
  await eachAtOnce(READS_AT_ONCE, scopes, async (scope) => {
    const repo = await loadRepoFindings(store, scope, readRuleText);
    const listed = !unlisted.has(`${scope.scan}/${scope.key}`);
    if (repo) repos.push({ ...repo, scope, listed, findings: repo.findings.filter(wanted) });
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
  readRuleText: RuleTextReader = ruleTextReader(store),
): Promise<Pick<KeptRepo, "name" | "tools" | "findings"> | undefined> {
  const [kept, suppressions] = await Promise.all([loadFindings(store, scope), loadSuppressions(store, scope)]);
  if (!kept) return undefined;
  const texts = new Map<string | undefined, RuleText | undefined>();
  for (const name of new Set(kept.findings.map(({ ruleText }) => ruleText))) {
    if (name) texts.set(name, await readRuleText(scope, name));
  }
  const findings = kept.findings.map((one) =>
    withSuppression(shown(one, scope.scan, kept, texts.get(one.ruleText)), suppressions.get(one.id)),
  );
  return { name: kept.repo, tools: kept.tools ?? [], findings };
}

function shown(kept: KeptFinding, scan: string, last: LastScan, text?: RuleText): Finding {
  const { id, rule, level, message, path, line, column, status, since, reason } = kept;
  const { severity = SEVERITY_OF_LEVEL[level], tool = null, commit = last.commit } = kept;
  const { title = null, help = null, helpUri = null, cwe = [] } = text ?? {};
  const url = last.web && commit && path ? addressOfLine(last.web, commit, path, line) : null;
  const finding = { id, scan, repo: last.repo, rule, level, severity, message, path, line, column, status, since };
  return { ...finding, title, help, helpUri, cwe, tool, commit, url, ...(reason && { reason }) };
}

function withSuppression(finding: Finding, suppression?: Suppression): Finding {
  if (!suppression) return finding;
  const { reason, since = finding.since } = suppression;
  return finding.status === "fixed" ? { ...finding, reason } : { ...finding, status: "suppressed", reason, since };
}
