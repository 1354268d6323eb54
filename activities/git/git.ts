// Runs git on the host: with the user's credentials, with no prompts and no hooks, and with no secret in any error.

import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { HoldfastError, Unreachable } from "../../workflows/contract/index.ts";
import type { Home } from "../home/index.ts";
import { runUnattended, shellQuote, stripControls, withTrustedPath } from "../platform/index.ts";
import { type CallerEnvironment, hostEnvironment, loginsFor, redactCallerTokens } from "./credentials.ts";
import { classifyGitError } from "./output.ts";
import { commandLineUrl, hideCredentials, isUrl, repoUrlSegments, withoutCredentials } from "./repo-url.ts";

/** Runs git in a folder, and returns its output. */
export type Git = (folder: string, args: readonly string[], env?: NodeJS.ProcessEnv, input?: string) => Promise<string>;

/** Runs git in one particular repository, and returns its output. */
export type RepoGit = (args: readonly string[], input?: string, env?: NodeJS.ProcessEnv) => Promise<string>;

/** This is room for the ids of six million objects. */
const MAX_OUTPUT_MIB = 256;
/** Batches are small, so that several shells work side by side. */
const MAX_BATCH_SIZE = 16;

const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};

const CONFIG_OVERRIDES = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.autoDetach=false",
  "maintenance.autoDetach=false",
  "http.lowSpeedLimit=1",
  "http.lowSpeedTime=60",
].flatMap((setting) => ["-c", setting]);

/**
 * Variables for git in a repository of the user's, whose config a seat with a `dir` may have written. With no protocol
 * allowed, a missing object cannot make git run a transport that this config names.
 */
export const OFFLINE_ENV = { GIT_ALLOW_PROTOCOL: "", GIT_NO_LAZY_FETCH: "1" };

/**
 * Variables that make git ignore the user's and the system's config. Otherwise a repository's attributes could invoke
 * the user's filters, and the user's settings could change the bytes that are checked out.
 */
export const NO_USER_CONFIG_ENV = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };

interface GitOptions extends CallerEnvironment {
  timeoutMs: number;
  home?: Home;
  /** Receives what a successful git wrote to standard error. The text may hold a token. */
  onStderr?(text: string): void;
}

/**
 * Returns a git for work on the repository at `url`. A token in `url` is used wherever `url` is an argument, but it
 * appears on no command line and in no error.
 */
export function createGit(url: string, { timeoutMs, home, onStderr, ...caller }: GitOptions): Git {
  return async (cwd, args, env, input) => {
    const baseEnv = { ...withTrustedPath(hostEnvironment(caller), home), ...NO_PROMPTS, LC_ALL: "C", ...env };
    const safeArgs = args.map((arg) => (arg === url ? commandLineUrl(url) : arg));
    let cause = "";
    for (const login of loginsFor(url, caller)) {
      const argv = ["git", ...CONFIG_OVERRIDES, ...login.options, ...safeArgs];
      const options = { cwd, env: { ...baseEnv, ...login.env }, input, timeoutMs, outputLimitMib: MAX_OUTPUT_MIB };
      const { stdout, stderr, failure } = await runUnattended(argv, options);
      if (stderr) onStderr?.(stderr);
      if (failure === undefined) return stdout.toString();
      cause = hideCredentials(redactCallerTokens(stripControls(failure), caller), url).slice(-1000);
      if (classifyGitError(cause).kind !== "login") break;
    }
    const { kind, hint } = classifyGitError(cause);
    const message = `Cannot get ${withoutCredentials(url)}: ${[...cause.split("\n"), hint].filter(Boolean).join("\n  ")}`;
    if (kind === "transient" && isUrl(url)) throw new Unreachable(repoUrlSegments(url)[0] ?? "", message);
    throw new HoldfastError("repository-failed", message);
  };
}

/** Binds git to a repository that Holdfast has made and no sandbox has had yet. `folder` is its working tree. */
export const bindOwnRepository =
  (git: Git, gitDir: string, folder = gitDir): RepoGit =>
  (args, input, env) =>
    git(folder, args, { ...NO_USER_CONFIG_ENV, GIT_DIR: gitDir, ...env }, input);

/** Does what `git init` does, without starting a process, and without the user's templates and their hooks. */
export async function initRepository(
  gitDir: string,
  { bare, isSha256 = false }: { bare: boolean; isSha256?: boolean },
): Promise<void> {
  for (const folder of ["objects/pack", "objects/info", "refs"]) await mkdir(join(gitDir, folder), { recursive: true });
  const core = `[core]\n\trepositoryformatversion = ${isSha256 ? 1 : 0}\n\tbare = ${bare}\n`;
  await writeFile(join(gitDir, "config"), core + (isSha256 ? "[extensions]\n\tobjectformat = sha256\n" : ""));
  await writeFile(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
}

interface QueuedCall {
  shellLine: string;
  resolve(output: string): void;
  reject(error: unknown): void;
}

/**
 * Returns a git that runs the calls of one turn of the event loop from a few shells, since a worker takes longer to
 * start a process than git takes to read a small repository. Use it only for local commands that print no NUL. Its
 * errors do not say what went wrong.
 */
export function createBatchedGit(git: Git): Git {
  const queue: QueuedCall[] = [];

  async function runBatch(calls: readonly QueuedCall[]): Promise<void> {
    const script = calls.map(({ shellLine }) => `(${shellLine}) </dev/null; printf '\\0%s\\0' $?\n`).join("");
    // The shell runs as an alias of `git`, so that it inherits that git's environment and settings, and passes them on.
    const fields = (await git("/", ["-c", "alias.batch=!/bin/sh", "batch"], undefined, script)).split("\0");
    for (const [index, { resolve, reject }] of calls.entries()) {
      const [output = "", exitCode] = [fields[2 * index], fields[2 * index + 1]];
      if (exitCode === "0") resolve(output);
      else reject(new Error(`git ended with exit code ${exitCode}.`));
    }
  }

  function flush(): void {
    while (queue.length > 0) {
      const calls = queue.splice(0, MAX_BATCH_SIZE);
      runBatch(calls).catch((error: unknown) => {
        for (const { reject } of calls) reject(error);
      });
    }
  }

  return (folder, args, env = {}, input) => {
    if (input !== undefined) return git(folder, args, env, input);
    const exports = Object.entries(env).map(([name, value = ""]) => `export ${name}=${shellQuote(value)}`);
    const shellLine = [`cd ${shellQuote(folder)}`, ...exports, `exec git ${args.map(shellQuote).join(" ")}`].join(
      " && ",
    );
    return new Promise((resolve, reject) => {
      if (queue.push({ shellLine, resolve, reject }) === 1) setImmediate(flush);
    });
  };
}
