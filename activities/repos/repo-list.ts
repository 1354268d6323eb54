import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import { glob, isDynamicPattern } from "tinyglobby";
import type { RepoEntry, ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError, messageOf } from "../../workflows/contract/errors.ts";
import { decodeText } from "../host/decode-text.ts";
import { plainText } from "../host/plain-text.ts";
import { nameRepos, type Repo } from "./repo-names.ts";
import { hideUserInfo, isUrl } from "./repo-url.ts";
import { runUnattended } from "./run-program.ts";

const COMMAND_TIMEOUT_MS = 10 * 60_000;

/** The scan's repositories as they are now. With `only`, those of these names. */
export async function listRepos(config: ScanConfig, only: readonly string[] = []): Promise<Repo[]> {
  const entries = [...config.repos, ...(await fromFile(config)), ...(await fromCommand(config))];
  const repos = nameRepos((await Promise.all(entries.map(expand))).flat());
  if (repos.length === 0) {
    throw listFault("Its list of repositories is empty", "Check repos, repos_file and repos_command.");
  }
  const unknown = only.find((name) => !repos.some((repo) => repo.name === name));
  if (unknown !== undefined) {
    const names = repos.slice(0, 10).map(({ name }) => name);
    throw listFault(`It has no repository named "${unknown}"`, `Its repositories include: ${names.join(", ")}`);
  }
  return only.length === 0 ? repos : repos.filter(({ name }) => only.includes(name));
}

async function fromFile({ reposFile }: ScanConfig): Promise<RepoEntry[]> {
  if (reposFile === undefined) return [];
  const data = await readFile(reposFile).catch((error: unknown) => {
    throw listFault("Its repos_file cannot be read", messageOf(error));
  });
  return parseList(decodeText(data), dirname(reposFile));
}

async function fromCommand({ reposCommand, baseDir, callerEnv }: ScanConfig): Promise<RepoEntry[]> {
  if (reposCommand === undefined) return [];
  const options = { cwd: baseDir, env: { ...process.env, ...callerEnv }, timeoutMs: COMMAND_TIMEOUT_MS };
  const { stdout, failure } = await runUnattended(reposCommand, options);
  if (failure) throw listFault("Its repos_command failed", hideUserInfo(plainText(failure)).slice(-1000));
  return parseList(decodeText(stdout), baseDir);
}

function parseList(text: string, folder: string): RepoEntry[] {
  return text
    .split(/\r\n?|\n/)
    .map((line) => line.replace(/(^|\s)#.*/, "").trim())
    .filter(Boolean)
    .map((line) => ({ url: isUrl(line) ? line : resolve(folder, line.replace(/^~(?=\/|$)/, homedir)) }));
}

async function expand(entry: RepoEntry): Promise<RepoEntry[]> {
  if (isUrl(entry.url) || existsSync(entry.url)) return [entry];
  // The fleet's own folder may be called "work (old)": what exists is taken literally, and only the rest is a pattern.
  let cwd = dirname(entry.url);
  while (!existsSync(cwd)) cwd = dirname(cwd);
  const pattern = entry.url.slice(cwd.length).replace(/^\//, "");
  if (!isDynamicPattern(pattern)) return [entry];
  const folders = await glob(pattern, { cwd, onlyDirectories: true, expandDirectories: false });
  return folders.sort().map((folder) => ({ ...entry, url: resolve(cwd, folder) }));
}

function listFault(what: string, detail: string): HoldfastError {
  return new HoldfastError("repository-failed", `${what}, so nothing was scanned.\n  ${detail}`);
}
