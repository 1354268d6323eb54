// Fixes: a fixer's patch for a repository's findings, and its verification. A fix goes through open-fix.ts, brief.ts,
// take-patch.ts, checks.ts and finish-fix.ts. What a patch may not do is in patch-rules.ts and compare-scans.ts.

export { briefFixer } from "./brief.ts";
export { checkOutForCheck, judgeCheck } from "./checks.ts";
export { type FixContext, loadFixContext } from "./context.ts";
export { planPublishing, publishFix, recordApproval, recordRefusal } from "./finish-fix.ts";
export { openFixRun, skipWithoutFindings } from "./fix-run.ts";
export { openFix } from "./open-fix.ts";
export { loadFix, loadLatestFix, loadPatch, saveFix, saveLatestFix, savePatch } from "./records.ts";
export { type FixableScan, selectFindings } from "./select.ts";
export { showPatch } from "./show-patch.ts";
export { takePatch } from "./take-patch.ts";
