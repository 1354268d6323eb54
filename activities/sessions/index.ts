// What a session does on its host. context.ts loads a session; then come lifecycle.ts, setup-steps.ts, launch.ts and
// delivery.ts. What the agent reports is read by status-file.ts and job-report.ts. A conversation survives through
// resume-token.ts (where its token is captured) and snapshots.ts, and a seat that lost its workflow through
// recovery.ts.

export { readSkippedServers } from "./briefing.ts";
export { loadSession, requireNoExposure, type SessionContext } from "./context.ts";
export { answerPermission, buildCheckJob, buildDeliveryJob, buildKeyPressJob, saveCheckFailure } from "./delivery.ts";
export { FIXER_FILES } from "./fixer.ts";
export { readTurns, reportJob } from "./job-report.ts";
export { buildLaunchJob, createLaunchPacer, isReportFromSetup } from "./launch.ts";
export { endBootAndReport, prepareSandbox, tearDownSession } from "./lifecycle.ts";
export { createLogReader, LOG_TAIL_LENGTH, textAfterTail } from "./log.ts";
export { findLostSeat, findSeatRemains, type LostSeat, listLostSeats } from "./lost-seats.ts";
export { digestSessionDefinition, savePlan } from "./plan.ts";
export { hasVisitors, probeAgent } from "./probe.ts";
export { saveRedactedConfig } from "./public-config.ts";
export { recoverSeat } from "./recovery.ts";
export { chooseResumeToken } from "./resume-token.ts";
export { captureScreen, readScreen } from "./screen.ts";
export { buildStepJob, createApprovalDelay, requireStep, startCallback } from "./setup-steps.ts";
export { copyConversation, restoreSnapshot, rethrowCopyError, takeSnapshot } from "./snapshots.ts";
export { serveLaunchTools } from "./tools.ts";
