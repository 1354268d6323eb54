// How git on the host logs in. A worker has no user's shell behind it, so it uses the variables that were recorded from
// whoever ran `up` or `scan` (the caller), and any login that a repository's URL holds.

import { existsSync } from "node:fs";
import { unescape as percentDecode } from "node:querystring";
import type { ScanConfig } from "../../workflows/contract/index.ts";
import { userInfoOf, withoutCredentials } from "./repo-url.ts";

export type CallerEnvironment = Pick<ScanConfig, "callerEnv" | "gitEnv" | "forges">;

/** Variables that say where a user's credentials are, and hold none themselves. */
const LOCATION_VARIABLES = [
  /^(HOME|XDG_CONFIG_HOME|GH_CONFIG_DIR|GNUPGHOME|PASSWORD_STORE_DIR|DBUS_SESSION_BUS_ADDRESS)$/,
  /^(SSH_AUTH_SOCK|GIT_SSH|GIT_SSH_COMMAND|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_SSL_CA(INFO|PATH))$/,
];

/** The variables with which CI logs in `gh` and `glab`. Those list repositories, and are git's credential helpers. */
const TOKEN_VARIABLES = /^((GH|GITHUB)(_ENTERPRISE)?|GITLAB)_TOKEN$/;
const HOSTNAME_VARIABLES = /^(GH|GITLAB)_HOST$/;

/** A worker that was started from a git hook has these variables, which would point git at that hook's repository. */
const REPOSITORY_VARIABLES =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIRECTOR.*|QUARANTINE_PATH)$/;

/** Picks the caller's variables to record, so that a scheduled run or a restart finds the same credentials. */
export const pickGitEnv = (env: NodeJS.ProcessEnv): Record<string, string> => pickVariables(env, LOCATION_VARIABLES);

/** A scan also records tokens. They are sealed with its configuration, so each run has those of its own caller. */
export const pickScanGitEnv = (env: NodeJS.ProcessEnv): Record<string, string> =>
  pickVariables(env, [...LOCATION_VARIABLES, TOKEN_VARIABLES, HOSTNAME_VARIABLES]);

/** Removes the recorded tokens from what a program on the host has printed. */
export function redactCallerTokens(text: string, { gitEnv = {} }: CallerEnvironment): string {
  return Object.values(pickVariables(gitEnv, [TOKEN_VARIABLES])).reduce(
    (rest, token) => rest.replaceAll(token, "***"),
    text,
  );
}

export const withoutRepositoryVariables = (env: NodeJS.ProcessEnv): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(env).filter(([name]) => !REPOSITORY_VARIABLES.test(name)));

/** Returns the environment for git and `repos_command` on the host: the worker's, overlaid with the caller's. */
export function hostEnvironment({ callerEnv, gitEnv = {} }: CallerEnvironment): NodeJS.ProcessEnv {
  // A recorded path may be gone: an SSH agent's socket ends with the user's login, and in a cluster the caller's files
  // are on another machine.
  const isGone = (name: string, value: string): boolean =>
    name !== "GIT_SSH_COMMAND" && value.startsWith("/") && !existsSync(value);
  const recorded = Object.entries(gitEnv).filter(([name, value]) => !isGone(name, value));
  return { ...withoutRepositoryVariables(process.env), ...Object.fromEntries(recorded), ...callerEnv };
}

function pickVariables(env: NodeJS.ProcessEnv, patterns: readonly RegExp[]): Record<string, string> {
  const names = Object.keys(env).filter((name) => env[name] && patterns.some((pattern) => pattern.test(name)));
  return Object.fromEntries(names.sort().map((name) => [name, env[name] ?? ""]));
}

// Logins in URLs

/** One way to log in, as options and variables for git. */
interface GitLogin {
  options: readonly string[];
  env: NodeJS.ProcessEnv;
}

/** `printf` is built into the shell, so the values appear on no command line. */
const CREDENTIAL_HELPER = `!f() { printf 'username=%s\\npassword=%s\\n' "$HOLDFAST_GIT_USER" "$HOLDFAST_GIT_PASSWORD"; }; f`;

/**
 * Returns the ways to log in to a location, in the order in which to try them. A login in the URL reaches git through
 * the environment, which other users of the machine cannot read.
 */
export function loginsFor(location: string, { forges = [] }: CallerEnvironment): GitLogin[] {
  const userInfo = userInfoOf(location);
  const origin = /^https?:\/\/[^/]+/i.exec(withoutCredentials(location))?.[0];
  if (!userInfo || !origin) return [{ options: [], env: {} }];

  const [user = "", ...password] = userInfo.split(":").map((part) => percentDecode(part));
  const env = { HOLDFAST_GIT_USER: user, HOLDFAST_GIT_PASSWORD: password.join(":") };
  // The empty value turns off the user's helpers, which would save the token. Our helper answers only for this origin,
  // so that the token does not follow a redirect.
  const fromUrl: GitLogin = {
    options: ["-c", "credential.helper=", "-c", `credential.${origin}.helper=${CREDENTIAL_HELPER}`],
    env,
  };
  // A proxy could read a forge's token in a plain HTTP request.
  const isPlainForge = origin.startsWith("http:") && forges.some(({ url }) => new URL(url).origin === origin);
  if (isPlainForge) fromUrl.env = { ...env, no_proxy: "*", NO_PROXY: "*" };
  if (password.length > 0) return [fromUrl];
  // A name with no password is either a token, or a user whose password one of the user's helpers knows.
  return [fromUrl, { options: [`--config-env=credential.${origin}.username=HOLDFAST_GIT_USER`], env }];
}
