import { resolveAgent } from "../../activities/agents/index.ts";
import type { HostOrHome } from "../../activities/approval/index.ts";
import { findForgesInUse, readForgeToken } from "../../activities/forges/index.ts";
import { encodeRecord, HOME_RECORDS, inspectFile, isDamage, readRecord } from "../../activities/home/index.ts";
import { attemptContext, createFile, ensureProgram, replaceFile, which } from "../../activities/platform/index.ts";
import { checkImage, resolveSearchPath } from "../../activities/sandbox/index.ts";
import { isOptionalSecret, keptSecretFile, resolveSecret } from "../../activities/secrets/index.ts";
import { hasToolServer } from "../../activities/tools/index.ts";
import { type Fleet, HoldfastError, type ScanConfig, type SessionConfig } from "../../workflows/contract/index.ts";
import { checkCluster } from "../cluster/preflight.ts";
import type { Context } from "../context/context.ts";
import { openHostIfUsed, serverOf } from "../context/server.ts";
import { findMissingLogin } from "./missing-login.ts";

/**
 * Checks that the sessions' programs and secrets are available, before anything is started. Returns a function that
 * saves the caller's `env` secrets. Call that function only once nothing else can refuse the request.
 */
export async function preflight(
  context: Context,
  configs: readonly SessionConfig[],
  notifying?: Pick<Fleet, "name" | "notify">,
): Promise<(options?: { renewSecrets?: boolean }) => Promise<void>> {
  if ((await serverOf(context)).kind === "external") {
    await checkCluster(context, configs);
    return async () => {};
  }
  const { env } = context;
  const host = await openHostIfUsed(context);
  for (const config of configs) checkProgram(config);
  const reportSlow = (cause: string): void => context.onProgress?.(cause.replace(/^It waits/, "Waiting"));
  const secretsToSave = await attemptContext.run({ reportSlow }, () => checkSecrets(host, configs, env, notifying));
  for (const missing of configs.map((config) => findMissingLogin(config, env))) {
    if (missing) context.onWarning?.(`${missing.message}\n  ${missing.hint}`);
  }

  await checkImages(configs, env);
  const onHost = configs.filter(({ sandbox }) => !sandbox.image);
  if (onHost.some(({ sandbox }) => sandbox.backend === "bubblewrap")) await ensureProgram("bwrap", context);
  if (onHost.some(({ kind }) => kind === "seat")) await ensureProgram("tmux", context);
  if (onHost.some(({ sandbox }) => typeof sandbox.network !== "string")) await ensureProgram("socat", context);
  return async ({ renewSecrets = true } = {}) => {
    for (const [file, value] of secretsToSave) {
      const shouldReplace = isDamage(inspectFile(file, HOME_RECORDS.secret)) || renewSecrets;
      await (shouldReplace ? replaceFile : createFile)(file, encodeRecord({ value }));
    }
  };
}

/**
 * Throws if a required secret cannot be resolved. Returns the values of the caller's `env` secrets, keyed by the file
 * in which each is to be saved.
 */
export async function checkSecrets(
  host: HostOrHome,
  configs: readonly SessionConfig[],
  env: NodeJS.ProcessEnv,
  notifying?: Pick<Fleet, "name" | "notify">,
): Promise<Map<string, string>> {
  const secretsToSave = new Map<string, string>();
  const consumers = notifying ? [...configs, { ...notifying.notify, fleet: notifying.name }] : configs;
  const sources = new Map(
    consumers.flatMap((config) =>
      Object.entries(config.secretSources).map(([name, source]) => [name, { config, source }]),
    ),
  );
  const isNeeded = (name: string): boolean =>
    consumers.some(
      (consumer) => name in consumer.secretSources && !("kind" in consumer && isOptionalSecret(consumer, name)),
    );
  for (const [name, { config, source }] of sources) {
    const file = keptSecretFile(host.home, config.fleet, name);
    const value = "env" in source ? env[source.env] : undefined;
    if (value) secretsToSave.set(file, value);
    else if (isNeeded(name) && !("env" in source && readRecord(file, HOME_RECORDS.secret)))
      await resolveSecret(host, config, name, source);
  }
  for (const [file, token] of await checkForgeTokens(host, configs, env)) secretsToSave.set(file, token);
  return secretsToSave;
}

/** Like `checkSecrets`, for the tokens of the forges that the scans use. */
async function checkForgeTokens(
  host: HostOrHome,
  configs: readonly SessionConfig[],
  env: NodeJS.ProcessEnv,
): Promise<Map<string, string>> {
  const tokensToSave = new Map<string, string>();
  const checked = new Set<string>();
  for (const config of configs.filter((each) => each.kind === "scan")) {
    const { fix } = config;
    const publishes = fix !== undefined && fix.publish !== "never" && configs.includes(fix.fixer);
    const { needed, possible } = findForgesInUse(config, { publishes });
    for (const forge of possible) {
      const { name, source } = forge.token;
      const isGiven = "env" in source && Boolean(env[source.env]);
      if (checked.has(name) || !(isGiven || needed.includes(forge))) continue;
      checked.add(name);
      const token = await readForgeToken(host, config, forge, env);
      if (isGiven) tokensToSave.set(keptSecretFile(host.home, config.fleet, name), token);
    }
  }
  return tokensToSave;
}

/** Adds the fixer and the verifier of each scan that has `fix`, for a command that may lead to a fix run. */
export const withFixSessions = (configs: readonly SessionConfig[]): SessionConfig[] =>
  configs.flatMap((config) => {
    const { fixer, verifier } = (config.kind === "scan" && config.fix) || {};
    return [config, fixer, verifier].filter((each) => each !== undefined);
  });

/** Whether `preflight` may save a secret for this scan. */
export const usesSecrets = (config: ScanConfig): boolean =>
  Object.keys(config.secretSources).length + findForgesInUse(config).possible.length > 0;

/** Throws if the session's agent is not on the PATH. For a session in a container, see `checkImages`. */
export function checkProgram(config: SessionConfig): void {
  if (config.sandbox.image) return;
  const { program, app } = resolveAgent(config);
  // A setup step may install the program, and only the sandbox can resolve a relative path.
  if (config.program.kind === "command" || config.setup.length > 0 || /^[^/]+\//.test(program)) return;
  if (which(program, resolveSearchPath(config).join(":"))) return;
  const hint = app ? `Install it: npm install --global ${app.package}` : "Install it, and try again.";
  const message = `${config.name}: ${program} is not on your PATH, so nothing was started. ${hint}`;
  throw new HoldfastError("missing-program", message);
}

/** Checks each container image once, for all the programs that its sessions need. */
export async function checkImages(configs: readonly SessionConfig[], env: NodeJS.ProcessEnv): Promise<void> {
  for (const image of new Set(configs.flatMap(({ sandbox }) => sandbox.image ?? []))) {
    const programs = configs.filter(({ sandbox }) => sandbox.image === image).flatMap(programsRequiredInImage);
    await checkImage(image, [...new Set(programs)], env);
  }
}

function programsRequiredInImage(config: SessionConfig): string[] {
  const { program, app } = resolveAgent(config);
  // The agent need not be in the image if a setup step may install it, or `env.PATH` may name a mount that has it.
  const mustBeInImage = config.program.kind !== "command" && config.setup.length === 0 && !config.env.PATH;
  return [
    ...(config.kind === "seat" ? ["tmux"] : []),
    ...(typeof config.sandbox.network === "string" ? [] : ["socat"]),
    ...(app || hasToolServer(config) ? ["node"] : []),
    ...(mustBeInImage ? [program] : []),
  ];
}
