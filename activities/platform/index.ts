// Files, processes, text, HTTP and installed programs, with no knowledge of any other subject. Every use of /proc is in
// proc.ts. Start with atomic-file.ts and run-process.ts, which most other code builds on.

export {
  canonicalAddress,
  findFreePort,
  LOOPBACK,
  parseRule,
  parseTarget,
  type Rule,
  type Target,
  toDottedQuad,
} from "./address.ts";
export {
  buildAndRename,
  buildAndRenameSync,
  createFile,
  createFileSync,
  replaceFile,
  replaceFileSync,
  syncFile,
  tempPathBeside,
} from "./atomic-file.ts";
export { attemptContext, currentAbortSignal, isInActivity, reportIfSlow } from "./attempt.ts";
export { type Build, installedBuild, supersedes } from "./build.ts";
export { countBelow, groupBy, isRecord, mapConcurrently, memoize } from "./collections.ts";
export { decodeText } from "./decode-text.ts";
export { digest } from "./digest.ts";
export { DURATION, parseDuration } from "./duration.ts";
export { type EnsureOptions, ensureProgram, installHint } from "./ensure-program.ts";
export { fileIdentity, type Inode, isReplaced, isSameFile, isSameInode, readInode } from "./file-identity.ts";
export { hasCode, isWithin, listFolderNames, makePrivateDir, readIfPresent, removeTree, tryLstat } from "./files.ts";
export { cacheEntry, findProgram, type ProgramName } from "./find-program.ts";
export {
  hasParentSegment,
  isNegated,
  type Matcher,
  nameMatcher,
  pathMatcher,
  splitAtCommas,
  withCommaParts,
} from "./globs.ts";
export { describeRequestError, type Fetch, ProxyError, proxiedFetch, proxyFor, retryAfterMs } from "./http.ts";
export { findConda } from "./installers.ts";
export { tryLock, withLock } from "./lock.ts";
export { findNextTime, requireNextTime } from "./next-time.ts";
export { packageFile } from "./package-file.ts";
export { stripControls } from "./plain-text.ts";
export {
  allPids,
  childPidsOf,
  commandLineOf,
  descriptorPath,
  descriptorsOf,
  executableOf,
  findProcessWithOpen,
  isOwnProcess,
  isProcessWithArgument,
  isStopped,
  killAll,
  killGroup,
  lockHolders,
  mainThreadOf,
  measureProcesses,
  OWN_DESCRIPTORS,
  procOfNamespaceWithMount,
  procOfNestedNamespace,
  readSocketTable,
  readSysctl,
  signalProcess,
  type ThreadState,
} from "./proc.ts";
export { type ProcessResult, runProcess, runUnattended } from "./run-process.ts";
export { markShared, SYSTEM_PATH_OPTIONS, which, withTrustedPath } from "./search-path.ts";
export {
  escapeControlChars,
  escapeInvisibleChars,
  formatCount,
  formatNameList,
  shellQuote,
  shellQuoteIfNeeded,
} from "./text.ts";
export { DAY_MS, parseUntil, UNTIL_FORMATS } from "./time.ts";
export { openUntrusted, readUntrusted } from "./untrusted-file.ts";
export { cacheHome, holdfastHome } from "./user-folders.ts";
export { pollUntil, waitUntil } from "./wait-until.ts";
