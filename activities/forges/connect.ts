// Joins a fleet's forge to its token, for its API and for git.

import type { ForgeConfig, RepoEntry, ScanConfig } from "../../workflows/contract/index.ts";
import type { HostOrHome } from "../approval/index.ts";
import { userInfoOf } from "../git/index.ts";
import { createForgeApi } from "./api.ts";
import type { Forge, ForgeLocation } from "./forge.ts";
import { cloneUrlOf, findRepoOnForge, isSshUrl } from "./locate.ts";
import { openPauseStore } from "./pauses.ts";
import { loadForgeKind } from "./registry.ts";
import { createThrottle } from "./throttle.ts";
import { forgetForgeToken, readForgeToken, type TokenOwner } from "./token.ts";

/** GitHub requires this user for an app's token. For other tokens, and on Gitea, any user will do. */
const GIT_USER = "x-access-token";

/** Returns the forge that holds the repository at `url`, if the fleet declares it. Throws `missing-secret`. */
export async function locateOnForge(
  host: HostOrHome,
  config: ScanConfig,
  url: string,
): Promise<ForgeLocation | undefined> {
  const found = findRepoOnForge(config.forges ?? [], url);
  if (!found) return undefined;
  const { fullName } = found;
  const token = await readForgeToken(host, config, found.forge);
  const forge = await connectForge(host, config, found.forge, token);
  return { forge, fullName, gitUrl: gitUrlOf(found.forge, fullName, token), token };
}

/**
 * Returns the repository with the URL by which git logs in with its forge's current token, if it is on a forge. An SSH
 * URL, and one with a login of its own, stay as they are.
 */
export async function withForgeLogin<T extends RepoEntry>(host: HostOrHome, config: ScanConfig, repo: T): Promise<T> {
  const found = takesForgeLogin(repo.url) && findRepoOnForge(config.forges ?? [], repo.url);
  if (!found) return repo;
  return { ...repo, url: gitUrlOf(found.forge, found.fullName, await readForgeToken(host, config, found.forge)) };
}

/**
 * Returns the forges whose tokens a scan is known to need, and those that it may need, since its lists are read later.
 * To publish a fix, it also needs those that it clones from with another login.
 */
export function findForgesInUse(
  { forges = [], orgs = [], repos, reposFile, reposCommand }: ScanConfig,
  { publishes = false } = {},
): { needed: ForgeConfig[]; possible: readonly ForgeConfig[] } {
  const urls = repos.map(({ url }) => url).filter((url) => publishes || takesForgeLogin(url));
  const inUse = new Set([
    ...orgs.map(({ forge }) => forge),
    ...urls.map((url) => findRepoOnForge(forges, url)?.forge.url),
  ]);
  const needed = forges.filter(({ url }) => inUse.has(url));
  return { needed, possible: reposFile || reposCommand ? forges : needed };
}

const takesForgeLogin = (url: string): boolean => !isSshUrl(url) && !userInfoOf(url);

export async function connectForge(
  host: HostOrHome,
  owner: TokenOwner,
  config: ForgeConfig,
  token: string,
): Promise<Forge> {
  const { apiUrlOf, createForge } = await loadForgeKind(config.type);
  return createForge(
    createForgeApi({
      forgeUrl: config.url,
      apiUrl: apiUrlOf(config.url),
      token,
      tokenName: config.token.name,
      throttle: createThrottle(config.url, openPauseStore(host, owner.fleet, config.url)),
      onRefusedToken: () => forgetForgeToken(host, owner, config),
    }),
  );
}

const gitUrlOf = ({ url }: ForgeConfig, fullName: string, token: string): string =>
  cloneUrlOf(url, fullName).replace("://", () => `://${GIT_USER}:${encodeURIComponent(token)}@`);
