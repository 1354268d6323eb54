// Decides which of a fleet's forges a URL is on. A token is only ever sent to a URL that is built anew from the forge's
// own `url`, so a URL that git and this parser would read differently cannot lead it elsewhere.

import type { ForgeConfig } from "../../workflows/contract/index.ts";
import { repoHostname, repoUrlSegments, withoutCredentials } from "../git/index.ts";

type ForgeAddress = Pick<ForgeConfig, "url">;

const SSH_URL = /^(?:(?:git\+)?ssh(?:\+git)?:\/\/|[^/:]+:(?!\/\/))/i;

/** Whether this can be the name of an owner or a repository. It is then safe in a URL's path. */
export const isForgeName = (name: string): boolean => /^(?!\.\.?$)[\w.-]+$/.test(name);

export const isFullName = (name: string): boolean => name.split("/").length === 2 && name.split("/").every(isForgeName);

export const cloneUrlOf = (forgeUrl: string, fullName: string): string => `${forgeUrl}/${fullName}.git`;

export const isSshUrl = (url: string): boolean => SSH_URL.test(url);

/** Returns the forge of a repository's HTTP or SSH URL, and the repository's `OWNER/NAME` there. */
export function findRepoOnForge<T extends ForgeAddress>(
  forges: readonly T[],
  url: string,
): { forge: T; fullName: string } | undefined {
  const { forge, path = [] } = (isSshUrl(url) ? findBySshHost(forges, url) : findByHttpUrl(forges, url)) ?? {};
  const fullName = path.join("/").replace(/\.git$/, "");
  return forge && isFullName(fullName) ? { forge, fullName } : undefined;
}

/** Returns the forge of an organisation's or a user's page, and the owner's name. */
export function findOwnerOnForge<T extends ForgeAddress>(
  forges: readonly T[],
  url: string,
): { forge: T; owner?: string } | undefined {
  const found = findByHttpUrl(forges, url);
  if (!found) return undefined;
  // Both forges reserve these words for an organisation's other pages, such as /orgs/acme/repositories.
  const isSubpage = /^orgs?$/i.test(found.path[0] ?? "") && found.path.length > 1;
  const [owner = "", ...rest] = isSubpage ? found.path.slice(1, 2) : found.path;
  return { forge: found.forge, owner: isForgeName(owner) && rest.length === 0 ? owner : undefined };
}

/** The scheme, the hostname and the port must all match. Of two forges on one origin, the longer path wins. */
function findByHttpUrl<T extends ForgeAddress>(
  forges: readonly T[],
  location: string,
): { forge: T; path: string[] } | undefined {
  const url = URL.parse(withoutCredentials(location));
  if (!url) return undefined;
  const written = `${url.origin}${url.pathname}/`;
  const forge = forges
    .toSorted((a, b) => b.url.length - a.url.length)
    .find((each) => written.toLowerCase().startsWith(`${each.url.toLowerCase()}/`));
  return forge && { forge, path: written.slice(forge.url.length).split("/").filter(Boolean) };
}

/** An SSH URL has neither the port nor the path of a forge's pages, so it cannot tell two forges on one host apart. */
function findBySshHost<T extends ForgeAddress>(
  forges: readonly T[],
  url: string,
): { forge: T; path: string[] } | undefined {
  const hostname = repoHostname(url).replace(/^ssh\.(?=github\.com$)/, "");
  const [forge, other] = forges.filter((each) => repoHostname(each.url) === hostname);
  return forge && !other ? { forge, path: repoUrlSegments(url).slice(1) } : undefined;
}
