// Takes a patch out of a fixer's sandbox. The sandbox prints it, and the host applies it to a checkout of its own. What
// is then judged, stored and shown is the host's diff of that commit, so the sandbox cannot make it say something else.

import { readFile } from "node:fs/promises";
import { join } from "node:path";
import {
  type ChangedFile,
  type FinishedJob,
  type FixPatch,
  type FixRecord,
  HoldfastError,
  isAgent,
  messageOf,
  type ScanConfig,
  type Verdict,
} from "../../workflows/contract/index.ts";
import { parseNumstat, runCloneScript } from "../clones/index.ts";
import { listChangedSettings, listFiles, openSourceFiles, readSettingsFiles } from "../findings/index.ts";
import { sessionPaths } from "../home/index.ts";
import { escapeControlChars } from "../platform/index.ts";
import { lastOutput } from "../sandbox/index.ts";
import { loadScrubber } from "../secrets/index.ts";
import { loadSession } from "../sessions/index.ts";
import { commitPatch, type OwnCheckout, switchToCommit, withTemporaryCheckout } from "./commit.ts";
import type { FixContext } from "./context.ts";
import { type FileEdit, reviewPatch } from "./patch-rules.ts";
import { loadBaseScan, requireFix, saveFix, saveLatestFix, savePatch } from "./records.ts";
import { createSecretDetector } from "./secret-detector.ts";
import { isOpen } from "./select.ts";

const MAX_PATCH_MIB = 10;
const MAX_FILES = 2000;
const PRINT_TIMEOUT_MS = 10 * 60_000;

/** The patch is absent if there is nothing that could be kept. With a `rejection`, it is kept only to be looked at. */
interface TakenPatch {
  patch?: FixPatch;
  rejection?: string;
}

export async function takePatch(
  context: FixContext,
  { job, exitCode, attempt }: FinishedJob & { attempt: number },
): Promise<Verdict> {
  const { host, target, config, scope } = context;
  const { program, okExitCodes } = config.fix.fixer;
  const describeOutput = async (): Promise<string> => {
    const output = await lastOutput(host, target.sessionId, job);
    return output && ` Its last output:\n${output}`;
  };
  if (!okExitCodes.includes(exitCode)) {
    return { outcome: "failed", error: `The fixer exited ${exitCode}.${await describeOutput()}` };
  }

  const fix = await requireFix(host.store, target.repo);
  const printed = await printPatch(context, fix.base);
  let taken: TakenPatch;
  if (typeof printed === "string") taken = { rejection: printed };
  else if (printed.length > 0) taken = await keepPatch(context, fix, printed, attempt);
  else taken = { rejection: `The fixer changed no file.${isAgent(program) ? "" : await describeOutput()}` };
  await saveFix(host.store, target.repo, { ...fix, attempts: attempt, patch: taken.patch });
  await saveLatestFix(host.store, scope, target.repo);
  if (taken.rejection === undefined) return { outcome: "verified", error: null };
  return {
    outcome: "rejected",
    error: escapeControlChars((await loadScrubber(host, target.sessionId))(taken.rejection)),
  };
}

/** Returns what the sandbox says has changed, or why it cannot. */
async function printPatch({ host, target }: FixContext, base: string): Promise<Buffer | string> {
  const { sessionId, config } = target;
  const { sandbox } = await loadSession(host, {
    sessionId,
    name: sessionId,
    config,
    pinned: config,
    boot: null,
    env: {},
  });
  const chunks: Buffer[] = [];
  let bytesLeft = MAX_PATCH_MIB * 2 ** 20;
  const { code, cause } = await runCloneScript(sandbox, {
    script: "patch.sh",
    args: () => ["print", base],
    onOutput(chunk) {
      chunks.push(chunk);
      bytesLeft -= chunk.length;
      return bytesLeft >= 0;
    },
    timeoutMs: PRINT_TIMEOUT_MS,
  });
  if (bytesLeft < 0) return `The patch is over the limit of ${MAX_PATCH_MIB} MiB. It may hold the output of a build.`;
  // The script was killed from outside, which says nothing about the patch. A plain error is retried.
  if (code === 137 && !cause.startsWith("It did not finish"))
    throw new Error("Reading the fixer's changes was cut off.");
  return code === 0 ? Buffer.concat(chunks) : `Git cannot read the fixer's changes: ${cause}`;
}

