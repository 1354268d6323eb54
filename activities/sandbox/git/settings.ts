import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { execa } from "execa";
import { hostEnvironment } from "../../repos/git-environment.ts";
import { isUrl, withoutCredentials } from "../../repos/repo-url.ts";
import { placeInInbox } from "../inbox.ts";
import type { Sandbox } from "../sandbox.ts";
import { repositoryAround } from "./repository.ts";

/** A value in git's config format. */
export const configValue = (text: string): string => `"${text.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

/**
 * Writes the file that a seat's git takes for the system's config: of the user's own, only the name, the address and
 * the patterns to ignore. Those gain the `covered` paths, over which `git add` would stumble.
 */
export async function installGitSettings(sandbox: Sandbox, covered: readonly string[] = []): Promise<void> {
  const { config, paths, inside } = sandbox;
  if (config.kind !== "seat") return;
  const source = config.repo?.url ?? config.dir ?? "/";
  const repository = isUrl(source) ? undefined : repositoryAround(source);
  const env = hostEnvironment(config);
  const user = await sharedUserSettings(env, repository?.gitDir, isUrl(source) ? source : undefined);

  const home = env.HOME || homedir();
  const configHome = env.XDG_CONFIG_HOME || join(home, ".config");
  const ignoreFile =
    user.get("core.excludesfile")?.replace(/^~(?=\/)/, () => home) ?? join(configHome, "git", "ignore");
  const patterns = covered.map((path) => `/${relative(repository?.top ?? "/", path).replace(/[\\*?[ ]/g, "\\$&")}`);
  placeInInbox(paths, "gitignore", [await readFile(ignoreFile, "utf8").catch(() => ""), ...patterns, ""].join("\n"));

  const identity = ["name", "email"].flatMap((key) => {
    const value = user.get(`user.${key}`);
    return value === undefined ? [] : [`[user] ${key} = ${configValue(value)}`];
  });
  const lines = [
    "[include] path = /etc/gitconfig",
    ...identity,
    `[core] excludesFile = ${configValue(join(inside.inbox, "gitignore"))}`,
    // A branch's upstream would have to be noted in the repository's config, which is read-only.
    "[branch] autoSetupMerge = false",
    "[push] default = current",
    // Tidying up is left to the user's own git, which may write to every worktree's entry.
    "[gc] auto = 0",
  ];
  placeInInbox(paths, "gitconfig", `${lines.join("\n")}\n`);
}

const beingRead = new Map<string, Promise<Map<string, string>>>();

/** Seats that boot together ask the same, and one git answers them all. */
const sharedUserSettings: typeof userSettings = (...question) => {
  const key = JSON.stringify(question);
  const answer = beingRead.get(key) ?? userSettings(...question).finally(() => beingRead.delete(key));
  beingRead.set(key, answer);
  return answer;
};

/** The repository and the remote are named only so that the user's `includeIf` sections apply. */
async function userSettings(
  env: NodeJS.ProcessEnv,
  gitDir = "/dev/null",
  remote?: string,
): Promise<Map<string, string>> {
  const keys = "^(user\\.(name|email)|core\\.excludesfile)$";
  const origin = remote ? ["-c", `remote.origin.url=${withoutCredentials(remote)}`] : [];
  const { stdout = "" } = await execa("git", [...origin, "config", "--null", "--show-scope", "--get-regexp", keys], {
    cwd: "/",
    env: { ...env, PATH: `/usr/bin:/bin:${env.PATH}`, GIT_DIR: gitDir },
    extendEnv: false,
    stdin: "ignore",
    timeout: 30_000,
    reject: false,
  });
  // The repository's own settings apply inside by themselves, and a sandbox may have written them.
  const entries = stdout.matchAll(/(\w+)\0([^\n\0]+)\n([^\0]*)\0/g);
  return new Map(
    [...entries].flatMap(([, scope, key = "", value = ""]) =>
      scope === "global" || scope === "system" ? [[key, value] as const] : [],
    ),
  );
}
