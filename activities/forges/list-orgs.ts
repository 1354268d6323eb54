// Lists the repositories of a scan's `orgs`.

import type { RepoEntry, ScanConfig } from "../../workflows/contract/index.ts";
import type { HostOrHome } from "../approval/index.ts";
import { connectForge } from "./connect.ts";
import { forgetForgeToken, readForgeToken } from "./token.ts";

/** The URLs hold no token. `env` is a command's environment, whose secrets may not have been saved yet. */
export async function listOrgRepos(
  host: HostOrHome,
  config: ScanConfig,
  env?: NodeJS.ProcessEnv,
): Promise<RepoEntry[]> {
  const entries: RepoEntry[] = [];
  for (const declared of config.forges ?? []) {
    // A run that is started just after a token was replaced must get the new one.
    forgetForgeToken(host, config, declared);
    for (const { owner, archived, forks } of config.orgs?.filter(({ forge }) => forge === declared.url) ?? []) {
      const forge = await connectForge(host, config, declared, await readForgeToken(host, config, declared, env));
      const wanted = (await forge.listRepos(owner)).filter(
        ({ isArchived, isFork }) => (archived || !isArchived) && (forks || !isFork),
      );
      for (const url of wanted.map(({ cloneUrl }) => cloneUrl).sort()) entries.push({ url });
    }
  }
  return entries;
}
