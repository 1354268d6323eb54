// Fixes: a fixer's patch for a repository's findings, and its verification. Start with fix-lifecycle.ts.

export { loadFix, loadLatestFix, loadPatch, saveFix, saveLatestFix, savePatch } from "./records.ts";
export { type FixableScan, selectFindings } from "./select.ts";
export { showPatch } from "./show-patch.ts";
