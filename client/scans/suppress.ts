import { userInfo } from "node:os";
import {
  loadSuppressions,
  type RepoScope,
  removeSuppression,
  type Suppression,
  saveSuppression,
} from "../../activities/findings/index.ts";
import { groupBy, mapConcurrently, parseDuration, parseUntil, UNTIL_FORMATS } from "../../activities/platform/index.ts";
import { loadRunsByScan } from "../../activities/scans/index.ts";
import type { Host, Store } from "../../activities/store/index.ts";
import { HoldfastError } from "../../workflows/contract/index.ts";
import type { Context } from "../context/context.ts";
import { findByPrefixes, refuse } from "./finding-ids.ts";
import { createFleetSource, resolveFindingsFleet } from "./finding-source.ts";
import { type Finding, type FindingSource, loadReportedRepo } from "./stored-findings.ts";

export type SuppressOptions =
  | {
      reason: string;
      /**
       * When the suppression lapses. A string is a duration such as `30d`, a time, or a date, which lasts through that
       * day in UTC.
       */
      until?: Date | string;
      /** Who decided to suppress the finding. Defaults to the name of this process's user. */
      by?: string;
      undo?: false;
    }
  | { undo: true };

const MAX_CONCURRENT_WRITES = 16;

export async function suppress(
  context: Context,
  ids: string | readonly string[],
  options: SuppressOptions,
): Promise<Finding | Finding[] | undefined> {
  const fleet = await resolveFindingsFleet(context);
  const { host } = await context.link();
  const runs = await loadRunsByScan(host.store, fleet);
  const source = createFleetSource(context, host, fleet, runs);
  const findings = await setSuppressions(host, source, [ids].flat(), options);
  return typeof ids === "string" ? findings[0] : findings;
}

/**
 * Suppresses the findings, or with `undo` lifts their suppressions, and returns them updated. Repeating either is not
 * an error, and a later reason replaces an earlier one.
 */
export async function setSuppressions(
  host: Host,
  source: FindingSource,
  prefixes: readonly string[],
  options: SuppressOptions,
): Promise<Finding[]> {
  if (prefixes.length === 0) refuse("usage", "No finding was named", "To list them: holdfast findings");
  const suppression = options?.undo ? undefined : createSuppression(options, prefixes);
  const matches = await findByPrefixes(host, source, prefixes);
  const byRepo = groupBy(matches, ({ scope }) => scope);

  const changes: Change[] = [];
  for (const [scope, ofRepo] of byRepo) {
    const records = await loadSuppressions(host.store, scope);
    for (const { finding, kept } of ofRepo) {
      const before = records.get(finding.id);
      if (suppression && finding.status === "fixed") {
        throw new HoldfastError("usage", `Finding ${finding.id} is fixed, so there is nothing to suppress.`);
      }
      const hint = !suppression && !before && describeHowToUnsuppress(finding);
      if (hint) refuse("usage", `Finding ${finding.id} was not suppressed by this command`, hint);
      changes.push({ scope, id: finding.id, before, after: suppression && { ...suppression, finding: kept } });
    }
  }
  await applyAll(host.store, changes);

  const updated = new Map(matches.map(({ finding }) => [finding.id, finding]));
  for (const [scope, ofRepo] of byRepo) {
    const ids = new Set(ofRepo.map(({ finding }) => finding.id));
    const repo = await loadReportedRepo(ofRepo[0].source, scope, { wanted: ({ id }) => ids.has(id) });
    for (const finding of repo?.findings ?? []) updated.set(finding.id, finding);
  }
  return [...updated.values()];
}

/** Says what to edit if a finding is suppressed by something that `suppress` cannot undo. */
export function describeHowToUnsuppress({ suppressedIn, scan, repo, reason = "" }: Finding): string | undefined {
  if (suppressedIn === "fleet-file") {
    return `In the fleet file, edit the entry of scans.${scan}.ignore whose reason is ${JSON.stringify(reason)}.`;
  }
  if (suppressedIn !== "repository") return undefined;
  return `Edit the comment or the settings that keep the scanner from reporting it in ${repo}, and scan again: ${reason}`;
}

function createSuppression(
  options: Exclude<SuppressOptions, { undo: true }>,
  prefixes: readonly string[],
): Suppression {
  const reason = options?.reason?.trim();
  if (!reason) {
    const ids = prefixes.length === 1 ? prefixes[0] : "ID...";
    throw new HoldfastError("usage", `Say why, for whoever meets it next: holdfast suppress ${ids} --reason TEXT`);
  }
  const since = new Date().toISOString();
  const by = options.by?.trim() || currentUserName();
  if (options.until === undefined) return { reason, since, by };
  const given = String(options.until instanceof Date ? options.until.toJSON() : options.until);
  const durationMs = parseDuration(given.trim());
  const until =
    parseUntil(durationMs === undefined ? given : String(new Date(Date.parse(since) + durationMs).toJSON())) ??
    refuse("usage", `${JSON.stringify(given)} is no date`, `--until takes a duration such as 30d, ${UNTIL_FORMATS}.`);
  if (until <= since) refuse("usage", `${given} has passed`, "Give --until a later date.");
  return { reason, since, by, until };
}

function currentUserName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return process.env.USER || `uid ${process.getuid?.()}`;
  }
}

interface Change {
  scope: RepoScope;
  id: string;
  before?: Suppression;
  after?: Suppression;
}

/** Applies all the changes or none: if a write fails, as on a full disk, the earlier writes are rolled back. */
async function applyAll(store: Store, changes: readonly Change[]): Promise<void> {
  const write = ({ scope, id }: Change, record?: Suppression): Promise<void> =>
    record ? saveSuppression(store, scope, id, record) : removeSuppression(store, scope, id);
  const [applied, errors]: [Change[], unknown[]] = [[], []];
  await mapConcurrently(MAX_CONCURRENT_WRITES, changes, async (change) => {
    if (errors.length > 0) return;
    await write(change, change.after).then(
      () => applied.push(change),
      (error: unknown) => errors.push(error),
    );
  });
  if (errors.length === 0) return;
  await mapConcurrently(MAX_CONCURRENT_WRITES, applied, (change) => write(change, change.before));
  throw errors[0];
}
