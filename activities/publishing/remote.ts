// One repository on its forge: reading its branches and pull requests, and pushing a commit to it.

import {
  type FixConfig,
  HoldfastError,
  isUnreachable,
  messageOf,
  type ScanConfig,
  Unreachable,
} from "../../workflows/contract/index.ts";
import { type ForgeLocation, type ForgeRepo, locateOnForge } from "../forges/index.ts";
import { createGit, nonEmptyLines, type Repo, repoHostname, withLoginOf, withoutCredentials } from "../git/index.ts";
import { reportIfSlow } from "../platform/index.ts";
import type { Host } from "../store/index.ts";
import { baseBranchOf, fallbackBranchOf, isUsableBranch } from "./branches.ts";
import type { KnownPull, PullsRecord } from "./records.ts";
import { type BranchState, findOpenPull, recognizePull } from "./rules.ts";

/** A scan that has `fix`, and one repository of its list. */
export interface PublishTarget {
  host: Host;
  config: ScanConfig & { fix: FixConfig };
  repo: Repo;
}

export interface Remote extends ForgeLocation {
  /** Runs git with the forge's token. */
  git(args: readonly string[], gitDir?: string): Promise<string>;
}

export interface RemoteState extends BranchState {
  baseTip: string;
  isPublic: boolean;
}

/** `cause` is a sentence that says why the repository can have no pull request. */
export type Impossible = { is: "impossible"; cause?: string };

const GIT_TIMEOUT_MS = 10 * 60_000;

