import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ScanConfig } from "../../workflows/contract/config.ts";
import { HoldfastError } from "../../workflows/contract/errors.ts";
import { plainText } from "../host/plain-text.ts";
import { hideCredentials, withoutCredentials } from "./repo-url.ts";
import { runUnattended } from "./run-program.ts";

/** Runs git in a folder and gives its output. */
export type Git = (folder: string, args: readonly string[], env?: NodeJS.ProcessEnv) => Promise<string>;

const NO_PROMPTS = {
  GIT_TERMINAL_PROMPT: "0",
  GIT_ASKPASS: "",
  SSH_ASKPASS_REQUIRE: "never",
  GCM_INTERACTIVE: "never",
};

/** An engine that was started from a git hook has these, and they would point git at that hook's repository. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIRECTOR.*|QUARANTINE_PATH)$/;

const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.fsmonitor=false",
  "gc.autoDetach=false",
  "maintenance.autoDetach=false",
  "http.lowSpeedLimit=1",
  "http.lowSpeedTime=60",
].flatMap((setting) => ["-c", setting]);

/** Git with the user's own credentials, for work on one repository. Its errors never quote a token. */
export function gitFor(url: string, { callerEnv, timeoutMs }: Pick<ScanConfig, "callerEnv" | "timeoutMs">): Git {
  const inherited = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
  const base = { ...Object.fromEntries(inherited), ...callerEnv, ...NO_PROMPTS, LC_ALL: "C" };
  return async (cwd, args, env) => {
    const options = { cwd, env: { ...base, ...env }, timeoutMs };
    const { stdout, failure } = await runUnattended(["git", ...SETTINGS, ...args], options);
    if (failure === undefined) return stdout.toString();
    const cause = hideCredentials(plainText(failure), url).slice(-1000);
    throw new HoldfastError("repository-failed", `Cannot get ${withoutCredentials(url)}: ${cause}${cureFor(cause)}`);
  };
}

/** What `git init` makes, without its process, and without the user's templates and their hooks. */
export async function layOutRepository(gitDir: string, { bare }: { bare: boolean }): Promise<void> {
  for (const folder of ["objects", "refs"]) await mkdir(join(gitDir, folder), { recursive: true });
  await writeFile(join(gitDir, "config"), `[core]\n\trepositoryformatversion = 0\n\tbare = ${bare}\n`);
  await writeFile(join(gitDir, "HEAD"), "ref: refs/heads/main\n");
}

function cureFor(cause: string): string {
  if (/could not read (Username|Password)|Authentication failed/.test(cause)) {
    return "\n  It asks for a password, and nobody is there to type one. Set up a git credential helper, or an SSH key.";
  }
  if (cause.includes("Host key verification failed")) return "\n  Connect once with ssh, and accept its host key.";
  return "";
}
