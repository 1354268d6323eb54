// Git on the host: running it with the user's credentials, cloning and mirroring, and reading a repository's files
// without it where a sandbox may have written them. Start at git.ts, and then clone.ts.

export { checkOutSubfolder, cloneInto, resolveCurrentCommit, rethrowUnlessEmpty } from "./clone.ts";
export {
  formatGitConfig,
  formatUngroupedGitConfig,
  type GitConfigEntry,
  INCLUDE_KEYS,
  MAX_GIT_FILE_BYTES,
  readGitConfig,
  readGitConfigValues,
  readGitFile,
} from "./config-file.ts";
export {
  hostEnvironment,
  pickGitEnv,
  pickScanGitEnv,
  redactCallerTokens,
  withoutRepositoryVariables,
} from "./credentials.ts";
export { createForgeProbe, type ForgeProbe, isSameRepository } from "./forge-identity.ts";
export {
  bindOwnRepository,
  createBatchedGit,
  createGit,
  type Git,
  initRepository,
  NO_USER_CONFIG_ENV,
  OFFLINE_ENV,
  type RepoGit,
} from "./git.ts";
export { readIndex } from "./index-file.ts";
export {
  addShallowRoots,
  alternateObjectsEnv,
  assertValidRef,
  copyObjects,
  formatRevisions,
  type LocalRepository,
  openLocalRepository,
  resolveRef,
} from "./local-repository.ts";
export { mirrorPath, withMirror } from "./mirror.ts";
export {
  type BytePath,
  classifyGitError,
  decodeBytePath,
  isObjectId,
  isSha256,
  isTransientGitError,
  joinBytePath,
  nonEmptyLines,
  QUOTE_PATHS_ARGS,
  unquotePath,
} from "./output.ts";
export { nameRepos, type Repo } from "./repo-names.ts";
export {
  canonicalRepoLocation,
  commandLineUrl,
  isUrl,
  parseGitRedirect,
  repoHostname,
  repoUrlSegments,
  stripUserInfo,
  userInfoOf,
  withLoginOf,
  withoutCredentials,
} from "./repo-url.ts";
export {
  containsUserHome,
  findEnclosingRepository,
  hasDotGit,
  isGitDir,
  isGitRepository,
  type Repository,
  repositoryAt,
  tryRealPath,
} from "./repository.ts";
export { type GitSettings, readUserGitSettings, withRequiredFilters } from "./user-settings.ts";
export { linePageUrl, repoPageUrl } from "./web-address.ts";
