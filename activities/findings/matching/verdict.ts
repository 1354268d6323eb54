// Whether a place that has an earlier finding's code is that finding's own. This rule decides where a suppression goes.
//
// `sure`: its id and its suppression pass. `doubtful`: its id passes, unless it is suppressed. `copy`: nothing passes.

export type Verdict = "sure" | "doubtful" | "copy";

export interface Evidence {
  /** In the finding's own file, or in the one that git says it was renamed to. */
  isInOwnFile: boolean;
  /** How many tokens right above it, and right below, are as they were. */
  tokensAbove: number;
  tokensBelow: number;
  /** Whether the nearest tokens on that side are as they were. The edge of the file counts. */
  agreesAbove: boolean;
  agreesBelow: boolean;
  /** All that the anchor remembers above it is as it was. */
  agreesAllAbove: boolean;
  /** Git says that the finding's line is now this one. */
  isMapped: boolean;
  wasAtTopLevel: boolean;
  isAtTopLevel: boolean;
  sameScope: boolean;
  /** Its scope has the same name, and has been put into a class or the like, or taken out of one. */
  isWrappedScope: boolean;
  sameDecorators: boolean;
  /** Its scope is as it was, from the parameters down to this line. */
  sameBody: boolean;
  /** No other place in the file has this code. */
  isOnlyOne: boolean;
  /** The finding's file no longer has the scope that it was in. */
  isOldScopeGone(): boolean;
  isOldFileGone(): boolean;
  /** The tokens that stood right above it are still somewhere in this file. */
  hasOldNeighbours(): boolean;
  /** Its line defines a function, and so is its own surroundings. */
  isWholeFunction(): boolean;
  /** The code that stood above it now stands below it, before another line. */
  isAboveWhatFedIt(): boolean;
  /** The code that stood below it now stands above it. */
  isBelowWhatFollowedIt(): boolean;
  /** This many tokens above it came along, and left no copy in the finding's file. */
  movedWith(tokens: 4 | 8 | 16): boolean;
}

export function verdictOn(place: Evidence): Verdict {
  if (!place.agreesAbove && place.isAboveWhatFedIt()) return "copy";
  const isSameFunction = place.sameScope || (place.isWrappedScope && place.isOldScopeGone());
  if (!isSameFunction) return inOtherScope(place);
  if (place.isInOwnFile) return inSameScope(place);
  return place.wasAtTopLevel ? atTopOfOtherFile(place) : inSameFunctionOfOtherFile(place);
}

/** Lines around a finding change all the time, so within its own function a little evidence is enough. */
function inSameScope(place: Evidence): Verdict {
  if (place.agreesAbove || place.agreesBelow || place.isMapped) return "sure";
  // At the top level, a line that went with what fed it and came back after other code is not the same.
  const cameBackElsewhere = (): boolean => !place.hasOldNeighbours() && place.isBelowWhatFollowedIt();
  if (place.wasAtTopLevel && !place.isWholeFunction() && cameBackElsewhere()) return "copy";
  return place.isOnlyOne ? "sure" : "doubtful";
}

/** Many files have a `main` or a `run`, so the name counts only where the function has left its old file. */
function inSameFunctionOfOtherFile(place: Evidence): Verdict {
  const hasMoved = place.sameBody || place.isOldScopeGone();
  if (hasMoved) return place.sameDecorators ? "sure" : "doubtful";
  return place.agreesAbove ? "doubtful" : "copy";
}

function atTopOfOtherFile(place: Evidence): Verdict {
  const { tokensAbove, tokensBelow, agreesAbove, agreesBelow } = place;
  if (place.isWholeFunction() || (agreesAbove && tokensAbove + tokensBelow >= 4)) return "sure";
  if (place.isOldFileGone() && ((agreesAbove && agreesBelow) || place.hasOldNeighbours())) return "sure";
  return tokensBelow >= 8 ? "doubtful" : "copy";
}

/** Blocks of configuration are often alike in all but their names, so like surroundings alone prove nothing here. */
function inOtherScope(place: Evidence): Verdict {
  const { isInOwnFile, wasAtTopLevel, sameBody, agreesAbove, agreesBelow } = place;
  const wasRenamed = !wasAtTopLevel && place.isOldScopeGone();
  if (isInOwnFile && (place.agreesAllAbove || (wasRenamed && sameBody))) return "sure";
  // A script was wrapped in a function, or a formatter has changed what the indentation tells.
  const wasReindented = isInOwnFile && (wasAtTopLevel || (place.isAtTopLevel && wasRenamed));
  if (place.movedWith(wasReindented ? 4 : 16)) return "sure";
  if (place.movedWith(8) || (wasRenamed && sameBody)) return "doubtful";
  const isAtOldPlace = agreesAbove || place.tokensBelow >= 4 || (place.isMapped && agreesBelow);
  return isInOwnFile && isAtOldPlace && (wasRenamed || wasAtTopLevel) ? "doubtful" : "copy";
}
