// Forges: listing an organisation's repositories, and pull requests. Start with forge.ts.

export { locateOnForge, withForgeLogin } from "./connect.ts";
export type { Forge, ForgeLocation, ForgeRepo, PullRequest, PullText } from "./forge.ts";