function keepPatch(context: FixContext, fix: FixRecord, printed: Buffer, attempt: number): Promise<TakenPatch> {
  const { host, target, config } = context;
  const folder = join(sessionPaths(host.home, target.sessionId).root, "commit");
  return withTemporaryCheckout(context, folder, fix.base, async (checkout) => {
    const committedAt = new Date().toISOString();
    let change: Awaited<ReturnType<typeof readChange>>;
    try {
      change = await readChange(
        checkout,
        await commitPatch(checkout, printed, { scan: config.name, committedAt, except: fix.declinedPaths }),
        config,
      );
    } catch (error) {
      if (!(error instanceof HoldfastError) || /No space left|Disk quota/.test(error.message))
        throw new Error(messageOf(error));
      return { rejection: `Git cannot apply the patch: ${error.message.replace(/^Cannot get \S+: /, "")}` };
    }
    if (typeof change === "string") return { rejection: change };
    const { commit, bytes, files, edits, changedSettings } = change;
    if (
      edits
        .map(addedTextOf)
        .concat(listAddedLines(bytes))
        .some(await createSecretDetector(context))
    ) {
      return { rejection: "The patch holds one of the session's secrets, so it was not kept. Remove that value." };
    }

    const { findings } = await loadBaseScan(host.store, target.repo);
    const { violations, cautions } = reviewPatch({
      edits,
      changedSettings,
      findingPaths: new Set(findings.filter(isOpen).map(({ path }) => path)),
      scannerCommand: commandOf(config),
      verifyCommand: commandOf(config.fix.verifier),
    });
    await savePatch(host, target.repo, commit, bytes);
    const asSentence = (text: string): string => `The patch ${text}.`;
    return {
      patch: {
        attempt,
        commit,
        committedAt,
        files,
        cautions: cautions.map(asSentence).map(escapeControlChars),
        fixed: [],
        breaksRules: violations.length > 0 || undefined,
      },
      rejection: violations.map(asSentence).join("\n") || undefined,
    };
  });
}

/** What the repository already had is not the patch's doing, and a patch may be what removes a secret from it. */
const listAddedLines = (patch: Buffer): string => (patch.toString().match(/(?<=(^|\n)\+)[^\n]*/g) ?? []).join("\n");

/** The diff has a binary file only in encoded form, and the name of an empty one in no added line. */
const addedTextOf = ({ path, isBinary, after }: FileEdit): string => (isBinary ? `${path}\n${after}` : path);

const commandOf = (config: ScanConfig | undefined): readonly string[] | undefined =>
  config?.program.kind === "command" ? config.program.argv : undefined;

interface Change {
  commit: string;
  bytes: Buffer;
  files: ChangedFile[];
  edits: FileEdit[];
  changedSettings: string[];
}

/** Reads what a commit changes, or says why that is too much. This leaves the checkout at the commit. */
async function readChange(checkout: OwnCheckout, commit: string, config: ScanConfig): Promise<Change | string> {
  const { folder, git, base } = checkout;
  // These run while the files are still the base's, so that a patch's own .gitattributes cannot hide its changes.
  const diff = (...options: string[]): Promise<string> =>
    git(["diff-tree", "-r", "--no-renames", ...options, base, commit]);
  const files = parseNumstat(await diff("-z", "--numstat"));
  if (files.length === 0) return "The fixer changed only files whose findings are declined or suppressed.";
  if (files.length > MAX_FILES) return `The patch changes ${files.length} files, and the limit is ${MAX_FILES}.`;
  const modes = [...(await diff("-z", "--raw")).matchAll(/:(\d+) (\d+) [^\0]+\0[^\0]+\0/g)];
  const patchFile = join(folder, ".git", "shown.patch");
  await diff("--binary", `--output=${patchFile}`);

  const { read } = openSourceFiles(folder);
  const readAll = async () => ({
    texts: files.map(({ path }) => read(path)),
    settings: readSettingsFiles(folder, await listFiles(folder), config),
  });
  const before = await readAll();
  await switchToCommit(checkout, commit);
  const after = await readAll();
  const edits = files.map(
    ({ path, added }, index): FileEdit => ({
      path,
      modes: [modes[index]?.[1] ?? "", modes[index]?.[2] ?? ""],
      isBinary: added === null,
      before: before.texts[index] ?? "",
      after: after.texts[index] ?? "",
    }),
  );
  // The rules would not see inside a file that is too large to read, or whose name is not UTF-8.
  const unread = edits.find(({ modes }, index) => modes[1].startsWith("100") && after.texts[index] === undefined);
  if (unread) return `The patch changes ${unread.path}, which cannot be read to check it.`;
  const changedSettings = listChangedSettings(before.settings, after.settings);
  return { commit, bytes: await readFile(patchFile), files, edits, changedSettings };
}
