// Publishing: a verified fix becomes one branch and one pull request. Start with publish.ts. Its rules are in rules.ts.

export { inspectPublication, type Publication, publishCommit } from "./publish.ts";
export type { VerifiedFix } from "./pull-text.ts";
export { loadPullRequests } from "./records.ts";
export type { PublishTarget } from "./remote.ts";
export { refreshPullRequests } from "./slots.ts";
