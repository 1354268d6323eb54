// Sandboxes. A boot is one life of a sandbox's processes, and a job is one command that runs in a boot, at most once.
// Both outlive the worker, because their state is in files. Start with core/spec.ts (what a sandbox is), then boot.ts
// (starting and ending one), start-job.ts and job-state.ts. This subject knows no agent, clone or plugin.

export { checkImage, SYSTEM_PATH } from "./backends/container.ts";
export { findImageId } from "./backends/container-engine.ts";
export { BUILT_IN_BACKENDS, findBuiltInBackend } from "./backends/registry.ts";
export { isNamespaceError, namespaceHint } from "./backends/user-namespaces.ts";
export { endBoot, sandboxWithoutConfig, startBoot, stopSandbox } from "./boot.ts";
export { buildRunnerCommand } from "./confine.ts";
export {
  findBootPid,
  isAnyBootAlive,
  isBootAlive,
  isProxyInUse,
  killBoot,
  listLiveBoots,
  sendBootOrder,
} from "./core/boot-pipe.ts";
export { tryListEntries, tryStat } from "./core/host-files.ts";
export { installScript, placeInInbox, scriptPath } from "./core/inbox.ts";
export { nodeInside, resolveTmux } from "./core/programs.ts";
export type { Backend, Sandbox, SandboxSpec, StartHooks } from "./core/spec.ts";
export {
  literalVariables,
  resolveSearchPath,
  SANDBOX_VARIABLES,
  TEMPLATE_REFERENCE,
  templatesToShellWords,
} from "./env-templates.ts";
export { execInSandbox } from "./exec.ts";
export { releaseGuards } from "./guards/guards.ts";
export { disablePlanted } from "./guards/planted.ts";
export { type GuardHolder, hasDamagedGuards, readGuards } from "./guards/record.ts";
export { describeDisabledFiles, describeGuards } from "./guards/remarks.ts";
export { watchGuards } from "./guards/watch.ts";
export {
  cleanUpJobs,
  discardJobFiles,
  formatLogHeading,
  lastOutput,
  listLoggedJobs,
  MAX_OUTPUT_BYTES,
  readLogTail,
  sanitizeOutput,
  trimLog,
} from "./job-output.ts";
export {
  awaitJob,
  isCommandAlive,
  type JobClaim,
  jobFile,
  listJobKeys,
  monotonicMs,
  readJobClaim,
  readJobEnding,
  readJobState,
  readTimeLeft,
  recordTimeLeft,
  refuseJobUnlessClaimed,
  settleJob,
} from "./job-state.ts";
export { createSandbox, destroySandbox, forgetIdentity, readIdentity } from "./sandbox.ts";
export { describeExceededLimit, measureResourceUsage, SANDBOX_LIMITS } from "./scan-limits.ts";
export { type JobSpec, startJob } from "./start-job.ts";
export { isSystemPath } from "./toolchain/programs.ts";
export { recordToolEnv, resolveToolEnv } from "./toolchain/variables.ts";
