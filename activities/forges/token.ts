// Reads a forge's token.

import { type ForgeConfig, HoldfastError, type ScanConfig } from "../../workflows/contract/index.ts";
import type { HostOrHome } from "../approval/index.ts";
import { digest } from "../platform/index.ts";
import { resolveSecret } from "../secrets/index.ts";

/** A vault's command is slow and may be rate-limited, so the repositories of a run share its answer for this long. */
const COMMAND_CACHE_MS = 60_000;
const FAILURE_CACHE_MS = 3000;

export type TokenOwner = Pick<ScanConfig, "fleet" | "callerEnv">;

const commandTokens = new Map<string, { token: Promise<string>; expiresAt: number }>();

/**
 * Throws `missing-secret` if the token cannot be read, or is blank. A command passes its `env`, in which a variable
 * wins over the saved value. So does an empty one, as CI gives for a secret that it lacks.
 */
export async function readForgeToken(
  host: HostOrHome,
  owner: TokenOwner,
  forge: ForgeConfig,
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  const { name, source } = forge.token;
  const fromCaller = "env" in source ? env[source.env] : undefined;
  if (fromCaller !== undefined) return parseForgeToken(name, fromCaller);
  const read = async (): Promise<string> => parseForgeToken(name, await resolveSecret(host, owner, name, source));
  if (!("command" in source)) return read();

  const key = cacheKey(host, owner, forge);
  const cached = commandTokens.get(key);
  if (cached && performance.now() < cached.expiresAt) return cached.token;
  const token = read();
  const entry = { token, expiresAt: performance.now() + COMMAND_CACHE_MS };
  commandTokens.set(key, entry);
  token.catch(() => {
    entry.expiresAt = performance.now() + FAILURE_CACHE_MS;
  });
  return token;
}

/** Makes the next read run the token's command again. */
export function forgetForgeToken(host: HostOrHome, owner: TokenOwner, forge: ForgeConfig): void {
  commandTokens.delete(cacheKey(host, owner, forge));
}

/** Returns the token without surrounding space. A forge would take a request with a blank token as anonymous. */
function parseForgeToken(name: string, value: string): string {
  const token = value.trim();
  if (/^[!-~]+$/.test(token)) return token;
  const fault = token ? "it has a space, a line break or another character that no token has" : "it is empty";
  throw new HoldfastError("missing-secret", `The secret ${name} cannot be read: ${fault}.`);
}

const cacheKey = ({ home }: HostOrHome, { fleet }: TokenOwner, { token }: ForgeConfig): string =>
  digest(home.root, fleet, token);
