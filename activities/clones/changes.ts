// What a seat has done in its clone: the changes that `diff` shows, and the work that removing the seat would lose.

import { type ChangedFile, type Changes, HoldfastError } from "../../workflows/contract/index.ts";
import { formatRevisions } from "../git/index.ts";
import { isAnyBootAlive } from "../sandbox/index.ts";
import { loadScrubber } from "../secrets/index.ts";
import { readLastExport } from "./child-record.ts";
import { runCloneScript } from "./clone-script.ts";
import { exportBranch } from "./export-branch.ts";
import { readTips, sourceMirrorPaths } from "./mirror.ts";
import { type CloneOwner, hasClone, readCloneRecord, repoOf } from "./record.ts";

const SCRIPT_TIMEOUT_MS = 120_000;
const MAX_COUNT_OUTPUT = 100_000;

/** Returns what a seat has changed in its clone, committed or not, cut off after about `maxBytes`. */
export async function readChanges(session: CloneOwner, maxBytes: number): Promise<Changes> {
  const { host, ref, paths, config } = session;
  if (!hasClone(paths)) {
    if (repoOf(config)) throw new HoldfastError("not-running", `${ref.name} has no clone yet.`);
    const folder = session.sandbox.spec.folders.workspace;
    throw new HoldfastError("usage", `${ref.name} has no clone: it works in ${folder}. Run git diff there.`);
  }
  const chunks: Buffer[] = [];
  let bytesLeft = maxBytes;
  const { code, cause } = await runCloneScript(session.sandbox, {
    args: () => ["changes"],
    onOutput(chunk) {
      chunks.push(chunk.subarray(0, bytesLeft));
      bytesLeft -= chunk.length;
      return bytesLeft >= 0;
    },
    timeoutMs: SCRIPT_TIMEOUT_MS,
  });
  const truncated = bytesLeft < 0;
  if (code !== 0 && !truncated)
    throw new HoldfastError("sandbox-failed", `Git cannot read ${ref.name}'s clone: ${cause}`);

  const scrub = await loadScrubber(host, ref.sessionId);
  const text = scrub(Buffer.concat(chunks).toString());
  const [, base = "", list = "", patch = ""] = /^(\w*)\0((?:[^\0]+\0)*)(?:\0(.*))?/s.exec(text) ?? [];
  // The last line of a patch that was cut short could end in half of a secret, so it is dropped.
  return {
    base,
    files: parseNumstat(list),
    patch: truncated ? patch.slice(0, patch.lastIndexOf("\n") + 1) : patch,
    truncated,
  };
}

/** Parses the output of `git diff --numstat -z`. */
export function parseNumstat(list: string): ChangedFile[] {
  const count = (text = "-"): number | null => (text === "-" ? null : Number(text));
  return [...list.matchAll(/(\d+|-)\t(\d+|-)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g)].map(
    ([, added, removed, from, path = ""]) => ({
      path,
      from: from ?? null,
      added: count(added),
      removed: count(removed),
    }),
  );
}

/**
 * Exports the seat's branch, and then describes what would still be lost with its clone, if anything. What a child's
 * `parent` has merged counts as the parent's work.
 */
export async function describeUnsavedWork(session: CloneOwner, parent?: CloneOwner): Promise<string | undefined> {
  if (!hasClone(session.paths)) return undefined;
  const exported = await exportBranch(session);
  const { source } = readCloneRecord(session);
  const saved =
    source === undefined
      ? await listMergedTips(session, parent)
      : readTips(sourceMirrorPaths(session.host.home, source).repository);
  let output = "";
  await runCloneScript(session.sandbox, {
    args: () => ["count"],
    input: formatRevisions([], saved),
    onOutput(chunk) {
      output += chunk;
      return output.length < MAX_COUNT_OUTPUT;
    },
    timeoutMs: SCRIPT_TIMEOUT_MS,
  });
  if (!/^(\d+ \d+ \d+\n|elsewhere\n)+done\n$/.test(output)) return "a clone that git cannot read";

  const rows = [...output.matchAll(/(\d+) (\d+) (\d+)/g)];
  const losses = ["uncommitted change", "unpushed commit", "stashed change"].flatMap((what, column) => {
    const count = rows.reduce((sum, row) => sum + Number(row[column + 1]), 0);
    return count > 0 ? [`${count} ${what}${count === 1 ? "" : "s"}`] : [];
  });
  // Such a worktree is in the boot's /tmp, so without a live boot it is already gone.
  if (output.includes("elsewhere") && isAnyBootAlive(session.paths))
    losses.push("a worktree outside its clone and home");
  // After a failed export the counts may be too low: the mirror may name commits that the user's repository has lost.
  if (exported.is === "failed") losses.push(`a branch that could not come out (${exported.cause.replace(/\.$/, "")})`);
  return losses.join(" and ") || undefined;
}

/** Returns the tip that a child last offered to its parent, if the parent has merged it. */
async function listMergedTips(child: CloneOwner, parent: CloneOwner | undefined): Promise<string[]> {
  const { tip } = readLastExport(child.paths) ?? {};
  if (!tip || !parent || !hasClone(parent.paths)) return [];
  const { code } = await runCloneScript(parent.sandbox, { args: () => ["holds", tip], timeoutMs: SCRIPT_TIMEOUT_MS });
  return code === 0 ? [tip] : [];
}
