// Compiles the top-level `forges`. No error here quotes a `url` or a `token`, because either may be a pasted secret.

import { isIP } from "node:net";
import { classifyAddress } from "../../../activities/network/index.ts";
import type { ForgeConfig } from "../../../workflows/contract/index.ts";
import { didYouMean } from "../schema/check.ts";
import { forgeKeys } from "../schema/fleet.ts";
import type { YamlNode } from "../yaml/report.ts";
import type { FleetContext } from "./context.ts";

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
