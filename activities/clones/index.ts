// A seat's private clone of a repository. Start at private-clone.ts; mirror.ts is how commits get in, and
// export-branch.ts how they get out. children.ts and offer-branch.ts carry them between a parent and its child.
//
// Two rules hold throughout. The host's git runs in a clone only before any sandbox has had it. In a repository of the
// user's, it runs only commands that start no program from that repository's config.

export { describeUnsavedWork, parseNumstat, readChanges } from "./changes.ts";
export { readChildRecord } from "./child-record.ts";
export { adoptChildClone, prepareChildClone } from "./children.ts";
export { installCloneScript, runCloneScript } from "./clone-script.ts";
export { exportBranch } from "./export-branch.ts";
export { refreshSourceMirror, startMirrorRefresher } from "./mirror.ts";
export { describeDistantBranch, offerBranch } from "./offer-branch.ts";
export { cloneSettings, withCloneMounts } from "./origin.ts";
export { copyCloneForFork, ensurePrivateClone } from "./private-clone.ts";
export { type CloneOwner, describeClone, gitForSeat, hasClone, repoOf } from "./record.ts";
