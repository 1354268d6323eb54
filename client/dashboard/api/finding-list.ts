import { LEVELS, SEVERITIES } from "../../../activities/findings/finding.ts";
import type { Finding, Severity } from "../../index.ts";
import { type Page, pageOf } from "./paging.ts";

export type ListedFinding = Omit<Finding, "help"> & {
  /** Where its help is among the `helps` of its page, or -1. */
  helpIndex: number;
};

export interface FindingList extends Page<ListedFinding> {
  /** A rule's help can be pages long, so it is sent once for all of its rows. */
  helps: string[];
}

export const GROUPINGS = ["rule", "repo"] as const;
export type Grouping = (typeof GROUPINGS)[number];

/** The findings of one rule, or of one repository of one scan. */
export interface Group {
  name: string;
  /** Only a repository has one. */
  scan?: string;
  /** Only a rule has one. */
  title?: string | null;
  /** That of the worst. */
  severity: Severity;
  count: number;
  new: number;
  /** How many repositories have the rule, or how many rules the repository has. */
  spread: number;
}

export interface GroupList extends Page<Group> {
  by: Grouping;
}

const urgency = ({ severity, level, status }: Finding): number =>
  (SEVERITIES.indexOf(severity) * LEVELS.length + LEVELS.indexOf(level)) * 2 + Number(status === "new");

/** By severity, then by level, then the new ones. Findings that are alike in these keep their order. */
export function worstFirst(findings: readonly Finding[]): Finding[] {
  const buckets: Finding[][] = [];
  for (const finding of findings) {
    const rank = urgency(finding);
    buckets[rank] ??= [];
    buckets[rank].push(finding);
  }
  return buckets.reverse().flat();
}

export function listOf(findings: readonly Finding[], wanted: number): FindingList {
  const page = pageOf(findings, wanted);
  const helps = [...new Set(page.rows.flatMap(({ help }) => help || []))];
  const rows = page.rows.map(({ help, ...finding }) => ({ ...finding, helpIndex: helps.indexOf(help ?? "") }));
  return { ...page, rows, helps };
}

/** `findings` have the worst first. So have the groups, and of those the largest. */
export function groupsOf(findings: readonly Finding[], by: Grouping, wanted: number): GroupList {
  const groups = new Map<string, Omit<Group, "spread"> & { others: Set<string> }>();
  for (const { rule, title, scan, repo, severity, status } of findings) {
    const [key, other] = by === "rule" ? [rule, `${scan}/${repo}`] : [`${scan}/${repo}`, rule];
    let group = groups.get(key);
    if (!group) {
      const named = by === "rule" ? { name: rule, title } : { name: repo, scan };
      group = { ...named, severity, count: 0, new: 0, others: new Set() };
      groups.set(key, group);
    }
    group.count++;
    group.new += Number(status === "new");
    group.others.add(other);
  }
  const rows = [...groups.values()]
    .map(({ others, ...group }) => ({ ...group, spread: others.size }))
    .sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity) || b.count - a.count);
  return { ...pageOf(rows, wanted), by };
}
