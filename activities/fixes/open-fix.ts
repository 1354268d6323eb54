// The start of one repository's fix. A fixer costs money, and a nightly run meets the same findings again and again. So
// this first looks for a reason not to start one: in the repository's pull requests, and in its last fix.

import { type FixActivities, type FixPatch, type FixRecord, isAgent } from "../../workflows/contract/index.ts";
import { readChangesSince } from "../findings/index.ts";
import { digest } from "../platform/index.ts";
import { inspectPublication, type Publication } from "../publishing/index.ts";
import { computeScanBasis, fillWorkspace, loadResult, markStarted, type Workspace } from "../scans/index.ts";
import { openCheckout, repoAt } from "./commit.ts";
import { endFix, type FixContext, type FixEnding } from "./context.ts";
import { type LatestFix, loadFix, loadLatestFix, loadPatch, saveFix, saveLatestFix, savePatch } from "./records.ts";
import { type Selection, selectFindings } from "./select.ts";

type Forge = Extract<Publication, { is: "possible" }>;

export async function openFix(context: FixContext): ReturnType<FixActivities["openFix"]> {
  const { host, target, config, repo, scope } = context;
  await markStarted(host, config, target.repo);
  // The session has moved to another host after its patch was verified, or this is a retry.
  if ((await loadFix(host.store, target.repo))?.patch?.verified) return { isVerified: true };

  const publication = config.fix.publish === "never" ? undefined : await inspectPublication(context);
  const forge = publication?.is === "possible" ? publication : undefined;
  // A new patch replaces that of the open pull request, so the fixer gets those findings too.
  const selection = await selectFindings(host.store, config, repo, target.repo.fix ?? {}, forge?.open?.selected);
  const wanted = selection.findings.map(({ id }) => id).sort();
  const selected = wanted.filter((id) => !forge?.declinedIn(id));
  const latest = await loadLatestFix(host.store, scope);
  const refusal = target.repo.fix?.afterScan ? latest?.refusal : undefined;
  const skip =
    wanted.length === 0
      ? { outcome: "nothing-to-fix" as const, note: selection.note }
      : skipBeforeCheckout({ wanted, selected, forge, refusal });
  if (skip) return endFix(context, skip);

  const workspace = await fillFixerWorkspace(context, forge?.open?.base);
  const base = workspace.commit;
  if (base === null) return endFix(context, { outcome: "nothing-to-fix", note: "It is empty." });
  if (forge?.open && isStillCurrent(forge.open, selected, workspace))
    return endFix(context, alreadyPublished(forge.open.url));
  const basis = await computeBasis(context, base, selected, selection);
  if (refusal?.basis === basis) return endFix(context, repeatRefusal(refusal));

  const declinedPaths = isAgent(config.fix.fixer.program) ? [] : listDeclinedPaths(selection, selected);
  const fix: FixRecord = { id: target.sessionId, base, basis, selected, declinedPaths };
  const patch = latest && (await takeOverPatch(context, fix, latest));
  if (patch?.verified) return { isVerified: true };
  if (!patch) await saveFix(host.store, target.repo, fix);
  return { commit: base, env: { HOLDFAST_REPO: repo.name, HOLDFAST_COMMIT: base }, hasPatch: patch !== undefined };
}

function listDeclinedPaths({ findings, suppressed = [] }: Selection, selected: readonly string[]): string[] {
  const isSelected = new Set(selected);
  const paths = new Set([...findings, ...suppressed].flatMap(({ path }) => path ?? []));
  for (const { id, path } of findings) if (path !== null && isSelected.has(id)) paths.delete(path);
  return [...paths];
}

interface EarlyFacts {
  /** The ids of the findings to fix, and those of them that no closed pull request has declined. */
  wanted: readonly string[];
  selected: readonly string[];
  forge?: Forge;
  /** How the last fix was refused. This is absent if a person has asked for this fix. */
  refusal?: LatestFix["refusal"];
}

