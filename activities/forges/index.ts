// Forges: listing an organisation's repositories, and pull requests. Start with forge.ts. api.ts has the HTTP that all
// kinds of forge share, and locate.ts decides which URLs get a token.

export { connectForge, findForgesInUse, locateOnForge, withForgeLogin } from "./connect.ts";
export type { Forge, ForgeLocation, ForgeRepo, PullRequest, PullText } from "./forge.ts";
export { listOrgRepos } from "./list-orgs.ts";
export { findOwnerOnForge, findRepoOnForge } from "./locate.ts";
export { FORGE_TYPES } from "./registry.ts";
export { readForgeToken } from "./token.ts";
