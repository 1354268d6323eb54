// Approval: the host acts on a file that a sandbox could have written only after a person has approved it. The rules
// are in docs/approval.md. Start at gate.ts, which refuses a file. It rests on exposure.ts (who could have written a
// path) and approvals.ts (what was last approved there). run-approved.ts does the same for a whole command.

export { applicableApproval, approvedContent, filterUnapproved, type Review, saveApprovals } from "./approvals.ts";
export { addCommand } from "./command-files.ts";
export {
  addModule,
  addSecretSource,
  addSessionFolders,
  addSessionScripts,
  addUnsandboxedCommand,
} from "./config-files.ts";
export { adoptEarlierFleets } from "./earlier-fleets.ts";
export { recordBranchPaths, recordWriter } from "./exposure.ts";
export {
  type ApprovalContext,
  addRefusedFiles,
  createModuleReader,
  type HostOrHome,
  hasStore,
  isUnapprovedError,
  openApprovedModules,
  readApproved,
  reviewFiles,
} from "./gate.ts";
export { inspectPath, type NamedEntry, NamedFiles } from "./named-files.ts";
export { planApprovedRun, runApproved } from "./run-approved.ts";
export { requireApprovedCommand, requireApprovedFolders, requireApprovedScripts } from "./session-checks.ts";
export { parseCommands, scriptsOf } from "./shell-commands.ts";
