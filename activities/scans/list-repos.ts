// Builds a scan's list of repositories from its `repos`, `repos_file`, `repos_command` and `orgs`, and expands the
// globs in it.

import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { glob, isDynamicPattern } from "tinyglobby";
import {
  HoldfastError,
  messageOf,
  type RepoEntry,
  type ScanConfig,
  Unreachable,
} from "../../workflows/contract/index.ts";
import {
  type HostOrHome,
  isUnapprovedError,
  readApproved,
  requireApprovedFolders,
  runApproved,
} from "../approval/index.ts";
import { findRepoOnForge, listOrgRepos } from "../forges/index.ts";
import {
  hostEnvironment,
  isTransientGitError,
  isUrl,
  nameRepos,
  type Repo,
  redactCallerTokens,
  stripUserInfo,
} from "../git/index.ts";
import { decodeText, reportIfSlow, runUnattended, stripControls } from "../platform/index.ts";
import { MAX_REPOS, parseList } from "./parse-list.ts";

const COMMAND_TIMEOUT_MS = 10 * 60_000;
const MAX_LIST_MIB = 16;

/**
 * Returns the scan's repositories as they are now. `only` limits them to those of these names. A command passes its
 * `env`, which may hold a forge's token that has not been saved yet.
 */
export async function listRepos(
  host: HostOrHome,
  config: ScanConfig,
  only: readonly string[] = [],
  env?: NodeJS.ProcessEnv,
): Promise<Repo[]> {
  await requireApprovedFolders(host, config);
  const entries = [...config.repos, ...(await readReposFile(host, config)), ...(await runReposCommand(host, config))];
  const repos = nameRepos(await expandGlobs([...entries, ...(await listOrgs(host, config, entries, env))]));
  if (repos.length === 0) {
    const hint = config.orgs
      ? "Check orgs, and what the forge's token may see. Archived repositories and forks are left out unless asked for."
      : "Check repos, repos_file and repos_command.";
    throw listError("Its list of repositories is empty", hint);
  }
  return selectByName(repos, only);
}

/** Returns the repositories of these names, or all if no name is given. Throws for a name that the list lacks. */
export function selectByName(repos: Repo[], only: readonly string[] = []): Repo[] {
  const unknown = only.find((name) => !repos.some((repo) => repo.name === name));
  if (unknown !== undefined) {
    const names = repos.slice(0, 10).map(({ name }) => name);
    throw listError(`It has no repository named "${unknown}"`, `Its repositories include: ${names.join(", ")}`);
  }
  return only.length === 0 ? repos : repos.filter(({ name }) => only.includes(name));
}

async function readReposFile(host: HostOrHome, { fleet, reposFile }: ScanConfig): Promise<RepoEntry[]> {
  if (reposFile === undefined) return [];
  try {
    const stats = statSync(reposFile);
    if (!stats.isFile()) throw new Error(`${reposFile} is not a regular file.`);
    if (stats.size > MAX_LIST_MIB * 2 ** 20) throw new Error(`${reposFile} is over the limit of ${MAX_LIST_MIB} MiB.`);
    return parseList(decodeText(await readApproved({ host, fleet }, reposFile)), dirname(reposFile));
  } catch (error) {
    if (isUnapprovedError(error)) throw error;
    throw listError("Its repos_file cannot be read", messageOf(error));
  }
}

async function runReposCommand(host: HostOrHome, config: ScanConfig): Promise<RepoEntry[]> {
  const { reposCommand, baseDir: cwd } = config;
  if (reposCommand === undefined) return [];
  const options = { cwd, env: hostEnvironment(config), timeoutMs: COMMAND_TIMEOUT_MS, outputLimitMib: MAX_LIST_MIB };
  const { stdout, failure, withRealPaths } = await runApproved(
    { host, fleet: config.fleet },
    { ...options, argv: reposCommand },
    async (argv, withRealPaths) => ({
      ...(await reportIfSlow("It waits for its repos_command.", () => runUnattended(argv, options))),
      withRealPaths,
    }),
  );
  if (failure) {
    const cause = stripUserInfo(redactCallerTokens(stripControls(withRealPaths(failure)), config)).slice(-1000);
    if (!isTransientGitError(cause)) throw listError("Its repos_command failed", cause);
    throw new Unreachable("of the list", `Its repos_command failed.\n  ${cause}`);
  }
  try {
    return parseList(withRealPaths(decodeText(stdout)), cwd);
  } catch (error) {
    throw listError("The output of its repos_command cannot be read", redactCallerTokens(messageOf(error), config));
  }
}

/** Leaves out a repository whose default branch is `listed` already, perhaps in another case or by its SSH URL. */
async function listOrgs(
  host: HostOrHome,
  config: ScanConfig,
  listed: readonly RepoEntry[],
  env?: NodeJS.ProcessEnv,
): Promise<RepoEntry[]> {
  const identify = ({ url }: RepoEntry): string | undefined => {
    const found = findRepoOnForge(config.forges ?? [], url);
    return found && `${found.forge.url}/${found.fullName}`.toLowerCase();
  };
  const known = new Set(config.orgs ? listed.filter(({ ref }) => ref === undefined).map(identify) : []);
  try {
    return (await listOrgRepos(host, config, env)).filter((entry) => !known.has(identify(entry)));
  } catch (error) {
    if (!(error instanceof HoldfastError) || error.code !== "repository-failed") throw error;
    throw listError("Its orgs cannot be listed", error.message);
  }
}

async function expandGlobs(entries: readonly RepoEntry[]): Promise<RepoEntry[]> {
  const expanded: RepoEntry[] = [];
  for (const entry of entries) {
    for (const match of await expandGlob(entry)) expanded.push(match);
    if (expanded.length > MAX_REPOS) {
      throw listError(`Its list is over the limit of ${MAX_REPOS} repositories`, "Split it over several scans.");
    }
  }
  return expanded;
}

async function expandGlob(entry: RepoEntry): Promise<RepoEntry[]> {
  if (isUrl(entry.url) || existsSync(entry.url)) return [entry];
  // A folder may be called "work (old)". So the part of the path that exists is literal, and only the rest is a
  // pattern.
  let cwd = dirname(entry.url);
  while (!existsSync(cwd)) cwd = dirname(cwd);
  const pattern = entry.url.slice(cwd.length).replace(/^\//, "");
  if (!isDynamicPattern(pattern)) return [entry];
  const folders = await glob(pattern, { cwd, onlyDirectories: true, expandDirectories: false });
  return folders.sort().map((folder) => ({ ...entry, url: resolve(cwd, folder) }));
}

function listError(problem: string, detail: string): HoldfastError {
  return new HoldfastError("repository-failed", `${problem}, so nothing was scanned.\n  ${detail}`);
}
