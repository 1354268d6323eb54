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
  sameScope: boolean;
  /** Its scope is as it was, from the parameters down to this line. */
  sameBody: boolean;
  /** No other place in the file has this code. */
  isOnlyOne: boolean;
  /** The finding's file no longer has the scope that it was in. */
  isOldScopeGone(): boolean;
  isOldFileGone(): boolean;
  /** The tokens that stood right above it are still somewhere in this file. */
  hasOldNeighbours(): boolean;
  /** This many tokens above it came along, and left no copy in the finding's file. */
  movedWith(tokens: 8 | 16): boolean;
}

export function verdictOn(place: Evidence): Verdict {
  if (place.sameScope) return place.isInOwnFile ? inSameScope(place) : inSameScopeOfOtherFile(place);
  return inOtherScope(place);
}

/** Lines around a finding change all the time, so within its own function a little evidence is enough. */
function inSameScope(place: Evidence): Verdict {
  if (place.agreesAbove || place.agreesBelow || place.isMapped) return "sure";
  // At the top level, a line that went with what fed it and came back after other code is not the same.
  if (place.wasAtTopLevel && !place.hasOldNeighbours()) return "copy";
  return place.isOnlyOne ? "sure" : "doubtful";
}

function inSameScopeOfOtherFile(place: Evidence): Verdict {
  const { tokensAbove, tokensBelow, agreesAbove, agreesBelow } = place;
  if (!place.wasAtTopLevel) return place.sameBody ? "sure" : agreesAbove || agreesBelow ? "doubtful" : "copy";
  if (agreesAbove && (tokensAbove + tokensBelow >= 4 || (agreesBelow && place.isOldFileGone()))) return "sure";
  return tokensBelow >= 8 ? "doubtful" : "copy";
}

/** Blocks of configuration are often alike in all but their names, so like surroundings alone prove nothing here. */
function inOtherScope(place: Evidence): Verdict {
  const { isInOwnFile, sameBody, agreesAbove, agreesBelow } = place;
  const wasRenamed = !place.wasAtTopLevel && place.isOldScopeGone();
  if (isInOwnFile && (place.agreesAllAbove || (wasRenamed && sameBody))) return "sure";
  if (place.movedWith(16)) return "sure";
  if (place.movedWith(8) || (wasRenamed && sameBody)) return "doubtful";
  const isAtOldPlace = agreesAbove || place.tokensBelow >= 4 || (place.isMapped && agreesBelow);
  return isInOwnFile && isAtOldPlace && (wasRenamed || place.wasAtTopLevel) ? "doubtful" : "copy";
}
