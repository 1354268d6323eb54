import type { ScanConfig } from "../../workflows/contract/index.ts";
import type { Repo } from "../git/index.ts";
import type { Host } from "../store/index.ts";
import type { ForgeLocation } from "./forge.ts";

/** Returns the forge that holds the repository at `url`, if the fleet declares it. The token is read anew. */
export async function locateOnForge(
  _host: Host,
  _config: ScanConfig,
  _url: string,
): Promise<ForgeLocation | undefined> {
  return undefined;
}

/** Returns the repository with the URL by which git logs in with its forge's current token, if it is on a forge. */
export async function withForgeLogin(_host: Host, _config: ScanConfig, repo: Repo): Promise<Repo> {
  return repo;
}
