// What a session runs: a built-in agent, a preset, a scanner or a plain command. Start with agent.ts.
// Each built-in agent has a folder with its adapter (see bridge/app.ts) and its scripts, and a line in apps.ts.
// Adapters run inside the sandbox, in the bridge, whose entry point is bridge-main.ts.
// logins.ts shares the user's logins with sandboxes.

export { type Agent, isValidToken, type RunProbe } from "./agent.ts";
export { apps, findApp } from "./apps.ts";
export type { App } from "./bridge/app.ts";
export { BRIEFING_FILE, type PackedBriefing } from "./bridge/briefing.ts";
export { shareUserLogin, startLoginSync } from "./logins.ts";
export { POLICY_FOLDERS, policyMounts } from "./policies.ts";
export { type ListingFacts, pickListedConversation, type TimeSpan } from "./presets.ts";
export { listBridgeFiles, resolveAgent, usesTools } from "./resolve-agent.ts";
