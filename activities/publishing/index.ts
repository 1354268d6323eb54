// Publishing: a verified fix becomes one branch and one pull request. Start with publish.ts.

export {
  inspectPublication,
  loadPullRequests,
  type Publication,
  type PublishTarget,
  publishCommit,
  refreshPullRequests,
} from "./publish.ts";
