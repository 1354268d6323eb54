// What seats of a team do to each other. Start at post.ts, which gets a message to another seat exactly once, and at
// spawn.ts. The bounds are in workflows/team/rules.ts.

export { offerBranchToParent } from "./branch.ts";
export { deriveChildConfig, listRolesBeneath } from "./child-config.ts";
export { describePeers, type FleetLink, signalPeers, stopChild } from "./peers.ts";
export { postLetter, sendRequest } from "./post.ts";
export { spawnChild } from "./spawn.ts";
export { syncSpending } from "./spending.ts";
export { composeOwnMessage } from "./texts.ts";