/** Returns the outcome of a fix that is not worth starting, whatever the repository's commit is. */
export function skipBeforeCheckout({ wanted, selected, forge, refusal }: EarlyFacts): FixEnding | undefined {
  const { open, blocked, isFull } = forge ?? {};
  if (selected.length === 0) {
    const note = `Its findings were declined when ${forge?.declinedIn(wanted[0] ?? "")} was closed without a merge. To undo that, reopen it.`;
    return { outcome: "discarded", note, pullRequest: open?.url, repeated: true };
  }
  if (blocked && open && isSubset(selected, open.selected)) return alreadyPublished(open.url);
  if (blocked) return { outcome: "deferred", note: blocked, pullRequest: open?.url };
  if (isFull)
    return {
      outcome: "deferred",
      note: "The scan has max_open pull requests open, so no fixer was started.",
      repeated: true,
    };
  return refusal?.outcome === "discarded" && isSubset(selected, refusal.selected) ? repeatRefusal(refusal) : undefined;
}

/**
 * Whether the open pull request was made for all of these findings, and its files have not changed on its base since.
 */
export function isStillCurrent(
  open: NonNullable<Forge["open"]>,
  selected: readonly string[],
  { survey }: Pick<Workspace, "survey">,
): boolean {
  const touched = new Set<string | null>(open.paths);
  const mayConflict =
    open.base !== undefined &&
    (survey?.since?.changes.some(({ from, to }) => touched.has(from) || touched.has(to)) ?? true);
  return isSubset(selected, open.selected) && !mayConflict;
}

function isSubset(some: readonly string[], all: readonly string[]): boolean {
  const known = new Set(all);
  return some.every((id) => known.has(id));
}

const alreadyPublished = (pullRequest: string): FixEnding => ({
  outcome: "published",
  pullRequest,
  note: "Its pull request is already open.",
  repeated: true,
});

const repeatRefusal = ({ id, outcome, error }: NonNullable<LatestFix["refusal"]>): FixEnding => ({
  outcome,
  error,
  note: `That is how the fix ${id} ended, so a scheduled run does not try again. holdfast fix does.`,
  repeated: true,
});

/** Checks out the repository as it is now, and notes what has changed since `earlierBase`. */
async function fillFixerWorkspace(context: FixContext, earlierBase: string | undefined): Promise<Workspace> {
  const { host, target, config } = context;
  return fillWorkspace(host, target.sessionId, await repoAt(context), config, async (folder, { empty }) => {
    if (empty) return { commit: null };
    const { git, base } = await openCheckout(context, folder);
    // A rewritten history lacks the earlier base.
    const changes = earlierBase && (await readChangesSince(git, earlierBase).catch(() => undefined));
    return { commit: base, survey: { settings: {}, since: changes ? { commit: earlierBase, changes } : undefined } };
  });
}

/** Returns a digest of all that decides whether a patch is made, and how it is judged. */
async function computeBasis(
  { config, repo }: FixContext,
  base: string,
  selected: readonly string[],
  { suppressed = [] }: Selection,
): Promise<string> {
  const { fixer, verifier, attempts } = config.fix;
  const sessions = [config, fixer, ...(verifier ? [verifier] : [])];
  const definitions = await Promise.all(
    sessions.map(async (each) => [await computeScanBasis(each, repo, base), each.timeoutMs]),
  );
  return digest(selected, suppressed.map(({ id }) => id).sort(), config.ignore, attempts, definitions);
}

/**
 * Copies the last fix's patch into this one, if it was made for the same basis and was neither refused nor published.
 */
async function takeOverPatch(
  { host, target, config, scope }: FixContext,
  fix: FixRecord,
  latest: LatestFix,
): Promise<FixPatch | undefined> {
  const earlier = await loadFix(host.store, latest);
  if (!earlier?.patch || earlier.patch.breaksRules || earlier.basis !== fix.basis || latest.refusal) return undefined;
  const { outcome } = (await loadResult(host.store, latest)) ?? {};
  if (outcome === "published" || outcome === "discarded") return undefined;
  // A command costs nothing, and may run a script that has changed. So a person who asks again gets a new patch.
  if (!isAgent(config.fix.fixer.program) && !target.repo.fix?.afterScan && !earlier.isApproved) return undefined;
  const bytes = await loadPatch(host, latest, earlier.patch.commit).catch(() => undefined);
  if (!bytes) return undefined;
  await savePatch(host, target.repo, earlier.patch.commit, bytes);
  // `takenFrom` marks the outcome as a repeat, so it is set only for a patch that was already verified.
  await saveFix(host.store, target.repo, { ...earlier, id: fix.id, takenFrom: earlier.patch.verified && earlier.id });
  await saveLatestFix(host.store, scope, target.repo);
  return earlier.patch;
}
