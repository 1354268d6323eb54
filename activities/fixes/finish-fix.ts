// The end of one repository's fix: its patch is refused, kept, put to a person, or published.

import { join } from "node:path";
import { type FixConfig, HoldfastError, type PublishMove, type RepoEnding } from "../../workflows/contract/index.ts";
import { loadFindings } from "../findings/index.ts";
import { sessionPaths } from "../home/index.ts";
import { escapeControlChars, formatCount } from "../platform/index.ts";
import { inspectPublication, type Publication, publishCommit, type VerifiedFix } from "../publishing/index.ts";
import { isSettled, loadResult } from "../scans/index.ts";
import { createScrubber, loadAllSensitiveValues } from "../secrets/index.ts";
import { rebuildCommit, withTemporaryCheckout } from "./commit.ts";
import { listFindings } from "./compare-scans.ts";
import { endFix, type FixContext } from "./context.ts";
import { loadFix, loadPatch, requireFix, saveFix, saveLatestFix } from "./records.ts";
import { isOpen } from "./select.ts";
import { showPatch } from "./show-patch.ts";

/** Every listing of a session carries its decision, so the decision must stay small. */
const MAX_DIFF_IN_QUESTION = 6000;
const MAX_FINDINGS_IN_QUESTION = 10;

export async function recordRefusal(context: FixContext, { outcome, error }: RepoEnding): Promise<RepoEnding> {
  const { host, target, scope } = context;
  const fix = await loadFix(host.store, target.repo);
  if (fix) {
    const { id, basis, selected } = fix;
    await saveLatestFix(host.store, scope, { ...target.repo, refusal: { id, outcome, error, basis, selected } });
  }
  return endFix(context, { outcome, error });
}

export async function planPublishing(context: FixContext): Promise<PublishMove> {
  const { host, target, config } = context;
  const fix = await requireVerifiedFix(context);
  const publication: Publication =
    config.fix.publish === "never" ? { is: "impossible" } : await inspectPublication(context);
  if (publication.is === "impossible") {
    const reuse = fix.takenFrom && `Nothing has changed since the fix ${fix.takenFrom}, so this is the same patch.`;
    const cause =
      publication.cause ?? (config.fix.publish === "auto" && "It is on no declared forge, so its patch is only kept.");
    const note = [cause, reuse].filter(Boolean).join(" ") || undefined;
    return endFix(context, { outcome: "verified", note, repeated: fix.takenFrom ? true : undefined });
  }
  const reasons = fix.isApproved ? undefined : findReasonsToAsk(config.fix.publish, fix, publication);
  if (!reasons) return { do: "publish" };
  const scrub = createScrubber(loadAllSensitiveValues(host));
  const diff = scrub(showPatch(await loadPatch(host, target.repo, fix.patch.commit)));
  return { do: "ask", question: composeQuestion(fix, reasons, diff, publication.open?.url) };
}

/** Returns nothing if the patch may be published unasked. With `ask`, the list of reasons may be empty. */
export function findReasonsToAsk(
  mode: FixConfig["publish"],
  { selected, patch: { cautions, fixed, verified } }: Pick<VerifiedFix, "selected" | "patch">,
  { isPublic, open, declinedIn }: Extract<Publication, { is: "possible" }>,
): string[] | undefined {
  const [isSelected, isFixed] = [new Set(selected), new Set(fixed.map(({ id }) => id))];
  const dropped = (open?.fixed ?? []).filter((id) => isSelected.has(id) && !isFixed.has(id)).length;
  const discloses = isPublic && fixed.some(({ isSecurity }) => isSecurity);
  const reasons = [
    ...cautions,
    ...(dropped > 0
      ? [`The open pull request fixes ${formatCount(dropped, "finding")} that this patch does not.`]
      : []),
    ...(discloses ? ["The repository is public, and a pull request would disclose a security finding."] : []),
  ];
  if (mode === "auto" && verified?.command && reasons.length === 0) return undefined;
  const declined = fixed.map(({ id }) => declinedIn(id)).find(Boolean);
  return declined
    ? [...reasons, `The patch also fixes findings of ${declined}, which was closed without a merge.`]
    : reasons;
}

/** Only the first paragraph goes into notifications, so it quotes nothing from the repository's files. */
function composeQuestion(
  { id, patch }: VerifiedFix,
  reasons: readonly string[],
  diff: string,
  replaces?: string,
): string {
  const { fixed, files, verified } = patch;
  const summary = [
    `its patch fixes ${formatCount(fixed.length, "finding")} in ${formatCount(files.length, "file")}, and waits to be published.`,
    `With the patch, ${verified.scanner} reports ${fixed.length === 1 ? "it" : "them"} no more, and reports nothing new.`,
    verified.command === null
      ? "No tests were run, since the fix has no verify."
      : `This command passes: ${verified.command.replace(/\s+/g, " ")}`,
    ...(replaces ? [`It would replace the patch in ${replaces}.`] : []),
    ...reasons.map((reason) => `Caution: ${reason.replace(/\s+/g, " ")}`),
  ];
  const isCut = diff.length > MAX_DIFF_IN_QUESTION;
  const shown = isCut
    ? `${diff.slice(0, diff.lastIndexOf("\n", MAX_DIFF_IN_QUESTION))}\nThe diff is cut here. For all of it: holdfast fixes ${id} --patch`
    : diff.trimEnd();
  return `${escapeControlChars(`${summary.join("\n")}\n\n${listFindings(fixed, MAX_FINDINGS_IN_QUESTION)}`)}\n\n${shown}`;
}

export async function recordApproval(context: FixContext): Promise<void> {
  await saveFix(context.host.store, context.target.repo, { ...(await requireVerifiedFix(context)), isApproved: true });
}

export async function publishFix(context: FixContext): Promise<RepoEnding> {
  const { host, target } = context;
  const earlier = await loadResult(host.store, target.repo);
  if (earlier && isSettled(earlier)) return { outcome: earlier.outcome, error: earlier.error };
  const fix = await requireVerifiedFix(context);
  if (await isObsolete(context, fix)) {
    return endFix(context, {
      outcome: "nothing-to-fix",
      note: "Its findings are no longer open, so it was not published.",
    });
  }
  // The session's own folder is gone. If this one is left behind by a crash, `gc` knows it as its run's.
  const folder = sessionPaths(host.home, `${fix.id}-publish`).root;
  const ending = await withTemporaryCheckout(context, folder, fix.base, async (checkout) => {
    await rebuildCommit(context, checkout, fix);
    return publishCommit(context, fix, join(folder, ".git"));
  });
  return endFix(context, ending);
}

/** A decision may wait for weeks, and the scans go on meanwhile. */
async function isObsolete({ host, scope }: FixContext, { selected, patch }: VerifiedFix): Promise<boolean> {
  const stored = await loadFindings(host.store, scope);
  if (!stored) return false;
  const [isSelected, isStillOpen] = [new Set(selected), new Set(stored.findings.filter(isOpen).map(({ id }) => id))];
  return !patch.fixed.some(({ id }) => isSelected.has(id) && isStillOpen.has(id));
}

async function requireVerifiedFix({ host, target }: FixContext): Promise<VerifiedFix> {
  const { patch, ...fix } = await requireFix(host.store, target.repo);
  if (!patch?.verified) throw new HoldfastError("not-found", "The fix has no verified patch. Run it again.");
  return { ...fix, patch: { ...patch, verified: patch.verified } };
}
