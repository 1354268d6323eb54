// Compiles the top-level `forges` and a scan's `orgs`, and keeps the forges' tokens from sandboxes. No error here
// quotes a `url` or a `token` that was refused, because either may be a pasted secret.

import { isIP } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { findOwnerOnForge } from "../../../activities/forges/index.ts";
import { tryRealPath } from "../../../activities/git/index.ts";
import { classifyAddress } from "../../../activities/network/index.ts";
import { isWithin } from "../../../activities/platform/index.ts";
import type { ForgeConfig, OrgConfig, SessionConfig } from "../../../workflows/contract/index.ts";
import { didYouMean } from "../schema/check.ts";
import { forgeKeys } from "../schema/fleet.ts";
import type { YamlNode } from "../yaml/report.ts";
import type { FleetContext } from "./context.ts";
import type { Declaration } from "./declaration.ts";

/** Hostnames that no public name server resolves. */
const PRIVATE_HOSTNAME = /^[^.]+$|\.(internal|local|lan|home\.arpa)$/;

export function compileForges(list: YamlNode, secrets: FleetContext["secrets"]): FleetContext["forges"] {
  const entries = Array.isArray(list.value) ? list.value : [];
  const configs: ForgeConfig[] = [];
  for (const index of entries.keys()) {
    const forge = compileForge(list.at(index), secrets);
    if (!forge) continue;
    if (configs.some(({ url }) => url.toLowerCase() === forge.url.toLowerCase())) {
      list.at(index, "url").error("this forge is already declared. A forge has one token");
    }
    configs.push(forge);
  }
  return { configs, isIncomplete: configs.length < entries.length };
}

function compileForge(node: YamlNode, secrets: FleetContext["secrets"]): ForgeConfig | undefined {
  const keys = forgeKeys.safeParse(node.value).data;
  if (!keys) return undefined;
  const { type, token: name } = keys;
  const url = compileUrl(keys.url, node.at("url"));
  if (!secrets.has(name)) {
    const hint = didYouMean(name, [...secrets.keys()]);
    node.at("token").error(`expected a name from the top-level secrets, and not a value${hint}`);
  }
  const source = secrets.get(name);
  return url && source ? { type, url, token: { name, source } } : undefined;
}

function compileUrl(written: string, node: YamlNode): string | undefined {
  const url = URL.parse(written);
  if (!url || !/^https?:$/.test(url.protocol)) {
    return node.error("expected the URL of the forge's front page, such as https://git.example.com");
  }
  if (/[@?#]/.test(written)) {
    return node.error("expected a URL with no login and no query. Declare the token as a secret, and name it in token");
  }
  const page = url.origin + url.pathname.replace(/\/+$/, "");
  const isOnGithubCom = /(^|\.)github\.com$/.test(url.hostname);
  if (isOnGithubCom && page !== "https://github.com") return node.error("expected https://github.com");
  if (/\/api\/v\d$/.test(page)) return node.error("expected the URL of the forge's front page, and not of its API");
  if (url.protocol === "https:") return page;

  const scope = scopeOfHostname(url.hostname.replace(/^\[|\]$/g, ""));
  if (scope === "private") node.warn("with http, the token crosses your network unencrypted. Prefer https");
  if (scope === "private" || scope === "loopback") return page;
  return node.error("expected https. With http, anyone on the way to this host could read the token");
}

function scopeOfHostname(hostname: string): ReturnType<typeof classifyAddress> {
  if (isIP(hostname)) return classifyAddress(hostname);
  if (hostname === "localhost") return "loopback";
  return PRIVATE_HOSTNAME.test(hostname) ? "private" : "public";
}

export function compileOrgs(scan: Declaration, { forges }: FleetContext): OrgConfig[] {
  return (scan.keys.orgs ?? []).flatMap((entry, index): OrgConfig | OrgConfig[] => {
    const { url, archived = false, forks = false } = typeof entry === "string" ? { url: entry } : entry;
    const node = scan.nodeOf("orgs", index);
    const found = findOwnerOnForge(forges.configs, url);
    const example = `${(found?.forge ?? forges.configs[0])?.url ?? "https://git.example.com"}/acme`;
    if (!/^https?:\/\//i.test(url) || (found && !found.owner)) {
      node.error(`expected the URL of an organisation or a user, such as ${example}. For one repository, use repos`);
    } else if (url.includes("@")) {
      node.error("expected a URL with no login. The forge's token is used");
    } else if (found?.owner) {
      return { forge: found.forge.url, owner: found.owner, archived, forks };
    } else if (!forges.isIncomplete) {
      const declared = forges.configs.map((forge) => forge.url).join(", ");
      node.error(
        `this is on no declared forge. Add its forge to the top-level forges${declared && `, beside ${declared}`}`,
      );
    }
    return [];
  });
}

/** Reports a secret that a sandbox is to get, if it is a forge's token or has the same source as one. */
export function refuseForgeToken(name: string, node: YamlNode, { forges, secrets }: FleetContext): void {
  const forge = forges.configs.find(({ token }) => isDeepStrictEqual(token.source, secrets.get(name)));
  if (!forge) return;
  node.error(
    `${name} is the token of the forge ${forge.url}, which never enters a sandbox. ` +
      "Declare another secret, with a token of its own",
  );
}

/** Reports a forge whose token is in a file that a sandbox could read through its folder, its home or a mount. */
export function refuseSharedTokenFiles(
  list: YamlNode,
  sessions: readonly SessionConfig[],
  { forges }: FleetContext,
): void {
  const realPath = (path: string): string => tryRealPath("/", path) ?? path;
  const all = sessions.flatMap((config) =>
    config.kind === "scan" && config.fix ? [config, config.fix.fixer] : config,
  );
  for (const { name, source } of forges.configs.map(({ token }) => token)) {
    if (!("file" in source)) continue;
    const file = realPath(source.file);
    const reader = all.find((config) => {
      const { home, mounts } = config.sandbox;
      const shared = [config.kind === "seat" ? config.dir : undefined, home, ...mounts.map(({ path }) => path)];
      return config.sandbox.backend !== "unsandboxed" && shared.some((path) => path && isWithin(file, realPath(path)));
    });
    if (reader) list.error(`${reader.name} could read ${file}, which holds the token ${name}. Move the file elsewhere`);
  }
}