/** The user's git settings could otherwise add tags or submodules to a push, or ask for a key's passphrase. */
const PUSH_ARGS = ["push", "--quiet", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"];
const FETCH_ARGS = [
  "fetch",
  "--quiet",
  "--no-tags",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-auto-gc",
];

/** Returns nothing if the repository is on no declared forge. */
export async function openRemote(host: Host, config: ScanConfig, url: string): Promise<Remote | undefined> {
  const location = await locateOnForge(host, config, url);
  return location && bindGit(host, config, location);
}

/** Asks the forge about the repository, and returns it under the name that it has now. */
export async function followRename(host: Host, config: ScanConfig, remote: Remote) {
  const details = await remote.forge.getRepo(remote.fullName);
  const gitUrl = withLoginOf(remote.gitUrl, details.cloneUrl);
  return { details, remote: bindGit(host, config, { ...remote, fullName: details.fullName, gitUrl }) };
}

function bindGit({ home }: Host, config: ScanConfig, location: ForgeLocation): Remote {
  const git = createGit(location.gitUrl, { ...config, home, timeoutMs: GIT_TIMEOUT_MS });
  const cause = `It waits for git to reach ${withoutCredentials(location.gitUrl)}.`;
  return {
    ...location,
    git: (args, gitDir) => reportIfSlow(cause, () => git(gitDir ?? "/", args, gitDir ? { GIT_DIR: gitDir } : {})),
  };
}

/** Maps the name of each branch to its tip. */
export async function listBranches({ git, gitUrl }: Remote): Promise<Map<string, string>> {
  const lines = nonEmptyLines(await git(["ls-remote", "--heads", "--", gitUrl]));
  return new Map(lines.map((line) => line.split("\trefs/heads/")).map(([tip = "", name = ""]) => [name, tip]));
}

/** Lists the pull requests that come from these branches. The newest is first. */
export async function listPulls(
  { forge, fullName }: Remote,
  branches: readonly string[],
  record: Pick<PullsRecord, "pending" | "pulls">,
): Promise<KnownPull[]> {
  const pulls: KnownPull[] = [];
  for (const branch of branches) {
    for (const pull of await forge.listPulls(fullName, branch)) pulls.push(recognizePull(pull, branch, record));
  }
  return pulls.sort((a, b) => b.number - a.number);
}

export async function readRemoteState(
  remote: Remote,
  { defaultBranch, isArchived, isPublic, takesPulls }: ForgeRepo,
  ref: string | undefined,
  record: PullsRecord,
): Promise<RemoteState | Impossible> {
  if (isArchived) return { is: "impossible", cause: "The repository is archived, so it takes no pull request." };
  if (!takesPulls) return { is: "impossible", cause: "The repository is a mirror, or has pull requests turned off." };
  const tips = await listBranches(remote);
  const base = baseBranchOf(ref, defaultBranch, tips);
  if (base === undefined) {
    return { is: "impossible", cause: `"${ref ?? defaultBranch}" is not a branch, so it takes no pull request.` };
  }

  const [usual, fallback] = [record.branch, fallbackBranchOf(record.branch)];
  const usable = [usual, fallback].filter((name) => isUsableBranch(name, tips.keys(), [defaultBranch, base]));
  const [preferred] = usable;
  if (preferred === undefined) {
    return { is: "impossible", cause: `Other branches are in the way of both ${usual} and ${fallback}.` };
  }
  // Listing pull requests is slow, so the fallback's are listed only if there is a sign of it.
  const hasFallback = preferred !== usual || tips.has(fallback) || record.pulls.some(({ branch }) => branch !== usual);
  const names = [usual, ...(hasFallback ? [fallback] : [])].filter((name) => name !== defaultBranch && name !== base);
  const pulls = await listPulls(remote, names, record);
  const branch = usable.find((name) => name === findOpenPull({ pulls })?.branch) ?? preferred;

  const mergedTip = await readMergedTip(remote, pulls);
  const [tip, baseTip = ""] = [tips.get(branch), tips.get(base)];
  return { branch, tip, base, baseTip, mergedTip, isPublic, pulls, pushed: record.pushed };
}

/**
 * A forge stops moving `refs/pull/N/head` when it merges the pull request, by whichever method. The commit that Gitea's
 * API gives would not do, since it goes on following the branch.
 */
async function readMergedTip({ git, gitUrl }: Remote, pulls: readonly KnownPull[]): Promise<string | undefined> {
  const merged = pulls.find(({ state }) => state === "merged");
  if (!merged) return undefined;
  const ref = `refs/pull/${merged.number}/head`;
  const lines = nonEmptyLines(await git(["ls-remote", "--", gitUrl, ref]));
  return lines.map((line) => line.split("\t")).find(([, name]) => name === ref)?.[0];
}

/**
 * Counts the commits that a pull request of `commit` would carry, up to two. The base's tip is fetched into `gitDir`.
 */
export async function countCarriedCommits(
  { git, gitUrl }: Remote,
  gitDir: string,
  commit: string,
  baseTip: string,
): Promise<number> {
  await git([...FETCH_ARGS, `--negotiation-tip=${commit}`, "--", gitUrl, baseTip], gitDir);
  return Number(await git(["rev-list", "--count", "--max-count=2", commit, `^${baseTip}`], gitDir));
}

/** Sets the branch to `commit`, but only if its tip is still `tip`. Otherwise it changes nothing, and returns. */
export async function pushCommit(
  remote: Remote,
  gitDir: string,
  commit: string,
  { branch, tip }: BranchState,
): Promise<void> {
  const ref = `refs/heads/${branch}`;
  await remote.forge.paceWrite();
  try {
    await remote.git(
      [...PUSH_ARGS, `--force-with-lease=${ref}:${tip ?? ""}`, "--", remote.gitUrl, `${commit}:${ref}`],
      gitDir,
    );
  } catch (error) {
    if ((await listBranches(remote)).get(branch) === tip) throw describePushError(error, branch, remote.gitUrl);
  }
}

/** A hook can print any words, so only git's own line says whether the server has refused. */
export function describePushError(error: unknown, branch: string, url: string): HoldfastError {
  const output = messageOf(error).replace(/^Cannot get \S+ /, "");
  const message = `Cannot push the branch ${branch} to ${withoutCredentials(url)}:\n  ${output}`;
  const [, refusal] = /^\s*! \[remote rejected\] .*\((.*)\)\s*$/m.exec(output) ?? [];
  // The push of a worker that was killed may still hold the branch's lock.
  const mayPass = refusal
    ? /cannot lock ref|Internal Server/.test(output)
    : isUnreachable(error) || output.includes("(stale info)");
  if (mayPass) return new Unreachable(repoHostname(url), message);
  const remedy = "Let the forge's token write to that branch, and run the fix again. The verified patch is kept.";
  return new HoldfastError("repository-failed", `${message}\n  ${remedy}`);
}
