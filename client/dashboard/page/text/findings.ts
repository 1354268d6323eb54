import { escapeInvisibleChars } from "../../../../activities/platform/index.ts";
import type { ListedFinding } from "../../api/finding-list.ts";

export const placeOf = ({ path, line }: Pick<ListedFinding, "path" | "line">): string =>
  escapeInvisibleChars([path, line].filter(Boolean).join(":"));

export const isToFix = ({ status }: ListedFinding): boolean => status === "new" || status === "open";

/** Only a suppression that a person made can be undone here. The other kinds are written in a file. */
export const canUndo = ({ suppressedIn }: ListedFinding): boolean => suppressedIn === "store";

/** Says who or what suppressed a finding, until when, and why. */
export function describeSuppression({ suppressedIn, by, until, reason = "" }: ListedFinding): string {
  // The reason of a silenced finding names the comment or the settings file.
  if (suppressedIn === "repository") return escapeInvisibleChars(reason);
  const who = suppressedIn === "fleet-file" ? "the fleet file's ignore" : (by ?? "a person");
  // A date that was given without a time is stored as the end of that day, and is shown as the date alone.
  const end = until?.replace("T23:59:59.999Z", "").replace(/T(\d\d:\d\d).*/, " $1 UTC");
  return escapeInvisibleChars(`By ${who}${end ? ` until ${end}` : ""}: ${reason}`);
}

export const undoHint = ({ suppressedIn, scan }: ListedFinding): string =>
  suppressedIn === "fleet-file"
    ? `To count it again, edit scans.${scan}.ignore in the fleet file.`
    : "It counts again once the scanner reports it: undo that change in the repository.";
